"""Every type of request: its name, its traits, and its details, which are the fields of that type.

Details are what the agent sent and what the server added. They are stored, so they have no limits
of their own and a released field never changes. The limits are on the payloads in
`ledger/request_types`. Every field that an agent supplies has a default, since a row from
release 0.1 may lack it: that release masked a field's name if it equalled a credential.
"""

from typing import Any, ClassVar, Literal, cast, get_args

import msgspec

from yourcall.model.attachments import AttachmentView
from yourcall.model.checkouts import Checkout, PastPayment, PaymentPage
from yourcall.model.claims import Claim
from yourcall.model.code_changes import CodeChange
from yourcall.model.concerns import Concern
from yourcall.model.deadlines import DeadlineGroup
from yourcall.model.evidence import Shown
from yourcall.model.reasons import ActionReason
from yourcall.model.states import Level
from yourcall.model.summaries import GoalSummary
from yourcall.model.templates import Language, Wording
from yourcall.model.values import Json
from yourcall.model.vault import SaveOutcome, SaveWish

Scalar = str | int | float | bool

RequestType = Literal[
    "approval_request",
    "clarification",
    "outcome_unknown",
    "missing_information",
    "stuck",
    "budget_exhausted",
    "risk_boundary",
    "goal_completed",
    "review",
    "request_authorization",
    "ask_human",
]


class Details(msgspec.Struct, kw_only=True, omit_defaults=True, tag_field="type"):
    deadline_group: ClassVar[DeadlineGroup] = "escalation"  # in the deadline table
    only_blocks: ClassVar[bool] = False  # whatever that table says, its deadline never ends it
    is_escalation: ClassVar[bool] = False  # its agent could not go on alone
    note_field: ClassVar[str] = "rationale"  # of the decision, for a person's note

    unheld_roles: list[str] = []  # required roles that no person had when it opened

    @classmethod
    def type_name(cls) -> RequestType:
        return cast(RequestType, cls.__struct_config__.tag)

    @property
    def fallback(self) -> Any:
        """What its agent is given if nobody answers, where the deadline table allows that."""
        return None

    def as_json(self) -> Json:
        fields: Json = msgspec.to_builtins(self)
        del fields["type"]
        return fields


class Option(msgspec.Struct, omit_defaults=True):
    value: Scalar | None = None
    description: str | None = None


class ClarificationDetails(Details, kw_only=True, tag="clarification"):
    deadline_group = "clarification"
    note_field = "additional_context"

    question: str = ""
    context: str | None = None
    options: list[Scalar | Option] = []
    allow_other: bool = False
    form: Json | None = None
    default: Any = None

    @property
    def fallback(self) -> Any:
        return self.default


class AgreementDetails(Details, kw_only=True):
    """About one thing that the agent would do."""

    deadline_group: ClassVar[DeadlineGroup] = "approval"

    rationale: str | None = None
    why_asked: ActionReason | None = None
    concerns: list[Concern] = []


YES_OR_NO = {"type": "boolean"}  # a `result_schema` for which no result would be a wrong one


class ActionDetails(AgreementDetails, kw_only=True):
    action: str = ""  # its name, or from `goal.escalate` a sentence
    irreversible: bool | None = None  # before the large fields, since a search reads only the start
    arguments: Json | None = None
    arguments_schema: Json | None = None
    impact_analysis: Claim | None = None
    context: Claim | None = None
    rollback_plan: Claim | None = None
    # Of an action:
    context_error: str | None = None
    code_change: CodeChange | None = None  # since people were last asked for the same
    intent: Wording | None = None
    version: str | int | None = None
    receiver: str | None = None
    subagent: str | None = None
    categories: list[str] = []
    policy_reason: dict[Language, str] = {}
    judged_by: dict[str, str] = {}
    evidence: Shown | None = None
    grantable: bool = False
    proposed_arguments: Json | None = None  # if `arguments` is a person's edit
    result_schema: Json | None = None


class ApprovalDetails(ActionDetails, kw_only=True, tag="approval_request"):
    # From `goal.escalate`:
    category: str | None = None
    risk: Level | None = None
    proposed_changes: Json | list[Json] | None = None
    options: list[Json] = []
    cut_off: bool = False  # the agent had begun it, and does not know how it ended


class OutcomeUnknownDetails(ActionDetails, kw_only=True, tag="outcome_unknown"):
    deadline_group = "escalation"
    only_blocks = True
    is_escalation = True


class RiskBoundaryDetails(AgreementDetails, kw_only=True, tag="risk_boundary"):
    is_escalation = True

    risky_operation: Json = {}
    risk_assessment: Json | None = None
    context: Claim | None = None
    rollback_plan: Claim | None = None
    otp_required: bool


