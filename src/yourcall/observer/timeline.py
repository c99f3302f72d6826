"""A goal's actions in order, their status changes, and the table of possible changes."""

from collections.abc import Sequence
from typing import Literal, TypedDict

import msgspec

from yourcall.model.accounts import Caller
from yourcall.model.actions import Action
from yourcall.model.clock import iso
from yourcall.model.commands import Nothing, command
from yourcall.model.event_types import (
    ExecutionState,
)
from yourcall.model.events import Event
from yourcall.model.goals import Goal
from yourcall.model.reasons import ActionReason
from yourcall.model.states import ACTION_MOVES, ActionStatus
from yourcall.model.values import Id, PageSize
from yourcall.observer.consequences import LABELS, Consequence, InLanguage, OfAction, consequences
from yourcall.observer.paging import read_cursor, write_cursor
from yourcall.store import actions, events, goals, history
from yourcall.store.reader import Reader

_BY_THE_AGENT = {
    ActionReason.REPORTED,
    ActionReason.REPORTED_LATE,
    ActionReason.CAME_BACK,
    ActionReason.STARTED,
    ActionReason.STARTED_AS_APPROVED,
}


class GoalPageQuery(InLanguage, frozen=True):
    """The latest come first, and `cursor` leads to earlier ones. Each page is oldest first."""

    goal_id: Id
    limit: PageSize = 50
    cursor: Id | None = None

    @property
    def before(self) -> int:
        return read_cursor(self.cursor, 1)[0] if self.cursor else 2**62


class Transition(TypedDict):
    event_id: int
    action_id: str
    timestamp: str
    from_status: ActionStatus
    to_status: ActionStatus
    reason: str
    actor_category: Literal["person", "agent", "system"]
    actor: str | None


class Transitions(TypedDict):
    transitions: list[Transition]


class Consequences(TypedDict):
    goal_id: str
    actions: list[Consequence]
    next_cursor: str | None


class Timeline(Consequences, Transitions):
    total_actions: int
    has_irreversible_completed: bool


class State(TypedDict):
    status: ActionStatus
    label: str
    is_terminal: bool


class Move(TypedDict):
    from_status: ActionStatus
    to_status: ActionStatus


class Topology(TypedDict):
    nodes: list[State]
    edges: list[Move]
    initial_status: ActionStatus
    terminal_statuses: list[ActionStatus]


def _transitions(reader: Reader, goal: Goal, of: Sequence[Action]) -> list[Transition]:
    records: list[Transition] = []
    unended = {action.id for action in of}
    after = min((action.number for action in of), default=0)
    while unended and (found := events.moves_of(reader, goal, sorted(unended), after)):
        records += (moves := [*map(_transition, found)])
        if len(found) < len(unended):
            break
        unended -= {move["action_id"] for move in moves if move["to_status"] not in ACTION_MOVES}
        after = found[-1].id
    return records


def _transition(event: Event) -> Transition:
    data = msgspec.json.decode(event.data, type=ExecutionState)
    is_agents = data.reason in _BY_THE_AGENT
    return {
        "event_id": event.id,
        "action_id": event.subject,
        "timestamp": iso(event.at),
        "from_status": data.from_status,
        "to_status": data.to_status,
        "reason": data.reason,
        "actor_category": "person" if data.by else "agent" if is_agents else "system",
        "actor": data.by,
    }


def _page(reader: Reader, goal: Goal, body: GoalPageQuery) -> tuple[list[Action], Consequences]:
    found, more = history.actions_before(reader, goal, body.before, body.limit)
    return found, {
        "goal_id": goal.id,
        "actions": consequences(reader, found[::-1], body.lang),
        "next_cursor": write_cursor(found[-1].number) if more else None,
    }


@command("consequence_views", "GET /goals/{goal_id}/consequences", "anyone", on="reader")
def consequence_views(reader: Reader, caller: Caller, body: GoalPageQuery) -> Consequences:
    """Say what has come of a goal's latest actions."""
    return _page(reader, goals.get_authorized(reader, caller, body.goal_id), body)[1]


@command("goal_timeline", "GET /goals/{goal_id}/timeline", "anyone", on="reader")
def goal_timeline(reader: Reader, caller: Caller, body: GoalPageQuery) -> Timeline:
    """List a goal's latest actions, with every change of their statuses."""
    goal = goals.get_authorized(reader, caller, body.goal_id)
    found, page = _page(reader, goal, body)
    return {
        **page,
        "transitions": _transitions(reader, goal, found),
        "total_actions": goal.actions,
        "has_irreversible_completed": history.has_completed_irreversible(reader, goal),
    }


@command("transition_records", "GET /actions/{action_id}/transitions", "anyone", on="reader")
def transition_records(reader: Reader, caller: Caller, body: OfAction) -> Transitions:
    """List every change of an action's status, and who caused it."""
    goal, action = actions.get_authorized(reader, caller, body.action_id)
    return {"transitions": _transitions(reader, goal, [action])}


@command("topology", "GET /topology", "anyone", on="reader")
def topology(reader: Reader, caller: Caller, body: Nothing) -> Topology:
    """List the statuses of an action, and which may follow which."""
    return {
        "nodes": [
            {"status": status, "label": label, "is_terminal": status not in ACTION_MOVES}
            for status, label in LABELS.items()
        ],
        "edges": [
            {"from_status": status, "to_status": to}
            for status, allowed in ACTION_MOVES.items()
            for to in sorted(allowed)
        ],
        "initial_status": ActionStatus.PENDING,
        "terminal_statuses": [status for status in ActionStatus if status not in ACTION_MOVES],
    }
