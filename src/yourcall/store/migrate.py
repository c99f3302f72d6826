"""Brings a database to the present format. Each folder in `migrations` is one format version.

A folder's files run in the order of their names:

- `NAME.sql` runs on both databases, `NAME.sqlite.sql` and `NAME.postgres.sql` on one.
- `NAME.py` has a function `migrate(db)`. Stored JSON is read strictly, so a field of it that is
  renamed or dropped needs such a step, which can use `rewrite_json`.

Foreign keys are checked at the end, so on SQLite a table may be rebuilt while others refer to it.
"""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from yourcall.model.errors import Conflict
from yourcall.model.values import encode
from yourcall.store.database import Connection

MIGRATIONS = Path(__file__).with_name("migrations")
FORMAT = max(int(folder.name) for folder in MIGRATIONS.iterdir())
_PAGE = 200


def migrate(db: Connection, up_to: int = FORMAT, fill: Callable[[], None] | None = None) -> None:
    """All or nothing, and one server at a time. `fill` runs last, in the same transaction."""
    with db.migrating():
        if not db.has_table("format"):
            db.script("CREATE TABLE format (version BIGINT NOT NULL)")
            db.rows("INSERT INTO format VALUES (0)")
        versions = range(known_format(db) + 1, up_to + 1)
        for version in versions:
            for file in sorted((MIGRATIONS / str(version)).iterdir()):
                _run_step(db, file)
            db.rows("UPDATE format SET version = ?", [version])
        if fill:
            fill()
        if versions or fill:
            db.check_foreign_keys()


def _run_step(db: Connection, file: Path) -> None:
    if file.suffixes == [".py"]:
        runpy.run_path(str(file))["migrate"](db)
    elif file.suffixes in ([".sql"], [f".{db.dialect}", ".sql"]):
        db.script(file.read_text("utf-8"))


def rewrite_json(db: Connection, table: str, column: str, rewrite: Callable[[Any], Any]) -> None:
    """Replace each value of a JSON column with what `rewrite` makes of it."""
    select = f"SELECT id, {column} FROM {table} WHERE id > ? AND {column} IS NOT NULL ORDER BY id"
    after = ""
    while page := db.rows(f"{select} LIMIT ?", [after, _PAGE]):
        for id_, stored in page:
            rewritten = encode(rewrite(msgspec.json.decode(stored))).decode()
            if rewritten != stored:
                db.rows(f"UPDATE {table} SET {column} = ? WHERE id = ?", [rewritten, id_])
        after = page[-1][0]


def known_format(db: Connection) -> int:
    [(found,)] = db.rows("SELECT version FROM format")
    if found > FORMAT:
        raise Conflict(
            f"The database has format {found}, and this yourcall knows formats up to {FORMAT}. "
            "Upgrade yourcall. The database was not changed."
        )
    return int(found)
