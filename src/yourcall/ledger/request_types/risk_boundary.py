"""A risk boundary: every required role agrees, each by a different person with a one-time code."""

from yourcall.ledger.request_types import approval
from yourcall.ledger.request_types.handler import Filing, Kind, Reading, choice
from yourcall.model.errors import Invalid
from yourcall.model.goals import Goal
from yourcall.model.payloads import RiskBoundary
from yourcall.model.requests import Answer, Request
from yourcall.model.states import highest
from yourcall.store.transaction import Transaction


def file(tx: Transaction, goal: Goal, packet: RiskBoundary) -> Filing:
    operation = packet.risky_operation
    if not operation:
        raise Invalid("`risky_operation` must say what would be done.")
    risk = highest("high", approval.stated_risk(packet.risk_assessment))
    summary = operation.get("description") or operation.get("command")
    headline = summary if isinstance(summary, str) else None
    added = {"otp_required": True} | approval.after_restore(tx, goal, packet)
    return Filing(headline, risk, risk, approval.fingerprints(tx, goal, operation), packet=added)


def read(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> Reading:
    if answer.arguments is not None:
        raise Invalid("This cannot be edited. Reject it and say why.", why="not_editable")
    further = ["happened"] if approval.may_have_happened(request) else []
    return Reading(choice(answer, ["approve", "reject", *further]), {"digest": request.digest})


RISK_BOUNDARY = Kind(read, file, approval.settle)