class MissingInformationDetails(Details, kw_only=True, tag="missing_information"):
    is_escalation = True

    what_needed: str = ""
    why_needed: str | None = None
    how_to_provide: str | None = None
    credentials: list[str] = []  # the names of the secrets wanted
    form: Json | None = None  # for the values that are not secret
    plan_b: Any = None

    @property
    def fallback(self) -> Any:
        return self.plan_b


class Suggestion(msgspec.Struct, omit_defaults=True):
    option: str = ""
    description: str | None = None
    pros: list[str] = []
    cons: list[str] = []


class StuckDetails(Details, kw_only=True, tag="stuck"):
    is_escalation = True

    raised_by: Literal["ledger"] | None = None  # if the server raised it, and not the agent
    action: str | None = None
    minimal_question: str | None = None
    error_signature: str | None = None
    attempts: list[Json] = []
    root_cause_analysis: str | None = None
    suggested_options: list[Suggestion] = []
    plan_b: Any = None

    @property
    def fallback(self) -> Any:
        return self.plan_b


class BudgetExhaustedDetails(Details, kw_only=True, tag="budget_exhausted"):
    only_blocks = True
    is_escalation = True

    raised_by: Literal["ledger"] | None = None
    budget_status: Json | None = None
    current_progress: Json | None = None
    options: list[Json] = []


class GoalCompletedDetails(Details, kw_only=True, tag="goal_completed"):
    deadline_group = "hand_off"

    title: str | None = None
    summary: str | None = None
    completion_summary: Json  # the agent's, or else the recorded one
    recorded_summary: Json
    recorded_steps: GoalSummary | None = None
    deliverables: list[Json | str] = []
    quality_report: Json | None = None
    next_steps: list[str] = []
    lessons_learned: list[str] = []
    files: list[AttachmentView]


class ReviewDetails(Details, kw_only=True, tag="review"):
    deadline_group = "approval"

    node_id: str
    step: str  # the node's label
    round: int
    reason: str
    arguments: Json  # the draft, as `content`
    votes: Json | None
    allow_skip: bool
    on_reject: str | None  # the label of the node that a rejection goes back to


class VaultOffer(msgspec.Struct, kw_only=True):
    """Its `name`, `hint`, `origin` and `team` are for those who may see it, and never stored."""

    vault_id: str
    kind: str
    name: str = ""
    hint: str = ""
    origin: str | None = None
    team: str | None = None
    provider: str | None
    owner: str
    stored_at: str


class PageDetails(Details, kw_only=True):
    """About a web page that needs a person."""

    intervention_type: str = "login"
    page_url: str  # without its query
    site: str
    frames: dict[str, str]  # the origin of the frame that each field is in
    amount: str | None
    person_ids: list[str]  # if there are any, only they may answer
    assignees: list[str] = []  # their names
    taken_over: bool = False
    saved: dict[SaveWish, SaveOutcome] = {}  # what came of what the person asked to save
    auth_type: str | None = None
    is_code_sent: bool = False
    provider: str | None = None
    details: str | None = None
    instructions: str | None = None
    oauth_url: str | None = None
    user_id: str | None = None
    failures: int = 0
    tried: list[str] = []
    screenshot: str | None = None  # its URL
    # Of a payment or a wallet:
    earlier: int | None = None  # how often the goal may already have paid here
    irreversible: bool | None = None
    restored: bool | None = None  # it may have been paid since the backup that was restored
    checkout: Checkout | None = None
    past_payments: list[PastPayment] = []
    before: PaymentPage | None = None  # what the person last agreed to
    is_asked_again: bool = False  # that was never paid
    follows: str | None = None  # the request for the card page that led to this one
    sent_at: str | None = None  # when the button was pressed

    @property
    def needs_only_a_press(self) -> bool:
        """Whether it is a payment that can be authorised without the vault."""
        is_filled = self.checkout is not None and self.checkout.is_filled
        return self.intervention_type == "payment" and is_filled


class AuthorizationDetails(PageDetails, kw_only=True, tag="request_authorization"):
    deadline_group = "approval"

    offers: list[VaultOffer]


class AskHumanDetails(PageDetails, kw_only=True, tag="ask_human"):
    is_escalation = True

    lack: str | None  # why the vault offers nothing


AnyDetails = (
    ApprovalDetails
    | ClarificationDetails
    | OutcomeUnknownDetails
    | MissingInformationDetails
    | StuckDetails
    | BudgetExhaustedDetails
    | RiskBoundaryDetails
    | GoalCompletedDetails
    | ReviewDetails
    | AuthorizationDetails
    | AskHumanDetails
)
DETAILS: dict[RequestType, type[Details]] = {
    each.type_name(): each for each in get_args(AnyDetails)
}
# The types that can approve something which the agent then does by itself, once.
APPROVALS = (ApprovalDetails.type_name(), RiskBoundaryDetails.type_name())
