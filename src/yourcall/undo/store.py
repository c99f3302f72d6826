"""One project's undo store: a SQLite file that a single process holds at a time.

`files` is the project as it was last scanned, and `chunks` has the contents. So an undo point costs
only what has changed. Whatever a scan finds different goes into `changes`, for each open step.
"""

import os

from yourcall.undo import limits
from yourcall.undo.entries import Entry, unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterator
else:
    import _sqlite3 as sqlite3  # without its adapters for dates, which take a hook 4 ms to load

Error = sqlite3.Error
CHUNK_SIZE = 2**20
_DIGEST_SIZE = 32
_FORMAT = 2
_SCHEMA = """
CREATE TABLE project (root BLOB NOT NULL, pruned_at REAL NOT NULL, pruned_to INTEGER NOT NULL);
CREATE TABLE files (
    folder BLOB, name BLOB, stamp INTEGER NOT NULL, problem TEXT NOT NULL, entry BLOB NOT NULL,
    PRIMARY KEY (folder, name)
) WITHOUT ROWID;
CREATE INDEX files_unsaved ON files (problem) WHERE problem != '';
CREATE TABLE listings (
    folder BLOB PRIMARY KEY, stamp INTEGER NOT NULL, files BLOB NOT NULL, folders BLOB NOT NULL
) WITHOUT ROWID;
CREATE TABLE chunks (digest BLOB PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE steps (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, kind TEXT NOT NULL,
    session TEXT NOT NULL, title TEXT NOT NULL, paths BLOB NOT NULL, missed BLOB NOT NULL,
    began_at REAL NOT NULL, ended_at REAL
);
CREATE INDEX steps_open ON steps (number) WHERE ended_at IS NULL;
CREATE TABLE changes (
    step INTEGER, path BLOB, before BLOB, after BLOB, PRIMARY KEY (step, path)
) WITHOUT ROWID;
CREATE INDEX changes_by_path ON changes (path);
CREATE TABLE undos (step INTEGER NOT NULL, undo INTEGER NOT NULL, is_whole INTEGER NOT NULL);
CREATE INDEX undos_by_step ON undos (step);
CREATE TABLE heads (step INTEGER PRIMARY KEY, before BLOB NOT NULL, after BLOB NOT NULL);
CREATE TABLE staged (
    step INTEGER, path BLOB, blob TEXT NOT NULL, PRIMARY KEY (step, path)
) WITHOUT ROWID
"""


class Damaged(Exception):
    """Saved content is missing, or is not what was saved."""


class Store:
    """Use it in a `with`. What is not committed by a kill or a failure is rolled back."""

    def __init__(self, path: str, wait: float, *, durable: bool, root: bytes | None = None) -> None:
        """Raises `sqlite3.Error` if another process holds it for longer than `wait` seconds."""
        self.path = path
        self.db = sqlite3.connect(path, timeout=wait, isolation_level=None)
        try:
            self.root = self._lock(durable, root)
        except BaseException:
            self.db.close()
            raise

    def _lock(self, durable: bool, root: bytes | None) -> bytes:
        # Without a sync, a kill still loses nothing. A power cut may.
        self.db.execute(f"PRAGMA synchronous = {'NORMAL' if durable else 'OFF'}")
        if not os.path.getsize(self.path):
            self.db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        self.db.execute("BEGIN EXCLUSIVE")
        self.db.execute("PRAGMA locking_mode = EXCLUSIVE")  # which keeps the lock across commits
        [version] = self.db.execute("PRAGMA user_version").fetchone()
        if version == 0 and root is not None:
            for statement in _SCHEMA.split(";"):
                self.db.execute(statement)
            self.db.execute("INSERT INTO project VALUES (?, 0, 0)", [root])
            self.db.execute(f"PRAGMA user_version = {_FORMAT}")
            self.commit()
        elif version != _FORMAT:
            raise sqlite3.OperationalError(f"{self.path} has format {version}, not {_FORMAT}")
        stored: bytes = self.db.execute("SELECT root FROM project").fetchone()[0]
        return stored

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.db.execute("COMMIT")
        finally:
            self.db.close()

    def commit(self) -> None:
        self.db.execute("COMMIT")
        self.db.execute("BEGIN")

    def has_path(self, path: bytes) -> bool:
        return self.entry_at(path) is not None

    def entry_at(self, path: bytes) -> Entry | None:
        """As it was last scanned."""
        query = "SELECT entry FROM files WHERE folder = ? AND name = ?"
        row = self.db.execute(query, os.path.split(path)).fetchone()
        return unpack(row[0]) if row else None

    def put_chunk(self, data: bytes) -> tuple[bytes, int]:
        """Its digest, and by how many bytes the store has grown."""
        digest = _digest(data)
        added = self.db.execute("INSERT OR IGNORE INTO chunks VALUES (?, ?)", [digest, data])
        return digest, len(data) * added.rowcount

    def chunks(self, entry: Entry) -> "Iterator[bytes]":
        for digest in digests(entry):
            row = self.db.execute("SELECT data FROM chunks WHERE digest = ?", [digest]).fetchone()
            if row is None or _digest(row[0]) != digest:
                raise Damaged
            yield row[0]


def open_project(root: bytes, wait: float, *, durable: bool) -> Store:
    """Creates it if need be. One that a power cut has left unreadable is begun afresh."""
    path = file_of(root)
    try:
        return Store(_created(path), wait, durable=durable, root=root)
    except sqlite3.DatabaseError as error:
        if not is_corrupt(error):
            raise
    remove(path)
    return Store(_created(path), wait, durable=durable, root=root)


def file_of(root: bytes) -> str:
    return os.path.join(limits.store_folder(), f"{limits.file_name(root)}.db")


def is_corrupt(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def remove(path: str) -> None:
    for each in (path, f"{path}-journal"):
        if os.path.exists(each):
            os.unlink(each)


def digests(entry: Entry) -> list[bytes]:
    content = entry.content if entry.is_file and not entry.problem else b""
    return [content[at : at + _DIGEST_SIZE] for at in range(0, len(content), _DIGEST_SIZE)]


def _created(path: str) -> str:
    # Closing a file that exists would release the lock that another thread has on it.
    if not os.path.exists(path):
        limits.make_private_folder(os.path.dirname(path))
        try:
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except FileExistsError:
            return path
    return path


def _digest(data: bytes) -> bytes:
    from hashlib import sha256

    return sha256(data).digest()
