"""A request, which is one question to people, and the decisions that answer it."""

from typing import Annotated, Any, TypedDict, cast

import msgspec
from msgspec import Meta

from yourcall.model.budgets import Budget
from yourcall.model.clock import DAY, iso
from yourcall.model.deadlines import Ladder, Lapse
from yourcall.model.rows import Row
from yourcall.model.states import Level, RequestStatus, RequestType
from yourcall.model.templates import Language
from yourcall.model.values import Body, Count, Id, Json, Key, Name, Text


class GrantTerms(Body, frozen=True, kw_only=True):
    """How far a grant reaches. With `seconds` it lasts that long, in any goal of the same agent.

    One that is made from a request holds for that goal and for just the same arguments, but for
    those in `vary`. `when` alone takes the place of all those bounds.
    """

    goal_id: Id | None = None
    seconds: Annotated[float, Meta(gt=0, le=30 * DAY)] | None = None
    when: Annotated[list[Text], Meta(max_length=100)] | None = None
    vary: Annotated[list[Name], Meta(max_length=100)] | None = None


class Answer(Body, frozen=True, kw_only=True):
    """What a person sends. Which fields count depends on the request's type."""

    request_id: Id
    decision: Name | None = None
    answer: Any = None
    arguments: Json | None = None
    result: Any = None
    rationale: Text | None = None
    conditions: Text | list[Text] | None = None
    additional_context: Text | None = None
    feedback: Text | None = None
    values: Json | None = None
    credentials: dict[Name, Text] | None = None
    advice: Text | None = None
    budget: Budget | None = None
    max_tokens: Count | None = None
    max_hours: float | None = None
    max_cost_usd: float | None = None
    confirm: bool = False
    otp: Name | None = None
    resume: bool = True
    grant: GrantTerms | None = None  # approve, and allow more like it, or else do neither
    approval_id: Id | None = None
    clarification_id: Id | None = None
    approved_by: Any = None  # ignored: identity comes from authentication
    approved_at: Any = None  # ignored: so does the time
    idempotency_key: Key | None = None


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    """One person's answer to one request."""

    id: str
    request_id: str
    person_id: str
    by: str
    roles: list[str]
    at: str
    decision: str
    answer: Any = None
    arguments: Json | None = None  # all the arguments, after the person's edit
    result: Any = None
    values: Json | None = None
    credentials: dict[str, str] | None = None  # references to the vault, never the secrets
    rationale: str | None = None
    conditions: str | list[str] | None = None
    additional_context: str | None = None
    confirmed: bool = False
    otp_verified: bool = False
    digest: str | None = None  # of what was agreed to
    void: bool = False  # its person's access ended before it was used


class Request(Row, frozen=True, kw_only=True):
    table = "requests"
    number: int
    goal_id: str
    type: RequestType
    urgency: Level
    created_at: int
    expires_at: int
    due_at: int | None  # the next step of its deadline
    rank: int  # the most pressing has the lowest
    size: int  # of the packet, in bytes
    digest: str  # of what is asked
    goal_title: str
    agent_id: str | None
    agent_name: str | None
    status: RequestStatus = RequestStatus.PENDING
    risk: Level | None = None
    overdue: bool = False
    missed: bool = False  # its deadline passed
    step: int = 0  # how many steps of its deadline have passed
    ended_at: int | None = None
    action_id: str | None = None
    parent_id: str | None = None  # the running action whose body waits for it
    item_id: str | None = None
    run: str | None = None
    fingerprint: str | None = None  # if it has no action: what a rejection is remembered by
    may_ask_again: bool = False
    roles: tuple[str, ...] = ()  # each must agree, by a different person
    assignees: tuple[str, ...] = ()  # people or roles; if there are any, only they may answer
    ladder: Ladder
    headline: dict[Language, str]
    outcome: Json | None = None  # how it ended
    decisions: list[Decision] = []
    packet: Json  # the fields of its type


class RequestView(TypedDict):
    """A request on the wire. The fields of its type stand beside these."""

    id: str
    goal_id: str
    goal_title: str
    agent: str | None
    type: RequestType
    status: RequestStatus
    overdue: bool
    urgency: Level
    risk: Level | None
    headline: dict[Language, str]
    created_at: str
    expires_at: str
    if_unanswered: Lapse
    ended_at: str | None
    action_id: str | None
    work_item_id: str | None
    required_approvals: tuple[str, ...]
    assignees: tuple[str, ...]
    may_ask_again: bool
    decisions: list[Decision]
    outcome: Json | None
    url: str


def request_url(public_url: str, request_id: str) -> str:
    return f"{public_url}/requests/{request_id}"


def request_view(request: Request, public_url: str) -> RequestView:
    view: RequestView = {
        "id": request.id,
        "goal_id": request.goal_id,
        "goal_title": request.goal_title,
        "agent": request.agent_name,
        "type": request.type,
        "status": request.status,
        "overdue": request.overdue,
        "urgency": request.urgency,
        "risk": request.risk,
        "headline": request.headline,
        "created_at": iso(request.created_at),
        "expires_at": iso(request.expires_at),
        "if_unanswered": request.ladder[-1].then,
        "ended_at": iso(request.ended_at),
        "action_id": request.action_id,
        "work_item_id": request.item_id,
        "required_approvals": request.roles,
        "assignees": request.assignees,
        "may_ask_again": request.may_ask_again,
        "decisions": request.decisions,
        "outcome": request.outcome,
        "url": request_url(public_url, request.id),
    }
    return cast(RequestView, request.packet | view)
