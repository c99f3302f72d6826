"""The deadline table: what happens, and when, if nobody answers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from yourcall.model.clock import DAY, HOUR, MINUTE
from yourcall.model.states import LEVELS, Level
from yourcall.model.values import Body, Seconds

if TYPE_CHECKING:
    from yourcall.model.request_types import Details

DeadlineAction = Literal["remind", "default", "plan_b", "block", "stop", "close"]
DeadlineGroup = Literal["clarification", "approval", "escalation", "hand_off"]


class DeadlineStep(Body, frozen=True):
    """`after_seconds` counts from the step before, or from the request."""

    after_seconds: Seconds
    then: DeadlineAction
    alert: Literal["none", "usual", "every_channel"] = "none"


DeadlineSchedule = tuple[DeadlineStep, ...]
Table = Mapping[DeadlineGroup, Mapping[Level, DeadlineSchedule]]

TABLE: Table = {
    "clarification": {
        "low": (DeadlineStep(24 * HOUR, "default"),),
        "medium": (DeadlineStep(4 * HOUR, "remind"), DeadlineStep(48 * HOUR, "default")),
        "high": (DeadlineStep(HOUR, "block"),),
        "critical": (DeadlineStep(15 * MINUTE, "block", "usual"),),
    },
    "approval": {
        "low": (DeadlineStep(24 * HOUR, "block"),),
        "medium": (DeadlineStep(4 * HOUR, "block"),),
        "high": (DeadlineStep(HOUR, "block", "usual"),),
        "critical": (DeadlineStep(15 * MINUTE, "stop", "every_channel"),),
    },
    "escalation": {
        "low": (DeadlineStep(24 * HOUR, "plan_b"),),
        "medium": (DeadlineStep(8 * HOUR, "plan_b"),),
        "high": (DeadlineStep(2 * HOUR, "block"),),
        "critical": (DeadlineStep(15 * MINUTE, "block", "every_channel"),),
    },
    "hand_off": dict.fromkeys(LEVELS, (DeadlineStep(3 * DAY, "close"),)),
}

# No row can hold an outcome that approves.
ALLOWED: Mapping[DeadlineGroup, tuple[DeadlineAction, ...]] = {
    "clarification": ("default", "block", "stop"),
    "approval": ("block", "stop"),
    "escalation": ("plan_b", "block", "stop"),
    "hand_off": ("close", "block"),
}


def schedule_for(
    overrides: Table, details: "Details", urgency: Level, timeout: float | None
) -> DeadlineSchedule:
    """The steps for one request. Its own `timeout` moves the last step, and the others with it."""
    row = details.deadline_group
    *reminders, last = overrides.get(row, {}).get(urgency) or TABLE[row][urgency]
    lacks_fallback = last.then in ("default", "plan_b") and details.fallback is None
    if lacks_fallback or details.only_blocks:
        last = DeadlineStep(last.after_seconds, "block", last.alert)
    steps = (*reminders, last)
    if timeout is None:
        return steps
    scale = timeout / sum(step.after_seconds for step in steps)
    # Rounding must not take a step to 0 or past the limit, or its row could not be read back.
    return tuple(
        DeadlineStep(min(timeout, max(0.001, step.after_seconds * scale)), step.then, step.alert)
        for step in steps
    )
