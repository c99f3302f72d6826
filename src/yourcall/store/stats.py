"""Queries that sum up a period, by the day on which each goal or request began."""

from typing import Any

from yourcall.model.clock import DAY, millis
from yourcall.store.reader import Reader

_DAY = f"created_at / {millis(DAY)}"
_UNPLANNED = "items = 0 AND status = 'completed'"


def goals_by_day(reader: Reader, since: int) -> list[Any]:
    """Day, goals, completed, escalations, items done, and those done with an escalation.

    A completed goal that had no plan counts as one item.
    """
    return reader.rows(
        f"SELECT {_DAY}, count(*), count(*) FILTER (WHERE status = 'completed'), sum(escalations), "
        f"sum(items_done) + count(*) FILTER (WHERE {_UNPLANNED}), "
        f"sum(items_escalated) + count(*) FILTER (WHERE {_UNPLANNED} AND escalations > 0) "
        "FROM goals WHERE created_at >= ? GROUP BY 1",
        since,
    )


def requests_by_day(reader: Reader, since: int) -> list[Any]:
    """Day, type, requests, those answered, and those whose deadline passed."""
    return reader.rows(
        f"SELECT {_DAY}, type, count(*), count(*) FILTER (WHERE status = 'answered'), "
        "count(*) FILTER (WHERE missed) FROM requests WHERE created_at >= ? GROUP BY 1, 2",
        since,
    )


def answer_times(reader: Reader, since: int) -> list[int]:
    """In milliseconds, shortest first."""
    sql = "SELECT ended_at - created_at FROM requests WHERE status = 'answered' AND created_at >= ?"
    return sorted(took for (took,) in reader.rows(sql, since))
