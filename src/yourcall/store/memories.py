"""Queries about memories. `scope` holds the `agent_id` or `goal_id` that they must have."""

from collections.abc import Mapping, Sequence

from yourcall.model.memories import FACT, INNER_STEPS, Forgotten, Note, fact_id
from yourcall.store import searching
from yourcall.store.reader import Reader
from yourcall.store.transaction import Transaction

Scope = Mapping[str, str]
_OF_GOAL = {"agent_id": "g.agent_id", "goal_id": "g.id"}
_ACTION_TEXT = (
    "a.name || a.definition || a.proposed || coalesce(a.edited, '') || coalesce(a.result, '') "
    "|| coalesce(a.error, '')"
)


def notes(
    reader: Reader, scope: Scope, words: Sequence[str], before: int, limit: int
) -> list[Note]:
    """Newest first."""
    matching, patterns = searching.containing("folded", words)
    where = "number < ?" + "".join(f" AND {column} = ?" for column in scope) + matching
    rest = f"WHERE {where} ORDER BY number DESC LIMIT ?"
    return reader.select(Note, rest, before, *scope.values(), *patterns, limit)


def facts(
    reader: Reader, scope: Scope, words: Sequence[str], before: Sequence[int], limit: int
) -> list[tuple[int, int]]:
    """The numbers of the goal and the action, for finished actions that may have these words.

    The latest goal comes first, and its latest action. `before` is the last pair seen.
    """
    matching, patterns = searching.perhaps_containing(_ACTION_TEXT, words)
    scoped = "".join(f" AND {_OF_GOAL[column]} = ?" for column in scope)
    sql = (
        "SELECT g.number, a.number FROM goals g CROSS JOIN actions a "
        "WHERE a.goal_id = g.id AND g.number <= ? "
        f"AND a.number < CASE WHEN g.number = ? THEN CAST(? AS BIGINT) ELSE {2**62} END "
        f"AND a.ended_at IS NOT NULL AND a.reason != 'superseded' AND a.name NOT IN {INNER_STEPS} "
        f"AND NOT EXISTS (SELECT 1 FROM forgotten f WHERE f.id = '{FACT}' || a.number)"
        f"{scoped}{matching} ORDER BY g.number DESC, a.number DESC LIMIT ?"
    )
    params = before[0], *before, *scope.values(), *patterns, limit
    return [(goal, action) for goal, action in reader.rows(sql, *params)]


def notes_with(reader: Reader, ids: Sequence[str]) -> list[Note]:
    return [*reader.by_ids(Note, ids).values()]


def unforgotten(reader: Reader, numbers: Sequence[int]) -> list[int]:
    """Those of these actions' numbers whose facts nobody has deleted."""
    gone = reader.by_ids(Forgotten, [*map(fact_id, numbers)])
    return [number for number in numbers if fact_id(number) not in gone]


def goal_of_fact(reader: Reader, number: int) -> str | None:
    sql = "SELECT goal_id FROM actions WHERE number = ? AND ended_at IS NOT NULL"
    return next((goal_id for (goal_id,) in reader.rows(sql, number)), None)


def delete_note(tx: Transaction, note: Note) -> None:
    tx.delete(Note, "id = ?", note.id)
