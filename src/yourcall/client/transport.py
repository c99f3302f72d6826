"""Carries calls to the server from any thread or event loop, and keeps leases alive.

The loop that an `AsyncClient` was entered on talks to the server directly. Everything else goes
through a background thread, which also renews leases, so that a busy caller never looks lost.
"""

import asyncio
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar
from weakref import WeakSet

from websockets.asyncio.client import connect

from yourcall.client.connection import CLOSED, Connection, Reply
from yourcall.model.errors import EndedMidway, GoalFinished, Unavailable, YourCallError
from yourcall.model.values import Json, encode, pack

T = TypeVar("T")
FOREVER, BRIEFLY = float("inf"), 1.0  # how long to wait for a server that is away
_LONGEST_NAP = 0.1
_MOST_RENEWED = 5000


@dataclass(slots=True)
class _Held:
    action_id: str
    period: float
    renewed_at: float


def drive(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run, on this thread, a coroutine whose wire blocks and which therefore never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        value: T = finished.value
        return value
    coroutine.close()
    raise RuntimeError("A blocking call tried to await.")


class Link(Protocol):
    """What a goal's code needs of the server. A worker wraps it, to fence a job's calls."""

    awaiting: "Wire"
    blocking: "Wire"

    def hold(self, action_id: str, lease: str, seconds: float) -> None:
        """Renew this lease until it is released."""

    def release(self, lease: str) -> None: ...

    def dial(self, path: str) -> connect:
        """Another socket to the same server, as the same agent."""


class Transport(Link):
    def __init__(
        self, url: str | None, token: str | None, patience: float, *, as_agent: bool = True
    ) -> None:
        """Without `as_agent`, a person's token will do too."""
        self.awaiting = _SocketWire(self, blocks=False)
        self.blocking = _SocketWire(self, blocks=True)
        self._address = url, token, patience, "/calls?as=agent" if as_agent else "/calls"
        self._closed = False
        self.begin_afresh()
        _links.add(self)

    def begin_afresh(self) -> None:
        self.home_loop: asyncio.AbstractEventLoop | None = None
        self.home, self.away = Connection(*self._address), Connection(*self._address)
        self._leases: dict[str, _Held] = {}
        self._background: tuple[asyncio.AbstractEventLoop, asyncio.Event] | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def hold(self, action_id: str, lease: str, seconds: float) -> None:
        self._leases[lease] = _Held(action_id, seconds / 3, time.monotonic())
        self.background_loop()

    def release(self, lease: str) -> None:
        self._leases.pop(lease, None)

    def dial(self, path: str) -> connect:
        return self.home.dial(path)

    def background_loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._closed:
                raise Unavailable(CLOSED)
            if self._background is None:
                self._background = asyncio.new_event_loop(), asyncio.Event()
                self._thread = threading.Thread(
                    target=self._run, args=self._background, name="yourcall", daemon=True
                )
                self._thread.start()
            return self._background[0]

    def close_background(self) -> None:
        with self._lock:
            was_closed, self._closed = self._closed, True
        if self._background and self._thread and not was_closed:
            loop, stop = self._background
            loop.call_soon_threadsafe(stop.set)
            self._thread.join()

    def _run(self, loop: asyncio.AbstractEventLoop, stop: asyncio.Event) -> None:
        async def main() -> None:
            renewing = asyncio.create_task(self._renew())
            await stop.wait()
            renewing.cancel()
            await self.away.close()
            if callers := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait(callers, timeout=1)  # or the runner would cancel them

        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(main())

    async def _renew(self) -> None:
        while True:
            now, held = time.monotonic(), self._leases.copy()
            due: dict[str, str] = {}
            for lease, terms in held.items():
                if now - terms.renewed_at >= terms.period and len(due) < _MOST_RENEWED:
                    due[terms.action_id], terms.renewed_at = lease, now
            if due:
                with suppress(YourCallError):  # the outcome is recorded however late it comes
                    await self.away.call("renew_leases", encode({"leases": due}))
            await asyncio.sleep(_LONGEST_NAP)


_links: WeakSet[Transport] = WeakSet()
_inherited: list[object] = []  # kept, since closing them would disturb the parent's sockets


def _after_fork() -> None:
    """The child has none of the parent's threads, and would wait for them for ever."""
    for link in _links:
        _inherited.append(vars(link).copy())
        link.begin_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class Wire(ABC):
    """Sends commands for one kind of caller. A blocking wire's coroutines never suspend."""

    async def call(self, name: str, fields: Json, patience: float | None = None) -> Reply:
        try:
            return await self.send(name, pack(fields), patience)
        except GoalFinished as error:
            if "goal_id" not in fields:  # it was to be opened
                raise
            raise EndedMidway(str(error), **error.details) from None

    @abstractmethod
    async def send(self, name: str, body: bytes, patience: float | None = None) -> Reply: ...

    @abstractmethod
    async def changed(self, held: int, timeout: float | None) -> bool:
        """Wait until a held reply may be out of date. False if the time ran out first."""


class _SocketWire(Wire):
    def __init__(self, link: Transport, *, blocks: bool) -> None:
        self._link = link
        self._blocks = blocks

    async def send(self, name: str, body: bytes, patience: float | None = None) -> Reply:
        if self._is_home():
            return await self._link.home.call(name, body, patience)
        loop = self._link.background_loop()
        return await self._hop(self._link.away.call(name, body, patience), loop)

    async def changed(self, held: int, timeout: float | None) -> bool:
        if self._is_home():
            return await self._link.home.changed(held, timeout)
        loop = self._link.background_loop()
        return await self._hop(self._link.away.changed(held, timeout), loop)

    def _is_home(self) -> bool:
        return not self._blocks and asyncio.get_running_loop() is self._link.home_loop

    async def _hop(self, call: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop) -> T:
        future = asyncio.run_coroutine_threadsafe(call, loop)
        try:
            return future.result() if self._blocks else await asyncio.wrap_future(future)
        finally:
            future.cancel()
