"""Per-account limits on rate and concurrency, so that one busy caller slows only itself."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from yourcall.model.accounts import Caller
from yourcall.model.errors import RateLimited
from yourcall.settings.server import Settings

# Slots in the writer's queue: enough to keep its batches full, and few for others to wait behind.
_SLOTS = 384
_BYTES_PER_SLOT = 4096
_READS = 2
_UPLOADS = 4


def slots_for(size: int) -> int:
    return 1 + size // _BYTES_PER_SLOT


class CallerQuota:
    def __init__(self, settings: Settings, caller: Caller) -> None:
        self.reads = asyncio.Semaphore(_READS)  # of the threads that all callers read on
        self.uploads = asyncio.Semaphore(_UPLOADS)  # large bodies that are being received
        self._taken = self._connections = 0
        self._most_connections = settings.connections_per_caller
        self._waiting: deque[tuple[asyncio.Future[None], int]] = deque()
        self._rate = None if caller.is_person else settings.calls_per_second
        self._booked_until = 0.0

    def take(self, slots: int) -> bool:
        """Take slots in the writer's queue. False if the caller must `wait` for them."""
        if self._taken >= _SLOTS or self._rate:
            return False
        self._taken += slots
        return True

    async def wait(self, slots: int, *, patient: bool) -> None:
        """Past `calls_per_second`, a `patient` caller is slowed and any other is refused."""
        if self._rate:
            now = time.monotonic()
            # allows a burst of one second's calls
            early = self._booked_until - now - 1 + 1 / self._rate
            if early > 0 and not patient:
                raise RateLimited(
                    f"An agent may make {self._rate:g} calls a second (`calls_per_second`).",
                    retry_after=math.ceil(early),
                )
            self._booked_until = max(now, self._booked_until) + 1 / self._rate
            await asyncio.sleep(early)
        if self._taken < _SLOTS:
            self._taken += slots
            return
        self._waiting.append((turn := asyncio.get_running_loop().create_future(), slots))
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # its turn had just come
                self.release(slots)
            raise

    def release(self, slots: int) -> None:
        self._taken -= slots
        while self._waiting and self._taken < _SLOTS:
            turn, slots = self._waiting.popleft()
            if not turn.done():
                self._taken += slots
                turn.set_result(None)

    def require_room(self) -> None:
        if self._connections >= self._most_connections:
            raise RateLimited(
                f"A caller may have {self._most_connections} connections and calls open at once "
                "(`connections_per_caller`).",
                retry_after=1,
            )

    @contextmanager
    def connection(self) -> Iterator[None]:
        """Count a socket, a stream or an HTTP call for as long as it is open."""
        self.require_room()
        self._connections += 1
        try:
            yield
        finally:
            self._connections -= 1
