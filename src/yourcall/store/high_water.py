"""Notices a database that has gone back in time, by a count of its commits kept outside it.

The count is written after each commit and never synced, so it can lag but cannot run ahead.
"""

import os
from contextlib import suppress
from pathlib import Path

_SIZE = 8


class HighWaterMark:
    def __init__(self, path: Path) -> None:
        self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)

    def read(self) -> int:
        self._file.seek(0)
        return int.from_bytes(self._file.read(_SIZE))

    def write(self, revision: int) -> None:
        with suppress(OSError):  # the commit stands all the same
            self._file.seek(0)
            self._file.write(revision.to_bytes(_SIZE))

    def close(self) -> None:
        self._file.close()
