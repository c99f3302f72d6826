"""What an agent sends to ask for something, by type of request."""

from typing import Annotated, Any

from msgspec import Meta

from yourcall.model.actions import Roles
from yourcall.model.states import Level
from yourcall.model.values import Body, Id, Json, Key, Name, Seconds, Text

Question = Annotated[str, Meta(min_length=1, max_length=100_000, pattern=r"\S")]
Scalar = str | int | float | bool


class Packet(Body, frozen=True, kw_only=True, tag_field="type"):
    """The fields of every type. The same `key` in the same `run` finds the same request."""

    goal_id: Id
    key: Key | None = None
    idempotency_key: Key | None = None
    run: Key | None = None
    work_item_id: Name | None = None
    urgency: Level | None = None
    timeout_seconds: Seconds | None = None
    required_approvals: Roles = ()
    assignees: Roles = ()


class Option(Body, frozen=True):
    value: Scalar
    description: Text | None = None


class Clarification(Packet, frozen=True, kw_only=True, tag="clarification"):
    question: Question
    context: Text | None = None
    options: Annotated[list[Scalar | Option], Meta(max_length=1000)] = []
    allow_other: bool = False
    form: Json | None = None
    default: Any = None


class Approval(Packet, frozen=True, kw_only=True, tag="approval_request"):
    """An approval for something that the agent does by itself, outside `@action`."""

    action: Question
    rationale: Text | None = None
    arguments: Json | None = None
    arguments_schema: Json | None = None
    irreversible: bool | None = None
    category: Name | None = None
    risk: Level | None = None
    impact_analysis: Json | None = None
    proposed_changes: Json | list[Json] | None = None
    options: list[Json] = []


AnyPacket = Clarification | Approval
