"""A goal: the job that everything else belongs to."""

from typing import Annotated

from msgspec import Meta

from yourcall.model.rows import AnyText, Row
from yourcall.model.states import GOAL_ENDINGS, GoalStatus
from yourcall.model.values import Body

Priority = Annotated[int, Meta(ge=0, le=100)]


class Budget(Body, frozen=True):
    max_tokens: Annotated[int, Meta(gt=0, le=2**53)] | None = None
    max_hours: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    max_cost_usd: Annotated[float, Meta(gt=0, le=1e9)] | None = None


class Goal(Row, frozen=True, kw_only=True):
    """The counters are kept as things happen, so that no reader has to count."""

    table = "goals"
    depth = 0
    number: int
    status: GoalStatus
    title: str
    created_at: int
    updated_at: int
    key: str | None = None
    agent_id: str | None = None
    agent_name: str | None = None
    submitted_by: str | None = None
    priority: int = 50
    deadline_at: int | None = None
    ended_at: int | None = None
    entries: int = 0
    chain: str = ""  # the hash of its latest event
    actions: int = 0
    actions_open: int = 0
    actions_running: int = 0
    actions_completed: int = 0
    requests: int = 0
    requests_open: int = 0
    requests_overdue: int = 0
    rejections: int = 0
    has_jobs: bool = False
    interrupted: AnyText = None  # the exception that ended its latest entry
    budget: Budget = Budget()
    description: AnyText = None

    @property
    def has_ended(self) -> bool:
        return self.status in GOAL_ENDINGS

    @property
    def shown_status(self) -> str:
        return "blocked" if self.requests_overdue else self.status


class Run(Row, frozen=True, kw_only=True):
    """A run that reached the end of its block. Any other run may reopen the goal."""

    table = "finished_runs"
    goal_id: str


class Rejection(Row, frozen=True, kw_only=True):
    """Something a person refused, which the goal may not ask for again while this row exists."""

    table = "rejections"
    goal_id: str
    request_id: str
