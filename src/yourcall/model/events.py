"""An event: an immutable record of a change, ordered globally and hash-chained in its goal."""

from hashlib import sha256
from typing import TypeVar

import msgspec

from yourcall.model.clock import iso
from yourcall.model.event_types import (
    EventData,
)
from yourcall.model.values import encode

D = TypeVar("D", bound=EventData)


class Event(msgspec.Struct, frozen=True, gc=False):
    """Events about people and tokens have no goal, and form a chain of their own."""

    id: int
    at: int
    name: str
    subject: str  # the id of the goal, action, request or account that changed
    goal_id: str | None
    goal_number: int | None  # indexed in place of the id, since it grows in order
    agent_id: str | None
    node_id: str | None
    data: str  # JSON
    hash: str

    def parsed(self, type_: type[D]) -> D | None:
        """Its data, if it is an event of this type."""
        return msgspec.json.decode(self.data, type=type_) if self.name == type_.event else None

    def wire(self) -> bytes:
        body = {
            "id": self.id,
            "event": self.name,
            "timestamp": iso(self.at),
            "goal_id": self.goal_id,
            "data": msgspec.Raw(self.data),
        }
        return encode(body if self.node_id is None else body | {"node_id": self.node_id})


def chain(previous: str, *fields: object) -> str:
    """The hash of the event with these fields, in their order, that follows `previous`."""
    return sha256(encode((previous, fields))).hexdigest()
