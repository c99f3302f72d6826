"""Marks a database as one that may have lost history. It works on every format."""

from yourcall.store.database import Connection


def mark_as_backup(db: Connection, taken_at: int | None) -> None:
    """The next server to open it will void what may have been spent. None: at its last event."""
    head = db.begin_writing()
    try:
        last = "(SELECT at FROM events ORDER BY id DESC LIMIT 1)"
        sql = f"UPDATE upkeep SET voided_to = NULL, backup_at = coalesce(backup_at, ?, {last}, 0)"
        db.rows(sql, [taken_at])
        db.commit([], head._replace(revision=head.revision + 1))
    finally:
        db.rollback()
