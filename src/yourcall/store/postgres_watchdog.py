"""Ends a wait for a PostgreSQL that is frozen. Its kernel still answers, so TCP never gives up."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Longer than a frozen server can hold the writers' lock.
ANSWER_SECONDS = 15
_CLOSING_SECONDS = 2
_TICK_SECONDS = 0.5


class Watchdog:
    """Shuts down the socket of a statement that gets no answer, which makes the statement fail."""

    def __init__(self) -> None:
        self.has_given_up = False  # the server is stopping, and a statement got no answer
        self._is_closing = False
        self._waiting: dict[int, float] = {}  # by file descriptor: since when
        self._stopped = threading.Event()

    def start(self) -> None:
        """Only a server does. A migration or a backup takes as long as it takes."""
        threading.Thread(target=self._run, name="yourcall-watchdog", daemon=True).start()

    def begin_closing(self) -> None:
        self._is_closing = True

    def stop(self) -> None:
        self._stopped.set()

    @contextmanager
    def watching(self, descriptor: int) -> Iterator[None]:
        self._waiting[descriptor] = time.monotonic()
        try:
            yield
        finally:
            self._waiting.pop(descriptor, None)

    def _run(self) -> None:
        while not self._stopped.wait(_TICK_SECONDS):
            limit = _CLOSING_SECONDS if self._is_closing else ANSWER_SECONDS
            for descriptor, since in self._waiting.copy().items():
                if time.monotonic() - since > limit:
                    self.has_given_up = self._is_closing
                    self._shut_down(descriptor, since)

    def _shut_down(self, descriptor: int, since: float) -> None:
        with suppress(OSError), socket.socket(fileno=socket.dup(descriptor)) as copy:
            if self._waiting.get(descriptor) == since:  # else the number may be another's by now
                copy.shutdown(socket.SHUT_RDWR)
