"""Queries about events."""

from yourcall.model.events import Event
from yourcall.model.goals import Goal
from yourcall.store.reader import Reader

_SELECT = f"SELECT {', '.join(Event.__struct_fields__)} FROM events"


def last_id(reader: Reader) -> int:
    return int(reader.rows("SELECT last_event FROM head")[0][0])


def after(reader: Reader, cursor: int, limit: int) -> list[Event]:
    found = reader.rows(f"{_SELECT} WHERE id > ? ORDER BY id LIMIT ?", cursor, limit)
    return [Event(*values) for values in found]


def latest_of_goal(reader: Reader, goal: Goal, limit: int) -> list[Event]:
    """Newest first."""
    sql = f"{_SELECT} WHERE goal_number = ? ORDER BY id DESC LIMIT ?"
    return [Event(*values) for values in reader.rows(sql, goal.number, limit)]
