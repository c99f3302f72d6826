"""SQLite: one file, owned by one server."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from yourcall.model.errors import Conflict, Unavailable
from yourcall.store.database import Head, Values, Write

_OUTAGES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_READONLY,
}
_WRITER_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "fullfsync=ON",  # on macOS a plain fsync stops at the drive's cache
    "foreign_keys=ON",
    "cache_size=-32768",
)


class Sqlite:
    remote = False

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._lock = FileLock(f"{self.path}.lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise Conflict(
                f"Another server is already using {self.path}. Stop it, choose another "
                "YOURCALL_HOME, or use PostgreSQL to run several servers."
            ) from None
        self.path.touch(0o600)

    def connect(self, *, writer: bool) -> "SqliteConnection":
        return SqliteConnection(self.path, writer=writer)

    def listen(self, on_commit: Callable[[], None]) -> AbstractContextManager[object]:
        return nullcontext()

    def close(self) -> None:
        self._lock.release()


class SqliteConnection:
    """Only the writer's connection writes or checkpoints: before 3.51.3, doing those two at once
    on different connections can corrupt the file."""

    may_wait = False

    def __init__(self, path: Path, *, writer: bool) -> None:
        self._db = sqlite3.connect(
            path, isolation_level=None, check_same_thread=False, cached_statements=512
        )
        try:
            for pragma in _WRITER_PRAGMAS if writer else ("query_only=ON",):
                self.rows(f"PRAGMA {pragma}")
        except Unavailable:
            self.close()
            raise

    def rows(self, sql: str, params: Values = ()) -> list[Any]:
        try:
            return self._db.execute(sql, params).fetchall()
        except sqlite3.DatabaseError as error:
            raise _translate(error) from None

    def script(self, sql: str) -> None:
        # `executescript` would commit. An INTEGER key is the row's own id, and needs no index.
        for statement in sql.replace("BIGINT PRIMARY KEY", "INTEGER PRIMARY KEY").split(";\n"):
            self.rows(statement)

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    def begin_reading(self) -> None:
        self.rows("BEGIN")

    def begin_migrating(self) -> None:
        self.rows("BEGIN IMMEDIATE")

    def begin_writing(self, known: Head | None = None) -> Head:
        self.rows("BEGIN IMMEDIATE")
        return known or Head(*self.rows("SELECT revision, last_event, chain FROM head")[0])

    def confirm(self) -> None:
        """The file has no other writer."""

    def write(self, writes: Sequence[Write]) -> None:
        try:
            for inserts, table, columns, rows in writes:
                self._db.executemany(_statement(inserts, table, columns), rows)
        except sqlite3.DatabaseError as error:
            raise _translate(error) from None

    def commit(self, writes: Sequence[Write], head: Head) -> None:
        self.write(writes)
        self.rows("UPDATE head SET revision = ?, last_event = ?, chain = ?", head)
        self.rows("COMMIT")

    def rollback(self) -> None:
        if self._db.in_transaction:
            self.rows("ROLLBACK")

    def close(self) -> None:
        self._db.close()


@lru_cache(512)
def _statement(inserts: bool, table: str, columns: tuple[str, ...]) -> str:
    if inserts:
        marks = ", ".join("?" * len(columns))
        return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
    return f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in columns[:-1])} WHERE id = ?"


def _translate(error: sqlite3.DatabaseError) -> Exception:
    if getattr(error, "sqlite_errorcode", 0) & 0xFF in _OUTAGES:
        may_be_full = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
        advice = " The server's disk may be full." if may_be_full else ""
        return Unavailable(f"The SQLite database cannot be used: {error}.{advice}")
    return error
