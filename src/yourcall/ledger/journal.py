"""The only place where a status changes: it checks the move, keeps the counts and records it."""

from typing import Any

from yourcall.model.actions import Action
from yourcall.model.goals import Goal
from yourcall.model.notices import Audience, Notice
from yourcall.model.requests import Request
from yourcall.model.states import (
    ACTION_MOVES,
    GOAL_ENDINGS,
    GOAL_MOVES,
    REQUEST_MOVES,
    ActionStatus,
    GoalStatus,
    Level,
    RequestStatus,
)
from yourcall.model.values import Json
from yourcall.store.transaction import Transaction


def move_goal(
    tx: Transaction, goal: Goal, to: GoalStatus, reason: str, by: str | None = None
) -> None:
    assert to in GOAL_MOVES[goal.status], f"a goal cannot go from {goal.status} to {to}"
    data = {"from_status": goal.status, "to_status": to, "reason": reason, "by": by}
    tx.update(goal, status=to, ended_at=tx.now if to in GOAL_ENDINGS else None)
    tx.record(goal, "goal_state", goal.id, data)


def move_action(
    tx: Transaction,
    goal: Goal,
    action: Action,
    to: ActionStatus,
    reason: str,
    by: str | None = None,
    **fields: Any,
) -> None:
    """`by` is the person whose word moved it, if anyone's did. `fields` change with the status."""
    was = action.status
    assert to in ACTION_MOVES[was], f"an action cannot go from {was} to {to}"
    if to is ActionStatus.RUNNING:
        tx.update(goal, actions_running=goal.actions_running + 1)
    elif was is ActionStatus.RUNNING:
        tx.update(goal, actions_running=goal.actions_running - 1)
        fields["due_at"] = None
    if to not in ACTION_MOVES:
        tx.update(
            goal,
            actions_open=goal.actions_open - 1,
            actions_completed=goal.actions_completed + (to is ActionStatus.COMPLETED),
        )
        fields["ended_at"] = tx.now
    tx.update(action, status=to, reason=reason, **fields)
    data = {
        "action_id": action.id,
        "name": action.name,
        "from_status": was,
        "to_status": to,
        "reason": reason,
        "by": by,
        "digest": action.digest[:32],
    }
    tx.record(goal, "execution_state", action.id, data)


def end_request(
    tx: Transaction, goal: Goal, request: Request, to: RequestStatus, outcome: Json
) -> None:
    """`outcome` has a `decision`, and `by` if that was a person's."""
    assert to in REQUEST_MOVES[request.status]
    tx.update(
        goal,
        requests_open=goal.requests_open - 1,
        requests_overdue=goal.requests_overdue - request.overdue,
    )
    tx.update(request, status=to, outcome=outcome, ended_at=tx.now, due_at=None, overdue=False)
    data = {
        "request_id": request.id,
        "status": to,
        "decision": outcome["decision"],
        "by": outcome.get("by"),
        "decision_digest": outcome.get("decision_digest"),
    }
    tx.record(goal, "request_ended", request.id, data)


def tell(
    tx: Transaction,
    goal: Goal,
    kind: str,
    audience: Audience,
    urgency: Level,
    request: Request | None = None,
    *,
    every_channel: bool = False,
    data: Json | None = None,
) -> None:
    """Queue a notification about the event that was recorded last."""
    notice = Notice(
        id=f"{tx.last_event:012}-{kind}",
        number=tx.last_event,
        goal_id=goal.id,
        request_id=request.id if request else None,
        kind=kind,
        audience=audience,
        urgency=urgency,
        every_channel=every_channel,
        created_at=tx.now,
        data=data or {},
    )
    tx.insert(notice)
