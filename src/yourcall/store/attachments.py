"""Queries about attached files."""

from yourcall.model.attachments import Attachment
from yourcall.model.goals import Goal
from yourcall.store.reader import Reader


def of_goal(reader: Reader, goal: Goal, limit: int = 1000) -> list[Attachment]:
    """The latest, oldest first."""
    rest = "WHERE goal_id = ? ORDER BY number DESC LIMIT ?"
    return reader.select(Attachment, rest, goal.id, limit)[::-1]


def part_size(reader: Reader, goal: Goal, part_id: str) -> int | None:
    sql = "SELECT size FROM attachment_parts WHERE id = ? AND goal_id = ?"
    return next((size for (size,) in reader.rows(sql, part_id, goal.id)), None)
