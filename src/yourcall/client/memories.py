"""What an agent remembers, and what has come of its actions, in a form for prompts."""

from datetime import datetime
from typing import Any, Literal, TypedDict

import msgspec

from yourcall.client.entry import Scope, parsed
from yourcall.client.transport import Wire
from yourcall.model.values import derived_id


class Consequence(msgspec.Struct, frozen=True):
    """One action as it stands. `str()` gives it as one line."""

    name: str
    action_summary: str
    consequence_label: str
    has_side_effects: bool
    may_have_side_effects: bool
    was_suspended: bool
    is_still_pending: bool
    approved_by: list[str]
    result: Any
    error: str | None
    line: str

    def __str__(self) -> str:
        return self.line


class Memory(msgspec.Struct, frozen=True):
    """A note from `goal.remember`, or a fact from a finished action. `str()` gives its text."""

    kind: Literal["note", "action"]
    text: str
    goal_id: str
    goal_title: str
    at: datetime

    def __str__(self) -> str:
        return self.text


class _Recalled(TypedDict):
    memories: list[Memory]


class _Consequences(TypedDict):
    actions: list[Consequence]


async def recall(scope: Scope, wire: Wire, query: str | None, limit: int) -> list[Memory]:
    call, ordinal = scope.ordinals.take("recall", query, limit)
    key = derived_id(scope.entry.run, scope.parent_call, call, ordinal)
    fields = {"goal_id": scope.entry.goal_id, "query": query or None, "limit": limit, "key": key}
    try:
        return parsed((await wire.call("recall", fields)).value, _Recalled)["memories"]
    except BaseException:
        scope.ordinals.free(call, ordinal)
        raise


async def consequences(scope: Scope, wire: Wire, limit: int) -> list[Consequence]:
    reply = await wire.call("consequence_views", {"goal_id": scope.entry.goal_id, "limit": limit})
    return parsed(reply.value, _Consequences)["actions"]
