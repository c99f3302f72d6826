"""Requests that agents file, and waiting for any request."""

import msgspec

from yourcall.ledger import asking, credentials, goals
from yourcall.ledger.answers.kinds import KINDS
from yourcall.ledger.decisions import require_answerer
from yourcall.model.accounts import Caller
from yourcall.model.commands import command
from yourcall.model.errors import Conflict
from yourcall.model.goals import Goal
from yourcall.model.packets import AnyPacket, Packet
from yourcall.model.requests import Request, RequestView, request_view
from yourcall.model.states import RequestStatus, highest
from yourcall.model.templates import LANGUAGES
from yourcall.model.values import Body, Id, derived_id, digest, encode, new_id
from yourcall.store import goals as stored_goals
from yourcall.store import requests
from yourcall.store.transaction import Transaction


class OfRequest(Body, frozen=True):
    request_id: Id


class AwaitRequest(OfRequest, frozen=True):
    wait: float = 0


@command("POST /requests", "anyone", status=201)
def file_request(tx: Transaction, caller: Caller, body: AnyPacket) -> RequestView:
    """Ask people for something. What was rejected in this goal comes back as that rejection."""
    goal = goals.own(tx, caller, body.goal_id)
    return _reply(tx, file(tx, goal, body))


def file(tx: Transaction, goal: Goal, body: Packet) -> Request:
    fields = msgspec.json.decode(encode(body))
    type_ = fields.pop("type")
    packet = {name: value for name, value in fields.items() if name not in Packet.__struct_fields__}
    asked, key = digest(type_, packet), body.key or body.idempotency_key
    request_id = derived_id(goal.id, body.run, key) if key else new_id()
    if key and (earlier := tx.get(Request, request_id, within=goal)):
        if earlier.digest != asked and not body.key:
            raise Conflict("This Idempotency-Key was already used for a different request.")
        if earlier.digest == asked and not (earlier.may_ask_again and body.key):
            return earlier
        return file(tx, goal, msgspec.structs.replace(body, key=derived_id(key, asked)))
    goals.require_open(goal)
    kind = KINDS[type_]
    assert kind.file
    filing = kind.file(tx, goal, body)
    if filing.fingerprint and (refusal := asking.standing_rejection(tx, goal, filing.fingerprint)):
        return refusal
    headline = credentials.masked(tx, goal, filing.headline)
    request = asking.open_request(
        tx,
        goal,
        type_,
        credentials.masked(tx, goal, packet | filing.packet),
        id_=request_id,
        headline=dict.fromkeys(LANGUAGES, headline) if headline else {},
        urgency=highest(filing.urgency, body.urgency),
        digest=asked,
        timeout=body.timeout_seconds,
        risk=filing.risk,
        fingerprint=filing.fingerprint,
        roles=(*body.required_approvals, *(set(filing.roles) - set(body.required_approvals))),
        assignees=body.assignees,
        item_id=body.work_item_id,
        parent_id=body.parent_id,
        run=body.run,
    )
    kind.opened(tx, goal, request)
    return request


@command("GET /requests/{request_id}", "anyone")
def get_request(tx: Transaction, caller: Caller, body: AwaitRequest) -> RequestView:
    """Read a request. With `wait`, hold on until it ends or that many seconds have passed."""
    return _reply(tx, requests.visible(tx, caller, body.request_id))


@command("POST /requests/{request_id}/allow-again", "person")
def allow_again(tx: Transaction, caller: Caller, body: OfRequest) -> RequestView:
    """Let the agent ask again for what this request rejected."""
    request = requests.visible(tx, caller, body.request_id)
    require_answerer(caller, request)
    if not request.may_ask_again:
        if not stored_goals.delete_rejections(tx, request.id):
            raise Conflict("This request holds nothing back.", why="not_rejected")
        tx.update(request, may_ask_again=True)
        data = {"request_id": request.id, "by": caller.name}
        tx.record(tx.need(Goal, request.goal_id), "asking_allowed_again", request.id, data)
    return _reply(tx, request)


def _reply(tx: Transaction, request: Request) -> RequestView:
    if request.status is RequestStatus.PENDING:
        tx.watch(request.id)
    return request_view(request, tx.settings.public_url)
