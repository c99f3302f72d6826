"""Opening, leaving and controlling goals."""

from datetime import datetime
from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from yourcall.ledger import asking, gate, journal
from yourcall.model.accounts import Caller
from yourcall.model.clock import millis
from yourcall.model.commands import command
from yourcall.model.errors import Conflict, Forbidden, GoalFinished, Invalid
from yourcall.model.goals import Budget, Goal, Priority, Run
from yourcall.model.requests import Decision
from yourcall.model.states import ActionStatus, GoalStatus
from yourcall.model.values import Body, Id, Key, Text, Title, derived_id, new_id
from yourcall.store import actions, goals, requests
from yourcall.store.transaction import Transaction

_MOST_DECISIONS = 1000


class NewGoal(Body, frozen=True):
    title: Title
    description: Text | None = None
    priority: Priority = 50
    budget: Budget = Budget()
    deadline: Annotated[datetime, Meta(tz=True)] | None = None
    key: Key | None = None
    run: Key | None = None
    idempotency_key: Key | None = None


class Opened(TypedDict):
    goal_id: str
    status: GoalStatus
    entry: int
    decisions: list[Decision]


class OfGoal(Body, frozen=True):
    goal_id: Id


class Leave(OfGoal, frozen=True):
    how: Literal["done", "rejected", "interrupted"] = "done"
    error: Text | None = None
    run: Key | None = None


class Control(OfGoal, frozen=True):
    action: Literal["pause", "resume", "cancel"]


class Standing(TypedDict):
    goal_id: str
    status: str


@command("POST /goals", "anyone", status=201)
def open_goal(tx: Transaction, caller: Caller, body: NewGoal) -> Opened:
    """A person submits a goal. An agent opens one, or enters again the one with the same `key`."""
    if not body.title.strip():
        raise Invalid("`title` cannot be blank.")
    if caller.is_person and body.budget == Budget():
        raise Invalid("`budget` needs at least one of max_tokens, max_hours and max_cost_usd.")
    repeatable = body.key or body.idempotency_key
    goal_id = derived_id(caller.id, bool(body.key), repeatable) if repeatable else new_id()
    goal = tx.get(Goal, goal_id) if repeatable else None
    if goal is None:
        goal = _create(tx, caller, goal_id, body)
    elif not body.key and goal.title != body.title:
        raise Conflict("This Idempotency-Key was already used for a different goal.")
    elif body.key and not caller.is_person:
        _enter(tx, goal, body.run)
    decided = requests.decided_in(tx, goal, _MOST_DECISIONS)
    return {
        "goal_id": goal.id,
        "status": goal.status,
        "entry": goal.entries,
        "decisions": [decision for request in decided for decision in request.decisions],
    }


def _create(tx: Transaction, caller: Caller, goal_id: str, body: NewGoal) -> Goal:
    agent = None if caller.is_person else caller
    goal = Goal(
        id=goal_id,
        number=tx.next_number,
        status=GoalStatus.ACTIVE if agent else GoalStatus.QUEUED,
        title=body.title,
        description=body.description,
        priority=body.priority,
        budget=body.budget,
        deadline_at=millis(body.deadline.timestamp()) if body.deadline else None,
        key=body.key,
        agent_id=agent.id if agent else None,
        agent_name=agent.name if agent else None,
        submitted_by=None if agent else caller.id,
        entries=1 if agent else 0,
        created_at=tx.now,
        updated_at=tx.now,
    )
    tx.insert(goal)
    tx.record(goal, "goal_created", goal.id, {"title": goal.title, "by": caller.name})
    return goal


def _enter(tx: Transaction, goal: Goal, run: str | None) -> None:
    is_new_run = run is not None and tx.get(Run, _run_id(goal, run), within=goal) is None
    if goal.status is GoalStatus.COMPLETED and is_new_run:
        journal.move_goal(tx, goal, GoalStatus.ACTIVE, "new_run")
    require_open(goal)
    tx.update(goal, entries=goal.entries + 1, interrupted=None)
    tx.record(goal, "goal_entered", goal.id, {"entry": goal.entries})


