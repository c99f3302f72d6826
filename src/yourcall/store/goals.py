"""Queries about goals."""

from yourcall.model.accounts import Caller
from yourcall.model.errors import NotFound
from yourcall.model.goals import Goal, Rejection
from yourcall.store.reader import Reader
from yourcall.store.transaction import Transaction


def get_authorized(reader: Reader, caller: Caller, goal_id: str) -> Goal:
    """The goal, if the caller may see it. An agent given the id of an unclaimed goal may."""
    goal = reader.by_prefix(Goal, goal_id) if caller.is_person else reader.get(Goal, goal_id)
    if goal is None or not (goal.agent_id is None or caller.may_see(goal.agent_id)):
        raise NotFound(f"There is no goal {goal_id!r}.", why="no_goal")
    return goal


def newest(reader: Reader, caller: Caller, before: int, limit: int, *, ended: bool) -> list[Goal]:
    """Open goals, and with `ended` the others too."""
    where = "number < ?" if ended else "number < ? AND ended_at IS NULL"
    if caller.is_person:
        return reader.select(Goal, f"WHERE {where} ORDER BY number DESC LIMIT ?", before, limit)
    rest = f"WHERE {where} AND agent_id = ? ORDER BY number DESC LIMIT ?"
    return reader.select(Goal, rest, before, caller.id, limit)


def due(reader: Reader, by: int, limit: int) -> list[Goal]:
    return reader.select(Goal, "WHERE due_at <= ? ORDER BY due_at LIMIT ?", by, limit)


def lately_completed(reader: Reader) -> list[tuple[int, int]]:
    """The work items and the milliseconds of those recent goals that were planned or submitted."""
    return reader.rows(
        "SELECT items_done, ended_at - created_at FROM (SELECT items_done, ended_at, created_at, "
        "status, submitted_by FROM goals ORDER BY number DESC LIMIT 500) recent "
        "WHERE status = 'completed' AND (items_done > 0 OR submitted_by IS NOT NULL)"
    )


def delete_rejections(tx: Transaction, request_id: str) -> int:
    return tx.delete(Rejection, "request_id = ?", request_id)


def open_with_work(reader: Reader, agent_id: str) -> list[Goal]:
    """The agent's goals that have an open action or request."""
    has_work = "(requests_open > 0 OR actions_open > 0)"
    return reader.select(Goal, f"WHERE agent_id = ? AND ended_at IS NULL AND {has_work}", agent_id)
