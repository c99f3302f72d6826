"""Gives a request's outcome to one caller. This is where a `goal.escalate` approval is spent."""

from typing import NamedTuple

from yourcall.model.clock import iso, millis
from yourcall.model.concerns import Concern, Restored, UsedBefore
from yourcall.model.goals import Goal
from yourcall.model.hosts import CollectedOutcome
from yourcall.model.reasons import ActionReason
from yourcall.model.request_types import APPROVALS, AgreementDetails
from yourcall.model.requests import Request
from yourcall.model.states import GoalStatus
from yourcall.store import recovery
from yourcall.store.transaction import Transaction

BY_RESTORE = "restored"  # in place of a caller


class AskAgain(NamedTuple):
    concerns: list[Concern]
    reason: ActionReason | None = None


def collect_once(tx: Transaction, goal: Goal, subject: str, caller_id: str) -> bool:
    """Give the outcome to the call with this id. False if another call already has it."""
    if first := tx.get(CollectedOutcome, subject, within=goal):
        return first.caller == caller_id
    tx.insert(CollectedOutcome(id=subject, goal_id=goal.id, caller=caller_id))
    return True


def is_approval(request: Request) -> bool:
    """Whether it approved something that the agent does by itself, outside `@action`."""
    gates_no_action = request.type in APPROVALS and not request.action_id
    return gates_no_action and request.decision in ("approve", "modify")


def has_lapsed(tx: Transaction, request: Request) -> bool:
    age = tx.now - (request.ended_at or 0)
    is_void = any(decision.void for decision in request.decisions)
    is_cancelled = tx.get_or_raise(Goal, request.goal_id).status is GoalStatus.CANCELLED
    return is_void or is_cancelled or age >= millis(tx.settings.approval_lapse_seconds)


def why_ask_again(
    tx: Transaction, goal: Goal, approval: Request, caller_id: str
) -> AskAgain | None:
    """What a new request must tell people, if this caller cannot have the approval."""
    first = tx.get(CollectedOutcome, approval.id, within=goal)
    if first is None and has_lapsed(tx, approval):
        return AskAgain(
            approval.details_as(AgreementDetails).concerns, ActionReason.APPROVAL_LAPSED
        )
    if first is None or first.caller == caller_id:
        return None
    if first.caller == BY_RESTORE:
        return AskAgain([Restored(iso(recovery.recovery_state(tx).restored_to))])
    return AskAgain([UsedBefore(iso(approval.ended_at))])
