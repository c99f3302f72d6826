"""The table of request types."""

from yourcall.ledger.answers import approvals, clarifications
from yourcall.ledger.answers.kind import Kind
from yourcall.model.states import RequestType

KINDS: dict[RequestType, Kind] = {
    "approval_request": approvals.APPROVAL,
    "outcome_unknown": approvals.OUTCOME_UNKNOWN,
    "clarification": clarifications.CLARIFICATION,
}
