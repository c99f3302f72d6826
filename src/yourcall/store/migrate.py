"""Brings a database to the present format. Each folder in `migrations` is one format version."""

from collections.abc import Callable
from pathlib import Path

from yourcall.model.errors import Conflict
from yourcall.store.database import Connection

_MIGRATIONS = Path(__file__).with_name("migrations")
FORMAT = max(int(folder.name) for folder in _MIGRATIONS.iterdir())


def migrate(db: Connection, up_to: int = FORMAT, fill: Callable[[], None] | None = None) -> None:
    """All or nothing, and one server at a time. `fill` runs last, in the same transaction."""
    db.begin_migrating()
    try:
        if not db.has_table("format"):
            db.script("CREATE TABLE format (version BIGINT NOT NULL)")
            db.rows("INSERT INTO format VALUES (0)")
        for version in range(known_format(db) + 1, up_to + 1):
            for file in sorted((_MIGRATIONS / str(version)).glob("*.sql")):
                db.script(file.read_text("utf-8"))
            db.rows("UPDATE format SET version = ?", [version])
        if fill:
            fill()
        db.rows("COMMIT")
    finally:
        db.rollback()


def known_format(db: Connection) -> int:
    [(found,)] = db.rows("SELECT version FROM format")
    if found > FORMAT:
        raise Conflict(
            f"The database has format {found}, and this yourcall knows formats up to {FORMAT}. "
            "Upgrade yourcall. The database was not changed."
        )
    return int(found)
