"""A risk boundary: every required role agrees, each by a different person with a one-time code."""

from yourcall.ledger.recovery import lost_history
from yourcall.ledger.request_types import approval
from yourcall.ledger.request_types.handler import Filing, Kind, Reading, choice
from yourcall.model.concerns import (
    may_have_happened,
)
from yourcall.model.errors import Invalid
from yourcall.model.goals import Goal
from yourcall.model.payloads import Packet
from yourcall.model.request_types import (
    DeedDetails,
    RiskBoundaryDetails,
)
from yourcall.model.requests import Answer, Request
from yourcall.model.states import highest
from yourcall.model.values import Json, Text
from yourcall.store.transaction import Transaction


class RiskBoundary(Packet, frozen=True, kw_only=True, tag="risk_boundary"):
    risky_operation: Json
    risk_assessment: Json | None = None
    rationale: Text | None = None


def file(tx: Transaction, goal: Goal, packet: RiskBoundary) -> Filing:
    operation = packet.risky_operation
    if not operation:
        raise Invalid("`risky_operation` must say what would be done.")
    risk = highest("high", approval.stated_risk(packet.risk_assessment))
    summary = operation.get("description") or operation.get("command")
    headline = summary if isinstance(summary, str) else None
    concerns = lost_history.doubted(tx, goal, packet.run, [])
    details = RiskBoundaryDetails(otp_required=True, concerns=concerns, **packet.own_fields())
    return Filing(details, headline, risk, risk, approval.fingerprints(tx, goal, operation))


def read(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> Reading:
    if answer.arguments is not None:
        raise Invalid("This cannot be edited. Reject it and say why.", why="not_editable")
    further = ["happened"] if may_have_happened(request.details_as(DeedDetails).concerns) else []
    return Reading(choice(answer, ["approve", "reject", *further]), {"digest": request.digest})


RISK_BOUNDARY = Kind(read, file, approval.settle)
