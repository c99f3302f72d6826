"""A work item: one part of a goal's plan."""

from typing import Literal

from yourcall.model.goals import Goal
from yourcall.model.rows import AnyText, Row
from yourcall.model.states import GoalStatus
from yourcall.model.values import derived_id

ItemStatus = Literal["pending", "in_progress", "done", "failed"]


class WorkItem(Row, frozen=True, kw_only=True):
    table = "work_items"
    goal_id: str
    name: str  # the id that the agent gave it
    position: int
    title: str
    status: ItemStatus = "pending"
    requests_open: int = 0
    escalated: bool = False
    started_at: int | None = None
    ended_at: int | None = None
    depends_on: tuple[str, ...] = ()
    description: AnyText = None

    @property
    def shown_status(self) -> str:
        return "blocked" if self.requests_open and self.status != "done" else self.status


def item_row_id(goal: Goal, name: str) -> str:
    return goal.id + derived_id(name)


def percentage_done(goal: Goal) -> int:
    if goal.items:
        return 100 * goal.items_done // goal.items
    return 100 if goal.status is GoalStatus.COMPLETED else 0
