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
from yourcall.ledger.request_types.handler import RequestTypeHandler
from yourcall.model.request_types import RequestType

HANDLERS: dict[RequestType, RequestTypeHandler] = {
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

# What an agent may file.
AnyPayload = (
    clarification.Clarification
    | approval.Approval
    | missing_information.MissingInformation
    | stuck.Stuck
    | budget_exhausted.BudgetExhausted
    | risk_boundary.RiskBoundary
    | goal_completed.GoalCompleted
    | browser_intervention.Authorization
    | browser_intervention.AskHuman
)
