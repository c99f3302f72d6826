"""What an agent sends to ask for something, by type of request."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from yourcall.model.actions import Roles
from yourcall.model.states import Level
from yourcall.model.values import Body, Count, Id, Json, Key, Name, Seconds, Text
from yourcall.model.vault import Slot

Question = Annotated[str, Meta(min_length=1, max_length=100_000, pattern=r"\S")]
Scalar = str | int | float | bool


class Packet(Body, frozen=True, kw_only=True, tag_field="type"):
    """The fields of every type. The same `key` in the same `run` finds the same request."""

    goal_id: Id
    key: Key | None = None
    idempotency_key: Key | None = None
    run: Key | None = None
    work_item_id: Name | None = None
    parent_id: Id | None = None  # the running action that asks, if one does
    urgency: Level | None = None
    timeout_seconds: Seconds | None = None
    required_approvals: Roles = ()
    assignees: Roles = ()
    # An approval that is found by its `key` is spent by the first call that is given it.
    lease: Key | None = None  # any id. Sending it again repeats that same call
    spend: bool = True  # false: only see whether there is an unspent one
    replay: bool = False  # true: it approves no deed, so any call may be given it again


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
    cut_off: bool = False  # the agent had begun this, and does not know how it ended


class MissingInformation(Packet, frozen=True, kw_only=True, tag="missing_information"):
    what_needed: Question
    why_needed: Text | None = None
    how_to_provide: Text | None = None
    credentials: Annotated[list[Name], Meta(max_length=20)] = []  # the names of the secrets wanted
    form: Json | None = None  # for the values that are not secret
    plan_b: Any = None


class Suggestion(Body, frozen=True):
    option: Name
    description: Text | None = None
    pros: list[Text] = []
    cons: list[Text] = []


class Stuck(Packet, frozen=True, kw_only=True, tag="stuck"):
    minimal_question: Question | None = None
    error_signature: Text | None = None
    attempts: Annotated[list[Json], Meta(max_length=100)] = []
    root_cause_analysis: Text | None = None
    suggested_options: Annotated[list[Suggestion], Meta(max_length=100)] = []
    plan_b: Any = None


class BudgetExhausted(Packet, frozen=True, kw_only=True, tag="budget_exhausted"):
    budget_status: Json | None = None
    current_progress: Json | None = None
    options: Annotated[list[Json], Meta(max_length=100)] = []


class RiskBoundary(Packet, frozen=True, kw_only=True, tag="risk_boundary"):
    risky_operation: Json
    risk_assessment: Json | None = None
    rationale: Text | None = None


class HandOff(Packet, frozen=True, kw_only=True, tag="goal_completed"):
    title: Question | None = None
    summary: Text | None = None
    completion_summary: Json | None = None
    deliverables: Annotated[list[Json | Text], Meta(max_length=1000)] = []
    quality_report: Json | None = None
    next_steps: list[Text] = []
    lessons_learned: list[Text] = []


class PageNeed(Packet, frozen=True, kw_only=True):
    """What a web page needs of a person. `user_id`, a name or an id, only says whom to ask."""

    url: Annotated[str, Meta(max_length=100_000)]
    intervention_type: Literal["login", "captcha", "payment", "wallet", "verification"] = "login"
    auth_type: Name | None = None
    provider: Name | None = None
    amount: Name | None = None  # as the page writes it
    frames: dict[Slot, Key] = {}  # the origin of the frame that each field is in
    details: Text | None = None
    instructions: Text | None = None
    oauth_url: Text | None = None
    user_id: Name | None = None
    failures: Count = 0  # how often the page was handed back and still needed this
    tried: Annotated[list[Id], Meta(max_length=100)] = []  # entries that the page did not accept


class Authorization(PageNeed, frozen=True, kw_only=True, tag="request_authorization"):
    pass


class AskHuman(PageNeed, frozen=True, kw_only=True, tag="ask_human"):
    pass


AnyPacket = (
    Clarification
    | Approval
    | MissingInformation
    | Stuck
    | BudgetExhausted
    | RiskBoundary
    | HandOff
    | Authorization
    | AskHuman
)
