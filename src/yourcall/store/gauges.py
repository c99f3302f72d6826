"""How the database stands now. Each count reads an index of open rows alone."""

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


def postgres_safeguards_off(reader: Reader) -> list[str]:
    """The settings without which a power cut can lose or corrupt what was committed."""
    names = ("fsync", "full_page_writes")
    return [n for n in names if reader.rows("SELECT current_setting(?)", n)[0][0] == "off"]
