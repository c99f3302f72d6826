"""How far a goal has come, from its stored counters and a few of its latest rows."""

from typing import TypedDict

import msgspec

from yourcall.model.accounts import Caller
from yourcall.model.clock import iso
from yourcall.model.commands import command
from yourcall.model.goals import Goal
from yourcall.model.requests import request_url
from yourcall.model.values import Body, Id, Json, PageSize
from yourcall.observer.paging import read_cursor, write_cursor
from yourcall.store import events, goals, requests
from yourcall.store.reader import Reader

_RECENT = 10


class GoalView(TypedDict):
    id: str
    title: str
    status: str
    interrupted: bool
    agent: str | None
    priority: int
    actions: int
    actions_completed: int
    actions_running: int
    open_requests: int
    created_at: str
    updated_at: str
    ended_at: str | None


class Progress(TypedDict):
    goal: GoalView
    recent_activity: list[Json]
    blocking_issues: list[Json]


class GoalPage(TypedDict):
    goals: list[GoalView]
    next_cursor: str | None


class ProgressQuery(Body, frozen=True):
    goal_id: Id


class GoalFilter(Body, frozen=True):
    include_ended: bool = False
    limit: PageSize = 50
    cursor: Id | None = None


def goal_view(goal: Goal) -> GoalView:
    return {
        "id": goal.id,
        "title": goal.title,
        "status": goal.shown_status,
        "interrupted": goal.interrupted is not None and not goal.has_ended,
        "agent": goal.agent_name,
        "priority": goal.priority,
        "actions": goal.actions,
        "actions_completed": goal.actions_completed,
        "actions_running": goal.actions_running,
        "open_requests": goal.requests_open,
        "created_at": iso(goal.created_at),
        "updated_at": iso(goal.updated_at),
        "ended_at": iso(goal.ended_at),
    }


@command("GET /goals/{goal_id}/status", "anyone", on="reader")
def goal_status(reader: Reader, caller: Caller, body: ProgressQuery) -> Progress:
    """Say how far a goal has come, and what it is waiting for."""
    goal = goals.visible(reader, caller, body.goal_id)
    return {
        "goal": goal_view(goal),
        "recent_activity": [
            {
                "timestamp": iso(event.at),
                "event": event.name,
                "data": msgspec.json.decode(event.data),
            }
            for event in events.latest_of_goal(reader, goal, _RECENT)
        ],
        "blocking_issues": [
            {
                "type": request.type,
                "request_id": request.id,
                "headline": request.headline,
                "action": request.packet.get("action"),
                "overdue": request.overdue,
                "url": request_url(reader.settings.public_url, request.id),
            }
            for request in requests.open_in(reader, goal, _RECENT)
        ],
    }


@command("GET /goals", "anyone", on="reader")
def list_goals(reader: Reader, caller: Caller, body: GoalFilter) -> GoalPage:
    """List the open goals, newest first."""
    [before] = read_cursor(body.cursor, 1) if body.cursor else [2**62]
    found = goals.newest(reader, caller, before, body.limit + 1, ended=body.include_ended)
    page = found[: body.limit]
    return {
        "goals": [goal_view(goal) for goal in page],
        "next_cursor": write_cursor(page[-1].number) if len(found) > len(page) else None,
    }
