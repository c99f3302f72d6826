"""Files that an agent attaches to its goal."""

from hashlib import sha256
from typing import Annotated, TypedDict

from msgspec import Meta

from yourcall.ledger.goals import lifecycle
from yourcall.model.accounts import Caller
from yourcall.model.attachments import (
    MAX_PARTS,
    PART_BYTES,
    Attachment,
    AttachmentView,
    Part,
    attachment_view,
)
from yourcall.model.commands import command
from yourcall.model.errors import Invalid, NotFound
from yourcall.model.event_types import (
    FileAttached,
)
from yourcall.model.goals import Goal
from yourcall.model.values import Id, Key, Title, derived_id, new_id
from yourcall.store import attachments
from yourcall.store.transaction import Transaction

Content = Annotated[bytes, Meta(max_length=PART_BYTES)]


class NewPart(lifecycle.OfGoal, frozen=True):
    content: Content


class Stored(TypedDict):
    id: str


class NewAttachment(lifecycle.OfGoal, frozen=True):
    """Its bytes are `content` (up to 1 MiB, in Base64), or else those of `parts` in order.

    With neither, the reply is what was attached under this `key` before, or 404.
    """

    name: Title
    content: Content | None = None
    parts: Annotated[list[Id], Meta(max_length=MAX_PARTS)] | None = None
    key: Key | None = None
    idempotency_key: Key | None = None
    run: Key | None = None


@command("upload_part", "POST /goals/{goal_id}/attachment-parts", "agent", status=201)
def upload_part(tx: Transaction, caller: Caller, body: NewPart) -> Stored:
    """Store up to 1 MiB of a file that is about to be attached."""
    return {"id": _store(tx, lifecycle.get_and_claim(tx, caller, body.goal_id), body.content)}


@command("attach_file", "POST /goals/{goal_id}/attachments", "agent", status=201)
def attach_file(tx: Transaction, caller: Caller, body: NewAttachment) -> AttachmentView:
    """Attach a file, which people who have signed in can download."""
    goal = lifecycle.get_and_claim(tx, caller, body.goal_id)
    id_ = derived_id(goal.id, body.run, body.key or body.idempotency_key or new_id())
    attachment = tx.get(Attachment, id_, within=goal) or _attach(tx, goal, id_, body)
    return attachment_view(attachment, tx.settings.public_url)


def _store(tx: Transaction, goal: Goal, content: bytes) -> str:
    lifecycle.require_open(goal)
    content = tx.mask(goal, content)
    id_ = goal.id + sha256(content).hexdigest()
    if attachments.part_size(tx, goal, id_) is None:
        tx.insert(Part(id=id_, goal_id=goal.id, size=len(content), content=content))
    return id_


def _attach(tx: Transaction, goal: Goal, id_: str, body: NewAttachment) -> Attachment:
    if body.content is None and body.parts is None:
        raise NotFound("Nothing is attached under this `key`. Send `content` or `parts`.")
    if body.content is not None and body.parts is not None:
        raise Invalid("A file has `content` or `parts`, not both.")
    lifecycle.require_open(goal)
    part_ids = body.parts or [_store(tx, goal, body.content or b"")]
    size = 0
    for part_id in part_ids:
        if (part_size := attachments.part_size(tx, goal, part_id)) is None:
            raise NotFound(f"`parts`: this goal has no part {part_id!r}.")
        size += part_size
    attachment = Attachment(
        id=id_,
        number=tx.next_number,
        goal_id=goal.id,
        name=body.name,
        size=size,
        created_at=tx.now,
        part_ids=part_ids,
    )
    tx.insert(attachment)
    event = FileAttached(attachment_id=id_, name=attachment.name, size=size)
    tx.append_event(goal, id_, event)
    return attachment
