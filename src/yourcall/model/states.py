"""The states of goals, actions and requests, and which may follow which."""

from enum import StrEnum
from typing import Literal, get_args


class ActionStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    WAITING = "waiting"
    COMPLETED = "completed"
    FAILED = "failed"
    REJECTED = "rejected"
    CANCELLED = "cancelled"


class RequestStatus(StrEnum):
    PENDING = "pending"
    ANSWERED = "answered"
    DEFAULTED = "defaulted"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


class GoalStatus(StrEnum):
    QUEUED = "queued"
    ACTIVE = "active"
    PAUSED = "paused"
    IN_REVIEW = "in_review"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


_A = ActionStatus
_R = RequestStatus
_G = GoalStatus

# A state that has no row is final.
ACTION_MOVES = {
    _A.PENDING: {_A.RUNNING, _A.WAITING, _A.REJECTED, _A.CANCELLED},
    _A.WAITING: {_A.PENDING, _A.RUNNING, _A.COMPLETED, _A.REJECTED, _A.CANCELLED},
    _A.RUNNING: {_A.COMPLETED, _A.FAILED, _A.WAITING, _A.PENDING, _A.CANCELLED},
}
REQUEST_MOVES = {_R.PENDING: {_R.ANSWERED, _R.DEFAULTED, _R.EXPIRED, _R.CANCELLED}}
GOAL_MOVES = {
    _G.QUEUED: {_G.ACTIVE, _G.PAUSED, _G.FAILED, _G.CANCELLED},
    _G.ACTIVE: {_G.PAUSED, _G.IN_REVIEW, _G.COMPLETED, _G.FAILED, _G.CANCELLED},
    _G.PAUSED: {_G.QUEUED, _G.ACTIVE, _G.IN_REVIEW, _G.COMPLETED, _G.FAILED, _G.CANCELLED},
    _G.IN_REVIEW: {_G.ACTIVE, _G.COMPLETED, _G.CANCELLED},
    _G.COMPLETED: {_G.ACTIVE},  # a new run reopens it
}
GOAL_ENDINGS = {_G.COMPLETED, _G.FAILED, _G.CANCELLED}

# Risk and urgency share one scale.
Level = Literal["low", "medium", "high", "critical"]
LEVELS: tuple[Level, ...] = get_args(Level)


def highest(level: Level, *others: Level | None) -> Level:
    """The highest of the levels that are given."""
    for other in others:
        if other is not None and LEVELS.index(other) > LEVELS.index(level):
            level = other
    return level
