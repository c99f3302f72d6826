"""The table of request types."""

from yourcall.ledger.answers import (
    approvals,
    boundaries,
    budgets,
    clarifications,
    hand_offs,
    hand_overs,
    information,
    reviews,
    stuck,
)
from yourcall.ledger.answers.kind import Kind
from yourcall.model.states import RequestType

KINDS: dict[RequestType, Kind] = {
    "approval_request": approvals.APPROVAL,
    "outcome_unknown": approvals.OUTCOME_UNKNOWN,
    "clarification": clarifications.CLARIFICATION,
    "missing_information": information.MISSING_INFORMATION,
    "request_authorization": hand_overs.AUTHORIZATION,
    "ask_human": hand_overs.ASK_HUMAN,
    "stuck": stuck.STUCK,
    "budget_exhausted": budgets.BUDGET_EXHAUSTED,
    "risk_boundary": boundaries.RISK_BOUNDARY,
    "goal_completed": hand_offs.GOAL_COMPLETED,
    "review": reviews.REVIEW,
}
