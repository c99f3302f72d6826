"""The deadline table: what happens, and when, if nobody answers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from yourcall.model.clock import DAY, HOUR, MINUTE
from yourcall.model.states import LEVELS, Level
from yourcall.model.values import Body, Seconds

if TYPE_CHECKING:
    from yourcall.model.request_types import Details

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


def ladder(overrides: Table, details: "Details", urgency: Level, timeout: float | None) -> Ladder:
    """The steps for one request. Its own `timeout` moves the last step, and the others with it."""
    row = details.deadline_row
    *reminders, last = overrides.get(row, {}).get(urgency) or TABLE[row][urgency]
    lacks_fallback = last.then in ("default", "plan_b") and details.fallback is None
    if lacks_fallback or details.only_blocks:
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
