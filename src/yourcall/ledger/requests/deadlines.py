"""Applies a request's deadline when nobody answers. `ledger/timers.py` calls it. It never
approves.
"""

from yourcall.ledger import transitions
from yourcall.ledger.request_types.registry import HANDLERS
from yourcall.model.clock import millis
from yourcall.model.event_types import (
    RequestOverdue,
    RequestReminder,
)
from yourcall.model.goals import Goal
from yourcall.model.requests import Outcome, Request
from yourcall.model.states import RequestStatus, highest
from yourcall.store import requests
from yourcall.store.transaction import Transaction


def fire_due(tx: Transaction, limit: int) -> int:
    """Take the steps that are due, in the order in which they fell due."""
    fired = 0
    next_step_at = tx.now + 1
    due = requests.due(tx, tx.now, limit)
    tx.load_all(Goal, (request.goal_id for request in due))
    for request in due:
        if request.due_at is None:  # an earlier step ended its goal
            continue
        if request.due_at > next_step_at:
            break
        _take_step(tx, tx.get_or_raise(Goal, request.goal_id), request)
        fired += 1
        next_step_at = min(next_step_at, request.due_at or next_step_at)
    return fired


def catch_up(tx: Transaction, goal: Goal, request: Request) -> None:
    """An answer that comes after the deadline must not win because the timer is running late."""
    while request.due_at is not None and request.due_at <= tx.now:
        _take_step(tx, goal, request)


def _take_step(tx: Transaction, goal: Goal, request: Request) -> None:
    step = request.ladder[request.step]
    later = request.ladder[request.step + 1 :]
    assert request.due_at is not None
    due_at = request.due_at + millis(later[0].after_seconds) if later else None
    tx.update(request, step=request.step + 1, due_at=due_at)
    if step.then == "remind":
        tx.append_event(goal, request.id, RequestReminder(request_id=request.id))
        transitions.enqueue_notification(
            tx, goal, "reminder", "answerers", request.urgency, request
        )
        return
    tx.update(request, missed=True)
    if step.then == "block":
        tx.update(request, overdue=True)
        tx.update(goal, requests_overdue=goal.requests_overdue + 1)
        tx.append_event(goal, request.id, RequestOverdue(request_id=request.id))
    elif step.then == "stop":
        transitions.end_request(tx, goal, request, RequestStatus.EXPIRED, {"decision": "expired"})
    else:
        decision = "not_reviewed" if step.then == "close" else step.then
        outcome: Outcome = {"decision": decision, "answer": request.details.fallback}
        transitions.end_request(tx, goal, request, RequestStatus.DEFAULTED, outcome)
    if step.then in ("block", "stop") or step.alert != "none":
        transitions.enqueue_notification(
            tx,
            goal,
            "overdue" if request.overdue else request.status.value,
            "backup",
            request.urgency if step.alert == "none" else highest(request.urgency, "high"),
            request,
            every_channel=step.alert == "every_channel",
        )
    if request.status is not RequestStatus.PENDING:
        HANDLERS[request.type].on_ended(tx, goal, request)
