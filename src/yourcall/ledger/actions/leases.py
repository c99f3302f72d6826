"""Leases: how the server learns that a running action's process has died, or has come back."""

from typing import Annotated, TypedDict

from msgspec import Meta

from yourcall.ledger import transitions
from yourcall.ledger.actions import gate
from yourcall.ledger.goals import budgets
from yourcall.model.accounts import Caller
from yourcall.model.actions import Action
from yourcall.model.clock import iso, millis
from yourcall.model.commands import command
from yourcall.model.concerns import (
    Lost,
)
from yourcall.model.goals import Goal
from yourcall.model.grants import Grant
from yourcall.model.reasons import ActionReason
from yourcall.model.request_types import (
    OutcomeUnknownDetails,
)
from yourcall.model.requests import Request
from yourcall.model.states import ActionStatus, GoalStatus
from yourcall.model.values import Body, Id, Json, Key
from yourcall.store import actions, jobs
from yourcall.store.transaction import Transaction


class Renewal(Body, frozen=True):
    leases: Annotated[dict[Id, Key], Meta(max_length=10_000)]  # by action id


class Renewed(TypedDict):
    lost: list[str]


@command("renew_leases", "POST /actions/renew", "agent")
def renew_leases(tx: Transaction, caller: Caller, body: Renewal) -> Renewed:
    """Say that these actions are still running. Send it every third of `lease_seconds`."""
    found = [actions.get_authorized(tx, caller, action_id) for action_id in body.leases]
    for goal, action in found:
        reclaim(tx, goal, action, body.leases[action.id])
        budgets.enforce(tx, goal)
    return {
        "lost": [
            each.id for _, each in found if not gate.is_lease_holder(each, body.leases[each.id])
        ]
    }


def reclaim(tx: Transaction, goal: Goal, action: Action, lease: str | None) -> None:
    """Renew the lease. If it had expired and nothing has run since, set the action running
    again.
    """
    if action.ended_at is not None or action.leases[-1:] != [lease]:
        return
    if action.status is ActionStatus.RUNNING:
        tx.update(action, due_at=gate.lease_end(tx))
        return
    gate.withdraw_request(tx, goal, action, ActionReason.CAME_BACK)
    transitions.move_action(
        tx,
        goal,
        action,
        ActionStatus.RUNNING,
        ActionReason.CAME_BACK,
        due_at=gate.lease_end(tx),
        approved_at=None,
    )


def repeat_start(tx: Transaction, goal: Goal, action: Action, lease: str | None) -> None:
    """Handle a repeated start by the lease's holder, which has therefore not begun the body.

    The process may have been suspended. If people have stopped the work meanwhile, undo the start.
    """
    if action.ended_at is not None or action.leases[-1:] != [lease]:
        return
    grant = tx.get(Grant, action.granted["id"]) if action.granted else None
    is_stale = tx.now - (action.started_at or 0) >= millis(tx.settings.approval_lapse_seconds)
    if goal.status is GoalStatus.ACTIVE and not is_stale and not (grant and grant.revoked_at):
        reclaim(tx, goal, action, lease)
    else:
        _take_back_start(tx, goal, action)


def _take_back_start(tx: Transaction, goal: Goal, action: Action) -> None:
    earlier = action.leases[:-1]
    fields: Json = {"leases": earlier, "granted": None}
    if action.reason == ActionReason.STARTED_AS_APPROVED:  # the approval is unspent again
        fields["approved_at"] = tx.get_or_raise(Request, action.request_id).ended_at
    if not earlier and action.attempt == 1:
        concerns = [each for each in action.concerns if not isinstance(each, Lost)]
        fields |= {"exposed": False, "started_at": None, "concerns": concerns}
    gate.withdraw_request(tx, goal, action, ActionReason.NOT_BEGUN)
    if action.status is ActionStatus.PENDING:
        tx.update(action, **fields)
    else:
        transitions.move_action(
            tx, goal, action, ActionStatus.PENDING, ActionReason.NOT_BEGUN, **fields
        )
    if goal.has_ended:
        gate.cancel(tx, goal, action, ActionReason.GOAL_ENDED)


def mark_lost(tx: Transaction, goal: Goal, action: Action) -> None:
    """Give up on a running action. If it may have had a side effect, ask a person."""
    if action.definition.host_runs and not action.definition.irreversible:
        gate.cancel(tx, goal, action, ActionReason.UNREPORTED)
    elif goal.has_ended:
        gate.cancel(
            tx,
            goal,
            action,
            ActionReason.OUTCOME_UNKNOWN if action.exposed else ActionReason.GOAL_ENDED,
        )
        if action.exposed:
            transitions.enqueue_notification(
                tx, goal, "outcome_unknown", "owner", "high", data={"action_id": action.id}
            )
    elif action.exposed:
        tx.update(action, concerns=[lost_concern(action)])
        ruling = gate.evaluate_policy(tx, goal, action, action.arguments)
        gate.ask(tx, goal, action, OutcomeUnknownDetails, ActionReason.OUTCOME_UNKNOWN, ruling, [])
    else:
        transitions.move_action(tx, goal, action, ActionStatus.PENDING, ActionReason.LOST)


def lost_concern(action: Action) -> Lost:
    return Lost(iso(action.started_at))


def expire_due(tx: Transaction, limit: int) -> int:
    expired = actions.due(tx, tx.now, limit)
    for action in expired:
        mark_lost(tx, tx.get_or_raise(Goal, action.goal_id), action)
    return len(expired)


def extend_all(tx: Transaction) -> None:
    """Nobody could renew while the server was away, so every holder gets a full lease to call."""
    for action in actions.due(tx, gate.lease_end(tx), 2**31):
        tx.update(action, due_at=gate.lease_end(tx))
    for worker in jobs.workers_due(tx, gate.lease_end(tx), 2**31):
        tx.update(worker, due_at=gate.lease_end(tx))
