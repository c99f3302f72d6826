"""The deadline table: what happens, and when, if nobody answers."""

from collections.abc import Mapping
from typing import Literal

from yourcall.model.clock import DAY, HOUR, MINUTE
from yourcall.model.states import LEVELS, Level, RequestType
from yourcall.model.values import Body, Json, Seconds

Lapse = Literal["remind", "default", "plan_b", "block", "stop", "close"]
RowName = Literal["clarification", "approval", "escalation", "hand_off"]


class Step(Body, frozen=True):
    """`after_seconds` counts from the step before, or from the request."""

    after_seconds: Seconds
    then: Lapse
    alert: Literal["none", "usual", "every_channel"] = "none"


Ladder = tuple[Step, ...]
Table = Mapping[RowName, Mapping[Level, Ladder]]

TABLE: Table = {
    "clarification": {
        "low": (Step(24 * HOUR, "default"),),
        "medium": (Step(4 * HOUR, "remind"), Step(48 * HOUR, "default")),
        "high": (Step(HOUR, "block"),),
        "critical": (Step(15 * MINUTE, "block", "usual"),),
    },
    "approval": {
        "low": (Step(24 * HOUR, "block"),),
        "medium": (Step(4 * HOUR, "block"),),
        "high": (Step(HOUR, "block", "usual"),),
        "critical": (Step(15 * MINUTE, "stop", "every_channel"),),
    },
    "escalation": {
        "low": (Step(24 * HOUR, "plan_b"),),
        "medium": (Step(8 * HOUR, "plan_b"),),
        "high": (Step(2 * HOUR, "block"),),
        "critical": (Step(15 * MINUTE, "block", "every_channel"),),
    },
    "hand_off": dict.fromkeys(LEVELS, (Step(3 * DAY, "close"),)),
}

# No row can hold an outcome that approves.
ALLOWED: Mapping[RowName, tuple[Lapse, ...]] = {
    "clarification": ("default", "block", "stop"),
    "approval": ("block", "stop"),
    "escalation": ("plan_b", "block", "stop"),
    "hand_off": ("close", "block"),
}

ROWS: Mapping[RequestType, RowName] = {
    "clarification": "clarification",
    "approval_request": "approval",
    "risk_boundary": "approval",
    "request_authorization": "approval",
    "review": "approval",
    "missing_information": "escalation",
    "stuck": "escalation",
    "ask_human": "escalation",
    "outcome_unknown": "escalation",
    "budget_exhausted": "escalation",
    "goal_completed": "hand_off",
}
_ONLY_BLOCK = {"outcome_unknown", "budget_exhausted"}


def ladder(
    overrides: Table, type_: RequestType, urgency: Level, packet: Json, timeout: float | None
) -> Ladder:
    """The steps for one request. Its own `timeout` moves the last step, and the others with it."""
    row = ROWS[type_]
    *reminders, last = overrides.get(row, {}).get(urgency) or TABLE[row][urgency]
    lacks_fallback = last.then in ("default", "plan_b") and packet.get(last.then) is None
    if lacks_fallback or type_ in _ONLY_BLOCK:
        last = Step(last.after_seconds, "block", last.alert)
    steps = (*reminders, last)
    if timeout is None:
        return steps
    scale = timeout / sum(step.after_seconds for step in steps)
    # Rounding must not take a step to 0 or past the limit, or its row could not be read back.
    return tuple(
        Step(min(timeout, max(0.001, step.after_seconds * scale)), step.then, step.alert)
        for step in steps
    )
