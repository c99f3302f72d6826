"""Queries for restoring a backup and for removing old goals."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from yourcall import model
from yourcall.model.accounts import Token
from yourcall.model.actions import Action
from yourcall.model.goals import Goal, Run
from yourcall.model.grants import Grant
from yourcall.model.requests import Request
from yourcall.model.rows import Row
from yourcall.model.states import APPROVALS
from yourcall.model.upkeep import UPKEEP, Upkeep
from yourcall.store.reader import Reader, marks
from yourcall.store.transaction import Transaction


def upkeep(reader: Reader) -> Upkeep:
    return reader.need(Upkeep, UPKEEP)


def unstarted_actions(reader: Reader, after: int, limit: int) -> list[Action]:
    rest = "WHERE number > ? AND status IN ('pending', 'waiting') ORDER BY number LIMIT ?"
    return reader.select(Action, rest, after, limit)


def uncollected_approvals(reader: Reader) -> list[tuple[str, str]]:
    """The id and goal of each answered approval, in an open goal, that gates no action."""
    return reader.rows(
        "SELECT r.id, r.goal_id FROM goals g JOIN requests r ON r.goal_id = g.id "
        "WHERE g.ended_at IS NULL AND r.status = 'answered' AND r.action_id IS NULL "
        f"AND r.type IN {APPROVALS} "
        "AND NOT EXISTS (SELECT 1 FROM collections c WHERE c.id = r.id)"
    )


def open_approvals(reader: Reader) -> list[Request]:
    """The pending requests for an approval that gates no action."""
    kinds = f"type IN {APPROVALS}"
    return reader.select(Request, f"WHERE ended_at IS NULL AND action_id IS NULL AND {kinds}")


def unrevoked_grants(reader: Reader) -> list[Grant]:
    rest = "WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > ?) ORDER BY number"
    return reader.select(Grant, rest, reader.now)


def delete_sessions_and_links(tx: Transaction) -> None:
    tx.delete(Token, "kind != 'api'")


def run_began_before(reader: Reader, goal: Goal, run: str, moment: int) -> bool:
    sql = "SELECT 1 FROM {} WHERE goal_id = ? AND run = ? AND created_at < ? LIMIT 1"
    return any(reader.rows(sql.format(t), goal.id, run, moment) for t in ("actions", "requests"))


def ended_before(reader: Reader, moment: int, after: int, limit: int) -> list[tuple[int, str]]:
    """The numbers and ids of goals that have been quiet since, oldest first."""
    return reader.rows(
        "SELECT number, id FROM goals WHERE number > ? AND ended_at < ? AND updated_at < ? "
        "ORDER BY number LIMIT ?",
        *(after, moment, moment, limit),
    )


def finished_runs(reader: Reader, goal: Goal) -> list[Run]:
    return reader.select(Run, "WHERE goal_id = ?", goal.id)


@cache
def tables_of_goals() -> list[type[Row]]:
    """Every table with a `goal_id`, each before those that it refers to."""
    for module in iter_modules(model.__path__):
        import_module(f"{model.__name__}.{module.name}")
    owned = (table for table in _descendants(Row) if "goal_id" in table.__struct_fields__)
    return sorted(owned, key=lambda table: -table.depth)


def _descendants(parent: type[Row]) -> Iterator[type[Row]]:
    for child in parent.__subclasses__():
        yield child
        yield from _descendants(child)


def delete_goals(tx: Transaction, goals: Sequence[Goal]) -> dict[str, int]:
    """Delete the goals with all that is theirs. Returns how many events each had, by its id."""
    among = f"IN ({marks(goals)})"
    ids, numbers = [goal.id for goal in goals], [goal.number for goal in goals]
    sql = f"SELECT goal_number, count(*) FROM events WHERE goal_number {among} GROUP BY 1"
    counts = dict(tx.rows(sql, *numbers))
    tx.rows(f"DELETE FROM events WHERE goal_number {among}", *numbers)
    for table in tables_of_goals():
        tx.delete(table, f"goal_id {among}", *ids)
    tx.delete(Goal, f"id {among}", *ids)
    return {goal.id: counts.get(goal.number, 0) for goal in goals}