def _run_id(goal: Goal, run: str) -> str:
    return goal.id + derived_id(run)


def own(tx: Transaction, caller: Caller, goal_id: str) -> Goal:
    """The goal that the caller works in. The first agent to work in a submitted goal takes it."""
    goal = goals.visible(tx, caller, goal_id)
    if goal.agent_id is None and not caller.is_person:
        require_open(goal)
        tx.update(goal, agent_id=caller.id, agent_name=caller.name, entries=1)
        tx.record(goal, "goal_claimed", goal.id, {"agent": caller.name})
        if goal.status is GoalStatus.QUEUED:
            journal.move_goal(tx, goal, GoalStatus.ACTIVE, "claimed")
    return goal


def require_open(goal: Goal) -> None:
    if goal.has_ended:
        raise GoalFinished(
            f"The goal {goal.title!r} is already {goal.status}. New work needs a new `key`"
            + (" or a new `run`." if goal.status is GoalStatus.COMPLETED else "."),
            goal_id=goal.id,
            goal_status=goal.status,
            why="goal_ended",
        )


@command("POST /goals/{goal_id}/leave", "agent")
def leave_goal(tx: Transaction, caller: Caller, body: Leave) -> Standing:
    """End an entry. `done` completes the goal, unless a request or another's work is open."""
    goal = own(tx, caller, body.goal_id)
    if body.how == "done" and body.run and not tx.get(Run, _run_id(goal, body.run), within=goal):
        tx.insert(Run(id=_run_id(goal, body.run), goal_id=goal.id))
    if goal.has_ended:
        return _standing(goal)
    if body.how == "rejected":
        end(tx, goal, GoalStatus.CANCELLED, "rejected")
    elif body.how == "interrupted":
        tx.update(goal, interrupted=body.error or "")
        tx.record(goal, "goal_interrupted", goal.id, {})
    elif not _has_open_work(tx, goal, body.run):
        end(tx, goal, GoalStatus.COMPLETED, "done")
    return _standing(goal)


def _has_open_work(tx: Transaction, goal: Goal, run: str | None) -> bool:
    if goal.requests_open or goal.actions_running:
        return True
    return any(action.run != run for action in actions.open_in(tx, goal))


@command("POST /goals/{goal_id}/control", "anyone")
def control_goal(tx: Transaction, caller: Caller, body: Control) -> Standing:
    """Pause, resume or cancel a goal. An agent may pause or cancel its own, but not resume it."""
    goal = own(tx, caller, body.goal_id)
    if body.action == "cancel" and goal.status is GoalStatus.CANCELLED:
        return _standing(goal)
    require_open(goal)
    if body.action == "cancel":
        end(tx, goal, GoalStatus.CANCELLED, "cancelled", caller.name)
    elif body.action == "pause":
        pause(tx, goal, caller.name)
    elif not caller.is_person:
        raise Forbidden("Only a person may resume a goal.")
    elif goal.status is GoalStatus.PAUSED:
        to = GoalStatus.ACTIVE if goal.agent_id else GoalStatus.QUEUED
        journal.move_goal(tx, goal, to, "resumed", caller.name)
    return _standing(goal)


def pause(tx: Transaction, goal: Goal, by: str) -> None:
    if goal.status is GoalStatus.IN_REVIEW:
        raise Conflict("The goal is in review, so there is nothing to pause.", why="in_review")
    if goal.status is not GoalStatus.PAUSED:
        journal.move_goal(tx, goal, GoalStatus.PAUSED, "paused", by)


def end(tx: Transaction, goal: Goal, to: GoalStatus, reason: str, by: str | None = None) -> None:
    """Withdraw whatever is open. An action that is running goes on, and its outcome is recorded."""
    for action in actions.open_in(tx, goal):
        if action.status is not ActionStatus.RUNNING:
            gate.cancel(tx, goal, action, "goal_ended", by)
    for request in requests.open_in(tx, goal):
        asking.withdraw(tx, goal, request, "goal_ended")
    journal.move_goal(tx, goal, to, reason, by)


def _standing(goal: Goal) -> Standing:
    return {"goal_id": goal.id, "status": goal.shown_status}
