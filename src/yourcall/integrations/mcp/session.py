"""An MCP process's connection to yourcall, and the goals that it works in."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from yourcall.client.adapters import BRIEFLY, AsyncClient, Entry, Ordinals, Scope
from yourcall.model.errors import GoalFinished, YourCallError
from yourcall.model.templates import shorten
from yourcall.model.values import Json, derived_id

T = TypeVar("T")
_MAX_WAIT_SECONDS = 3600


class McpSession:
    """A process that is restarted in the same folder continues with the same goals."""

    def __init__(self, identity: object, title: str, hold: float, patience: float = 3) -> None:
        """`hold` is the seconds until a call says it is pending; `patience`, until it says
        unreachable.
        """
        self.title = title
        self.hold = hold
        self.client = AsyncClient(patience=patience)
        self.stack = AsyncExitStack()
        self.wire = self.client.link.awaiting
        self._identity = identity, str(Path.cwd())
        self._goals: dict[str | None, str] = {}

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        async with self.client, self.stack:
            yield
            with suppress(YourCallError):
                for job in self._goals:
                    await self.wire.call("close_host_session", {"key": self.key(job)}, BRIEFLY)

    def key(self, job: str | None) -> str:
        return derived_id("mcp", self._identity, job)

    async def call(self, command: str, /, **fields: Any) -> Any:
        return (await self.wire.call(command, fields)).value

    async def goal_id(self, job: str | None = None) -> str:
        """The goal of the job with this title, or else of the whole session.

        One that a person has cancelled stays so until this process is started again.
        """
        title = shorten(job or self.title)
        is_first = job not in self._goals
        opening = {"key": self.key(job), "title": title, "fresh_start": is_first}
        self._goals[job] = (await self.call("open_host_session", **opening))["goal_id"]
        return self._goals[job]

    async def within(self, work: Callable[[Scope], Awaitable[T]], job: str | None = None) -> T:
        """Do the work in the goal, or in its successor if it has completed meanwhile."""
        try:
            return await work(self._scope(self._goals.get(job) or await self.goal_id(job)))
        except GoalFinished:
            return await work(self._scope(await self.goal_id(job)))

    async def ended(self, request_id: str, seconds: float) -> Json:
        """The request, once it has ended or the time is up."""
        clock = asyncio.get_running_loop().time
        until = clock() + min(_MAX_WAIT_SECONDS, seconds)
        while True:
            reply = await self.wire.call("get_request", {"request_id": request_id})
            if reply.held is None or not await self.wire.changed(reply.held, until - clock()):
                request: Json = reply.value
                return request

    def _scope(self, goal_id: str) -> Scope:
        return Scope(Entry(self.client.link, goal_id, 1, None, self.hold), Ordinals())
