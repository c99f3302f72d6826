"""Counts of what is open now. Each reads an index of open rows alone."""

from yourcall.store.reader import Reader


def open_goals(reader: Reader) -> list[tuple[str, int, int]]:
    """By status: how many, and how many actions they are running."""
    return reader.rows(
        "SELECT status, count(*), sum(actions_running) FROM goals "
        "WHERE ended_at IS NULL AND number > 0 GROUP BY status"
    )


def pending_requests(reader: Reader) -> list[tuple[str, str, int, int, int]]:
    """By type and urgency: how many, how many are overdue, and when the oldest was asked."""
    return reader.rows(
        "SELECT type, urgency, count(*), count(CASE WHEN overdue THEN 1 END), min(created_at) "
        "FROM requests WHERE ended_at IS NULL AND rank >= 0 GROUP BY type, urgency"
    )
