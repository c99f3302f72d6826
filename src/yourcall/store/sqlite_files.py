"""Guards a SQLite database against what people do to its files: deleting and copying them."""

import logging
import os
import sqlite3
from pathlib import Path

from yourcall.model.clock import Clock, file_stamp
from yourcall.model.errors import Conflict, Unavailable

log = logging.getLogger(__name__)
# In the file's header: 1 for a rollback journal, as a backup has, and 2 for a write-ahead log.
_JOURNAL_MODE_AT = 18
_ROLLBACK_JOURNAL = b"\x01"


class OpenFiles:
    """The files that a server has open. SQLite does not notice when one of them is deleted."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._inodes: dict[str, int | None] = {}
        self._displaced: str | None = None
        self._is_rescued = False

    @property
    def is_displaced(self) -> bool:
        return self._displaced is not None

    def note(self) -> None:
        names = (f"{self._path}{suffix}" for suffix in ("", "-wal", "-shm", ".lock"))
        self._inodes = {name: _inode(name) for name in names}

    def require_in_place(self) -> None:
        """Once a file has been deleted or replaced, this raises until the server is restarted."""
        if self._find_displaced():
            raise Unavailable(
                f"{self._displaced} was deleted or replaced while the server was using it. "
                "Read the server's log, and restart it."
            )

    def rescue(self, db: sqlite3.Connection) -> None:
        """If a file is displaced, save what only the writer's connection can still read."""
        if self._is_rescued or not self._find_displaced():
            return
        self._is_rescued = True
        try:
            if _inode(str(self._path)) == self._inodes[str(self._path)]:
                db.execute("PRAGMA wal_checkpoint(FULL)")
                advice = f"Its changes are saved in {self._path}. Restart the server."
            else:
                copy = Path(f"{self._path}.rescued-{file_stamp(Clock().now())}")
                copy.touch(0o600)
                db.execute("VACUUM INTO ?", [str(copy)])
                advice = f"To keep its data, stop the server and run: yourcall restore {copy}"
        except (sqlite3.Error, OSError) as error:
            advice = f"It could not be saved ({error}). Restore a backup."
        log.error("%s was deleted or replaced. %s", self._displaced, advice)

    def _find_displaced(self) -> str | None:
        for name, inode in self._inodes.items():
            if self._displaced is None and _inode(name) != inode:
                self._displaced = name
        return self._displaced


def _inode(name: str) -> int | None:
    try:
        return os.stat(name).st_ino  # noqa: PTH116 (this runs at every commit)
    except OSError:
        return None


def set_aside_foreign_log(path: Path) -> None:
    """A crash leaves a write-ahead log, which would corrupt a backup that is copied into place.

    Call it only while no connection has the file open: closing it here drops the process's locks.
    """
    with path.open("rb") as file:
        header = file.read(_JOURNAL_MODE_AT + 1)
    wal = Path(f"{path}-wal")
    if header[_JOURNAL_MODE_AT:] == _ROLLBACK_JOURNAL and wal.exists():
        aside = wal.rename(f"{path}.before-{file_stamp(Clock().now())}-wal")
        Path(f"{path}-shm").unlink(missing_ok=True)
        log.warning("%s belonged to the database that was replaced, and is now %s", wal, aside)


def require_no_rescue_waiting(path: Path) -> None:
    """Refuse to start an empty database beside a rescued copy that has all the data."""
    if not path.exists() and (copies := sorted(path.parent.glob(f"{path.name}.rescued-*"))):
        raise Conflict(
            f"{path} is missing, and its data was saved. Run: yourcall restore {copies[-1]}\n"
            "To start empty instead, move that copy out of the folder."
        )
