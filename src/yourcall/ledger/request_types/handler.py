"""The rules of one type of request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from yourcall.model.accounts import fold
from yourcall.model.errors import Invalid
from yourcall.model.goals import Goal
from yourcall.model.request_types import (
    Details,
)
from yourcall.model.requests import Answer, Request
from yourcall.model.states import Level, RequestStatus
from yourcall.model.values import Json
from yourcall.store.transaction import Transaction

_MAX_CRITERIA = 100


@dataclass
class ParsedAnswer:
    """What an answer means. `fields` go into the `Decision`."""

    decision: str
    fields: Json = field(default_factory=dict)
    ends: bool = True


@dataclass
class ParsedRequest:
    """What an agent's payload means."""

    details: Details
    headline: str | None
    urgency: Level = "medium"
    risk: Level | None = None
    fingerprints: Sequence[str] = ()  # a rejection is stored under the first, and found by any
    roles: tuple[str, ...] = ()  # that policy requires


def _do_nothing(tx: Transaction, goal: Goal, request: Request) -> None:
    """The agent reads the outcome, and that is all."""


@dataclass
class RequestTypeHandler:
    # Checks an answer, and raises `Invalid` if it does not fit.
    parse_answer: Callable[[Transaction, Goal, Request, Answer], ParsedAnswer]
    # Checks a payload of this type. None if only the server opens such requests.
    parse_request: Callable[[Transaction, Goal, Any], ParsedRequest] | None = None
    # Called once the request has ended by an answer or by its deadline.
    on_ended: Callable[[Transaction, Goal, Request], None] = _do_nothing
    # Called once a request that an agent filed is open.
    on_opened: Callable[[Transaction, Goal, Request], None] = _do_nothing


def add_to_criteria(tx: Transaction, goal: Goal, request: Request) -> None:
    """Count the request's answer among the goal's criteria of success."""
    if request.status is not RequestStatus.EXPIRED:
        tx.update(goal, criteria_ids=[*(goal.criteria_ids or ()), request.id][-_MAX_CRITERIA:])


def parse_choice(answer: Answer, choices: Sequence[str]) -> str:
    """The decision, whatever its letter case, and whether it came as `decision` or `answer`."""
    given = answer.decision or answer.answer
    if isinstance(given, str) and (chosen := fold(given).replace(" ", "_")) in choices:
        return chosen
    raise Invalid(
        f"`decision` must be one of {', '.join(choices)}, not {given!r}.",
        why="no_such_choice",
    )
