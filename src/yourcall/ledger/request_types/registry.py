"""The table of request types."""

from yourcall.ledger.request_types import (
    approval,
    browser_intervention,
    budget_exhausted,
    clarification,
    goal_completed,
    missing_information,
    review,
    risk_boundary,
    stuck,
)
from yourcall.ledger.request_types.handler import Kind
from yourcall.model.states import RequestType

KINDS: dict[RequestType, Kind] = {
    "approval_request": approval.APPROVAL,
    "outcome_unknown": approval.OUTCOME_UNKNOWN,
    "clarification": clarification.CLARIFICATION,
    "missing_information": missing_information.MISSING_INFORMATION,
    "request_authorization": browser_intervention.AUTHORIZATION,
    "ask_human": browser_intervention.ASK_HUMAN,
    "stuck": stuck.STUCK,
    "budget_exhausted": budget_exhausted.BUDGET_EXHAUSTED,
    "risk_boundary": risk_boundary.RISK_BOUNDARY,
    "goal_completed": goal_completed.GOAL_COMPLETED,
    "review": review.REVIEW,
}
