"""A goal's limits, and what it has used of them."""

from typing import Annotated, NamedTuple

from msgspec import Meta
from msgspec.structs import astuple

from yourcall.model.rows import Row
from yourcall.model.values import Body, Json


class Budget(Body, frozen=True):
    max_tokens: Annotated[int, Meta(gt=0, le=2**53)] | None = None
    max_hours: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    max_cost_usd: Annotated[float, Meta(gt=0, le=1e9)] | None = None

    def changed_by(self, other: "Budget") -> "Budget":
        pairs = zip(astuple(other), astuple(self), strict=True)
        return Budget(*(new or old for new, old in pairs))


class Usage(NamedTuple):
    """In the order of a budget's limits."""

    tokens: int
    hours: float
    cost_usd: float


class Spend(Row, frozen=True, kw_only=True):
    """One charge. The row is what keeps a replay from charging again."""

    table = "spends"
    goal_id: str
    created_at: int
    tokens: int
    cost_usd: float


def percentage_used(budget: Budget | None, usage: Usage) -> float:
    """Of the limit that is nearest to being reached."""
    limits = zip(astuple(budget or Budget()), usage, strict=True)
    return max((round(100 * used / limit, 9) for limit, used in limits if limit), default=0)


def budget_status(budget: Budget | None, usage: Usage) -> Json:
    status: Json = {}
    for name, limit, used in zip(Usage._fields, astuple(budget or Budget()), usage, strict=True):
        status[f"max_{name}"] = limit
        status[f"used_{name}"] = round(used, 6)
        status[f"remaining_{name}"] = limit and round(max(0, limit - used), 6)
    return status | {"percentage_used": round(percentage_used(budget, usage), 1)}
