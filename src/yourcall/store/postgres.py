"""PostgreSQL: several servers take turns to write, a batch at a time."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from yourcall.model.errors import Invalid, Unavailable
from yourcall.model.values import encode, new_id
from yourcall.store.database import Head, Values, Write

_CHANNEL = "yourcall"
_MIGRATION_LOCK = 0x796F7572
_CONNECTION_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
    "application_name": "yourcall",
    "client_encoding": "UTF8",
}
# A frozen server must not hold the others up. Every statement of the writer has an index, and a
# plan made while a table was still small must not go on scanning it.
_WRITER_SETUP = """
    SET idle_in_transaction_session_timeout = '10s';
    SET default_transaction_isolation = 'read committed';
    SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET plan_cache_mode = force_generic_plan;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
_OUTAGES = (
    psycopg.OperationalError,
    psycopg.InterfaceError,
    psycopg.errors.IdleInTransactionSessionTimeout,
    psycopg.errors.ReadOnlySqlTransaction,
)


class Postgres:
    remote = True

    def __init__(self, url: str) -> None:
        try:
            self._options: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(url)
        except psycopg.ProgrammingError:  # its message may quote the password
            raise Invalid("`database_url` is not a valid PostgreSQL URL.") from None
        self._server_id = new_id()

    def _open(self) -> psycopg.Connection[Any]:
        return psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **self._options)

    def connect(self, *, writer: bool) -> "PostgresConnection":
        setup = "SET jit = off;" + (_WRITER_SETUP if writer else "")
        return PostgresConnection(self._open, setup, self._server_id)

    @contextmanager
    def listen(self, on_commit: Callable[[], None]) -> Iterator[None]:
        """A notification is only a hint, so a quiet second calls back too."""
        stopped = threading.Event()

        def relay() -> None:
            while not stopped.is_set():
                with suppress(psycopg.Error), self._open() as db:
                    db.execute(f"LISTEN {_CHANNEL}")
                    while not stopped.is_set():
                        on_commit()
                        for hint in db.notifies(timeout=1):
                            if hint.payload != self._server_id and not stopped.is_set():
                                on_commit()
                stopped.wait(0.5)

        threading.Thread(target=relay, name="yourcall-listen", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def close(self) -> None:
        """Holds nothing: its connections are closed by those who opened them."""


class PostgresConnection:
    """Connects again by itself, but only between transactions."""

    def __init__(
        self, open_: Callable[[], psycopg.Connection[Any]], setup: str, server_id: str
    ) -> None:
        self._open, self._setup, self._server_id = open_, setup, server_id
        with _translated():
            self._connect()

    def _connect(self) -> None:
        self._db = self._open()
        self._cursor = self._db.cursor()
        self._cursor.execute(self._setup)

    def _begin(self, sql: str) -> None:
        with _translated():
            try:
                self._cursor.execute(sql, prepare=False)
            except _OUTAGES:
                self._db.close()
                self._connect()
                self._cursor.execute(sql, prepare=False)

    def rows(self, sql: str, params: Values = ()) -> list[Any]:
        with _translated():
            cursor = self._cursor.execute(_numbered(sql), params)
            return cursor.fetchall() if cursor.rownumber is not None else []

    def script(self, sql: str) -> None:
        # Ids compare bytewise, as in SQLite, so that a prefix is a range of the index.
        with _translated():
            self._cursor.execute(re.sub(r"\bTEXT\b", 'TEXT COLLATE "C"', sql))

    def has_table(self, name: str) -> bool:
        return self.rows("SELECT to_regclass(?)", [name])[0][0] is not None

    def begin_reading(self) -> None:
        self._begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def begin_migrating(self) -> None:
        self._begin(f"BEGIN; SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")

    def begin_writing(self) -> Head:
        self._begin("BEGIN; SELECT revision, last_event, chain FROM head FOR UPDATE")
        self._cursor.nextset()
        return Head(*self._cursor.fetchall()[0])

    def write(self, writes: Sequence[Write]) -> None:
        with _translated():
            for inserts, table, columns, rows in writes:
                records = encode([dict(zip(columns, row, strict=True)) for row in rows]).decode()
                self._cursor.execute(_statement(inserts, table, columns), [records], prepare=True)

    def commit(self, writes: Sequence[Write], head: Head) -> None:
        with _translated(), self._db.pipeline():
            self.write(writes)
            self._cursor.execute(
                "UPDATE head SET revision = $1::bigint, last_event = $2::bigint, chain = $3 "
                f"RETURNING pg_notify('{_CHANNEL}', '{self._server_id}')",
                head,
            )
            self._cursor.execute("COMMIT")

    def rollback(self) -> None:
        # Sent as is: psycopg would forget its prepared statements on seeing a ROLLBACK.
        if not self._db.closed and self._db.info.transaction_status != TransactionStatus.IDLE:
            with suppress(*_OUTAGES):
                self._db.pgconn.exec_(b"ROLLBACK")

    def close(self) -> None:
        self._db.close()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except _OUTAGES as error:
        cause = str(error).partition("\n")[0]
        raise Unavailable(f"PostgreSQL cannot be used: {cause}.") from None


@lru_cache(1024)
def _numbered(sql: str) -> str:
    first, *rest = sql.split("?")
    return first + "".join(f"${number}{part}" for number, part in enumerate(rest, 1))


@lru_cache(512)
def _statement(inserts: bool, table: str, columns: tuple[str, ...]) -> str:
    """One statement for any number of rows, which arrive as one JSON array."""
    records = f"json_populate_recordset(NULL::{table}, $1::json)"
    if inserts:
        names = ", ".join(columns)
        return f"INSERT INTO {table} ({names}) SELECT {names} FROM {records}"
    changes = ", ".join(f"{name} = given.{name}" for name in columns[:-1])
    return f"UPDATE {table} SET {changes} FROM {records} given WHERE {table}.id = given.id"
