"""Browser tools for the goals that a worker runs. Each goal has a session of its own."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Self

from yourcall.browser.sessions import Chromium, Session
from yourcall.browser.tools import Refused, Tools
from yourcall.client.adapters import current_scope
from yourcall.settings import browser as settings

_IDLE_SECONDS = 1800
_MAX_IDLE = 4


class Browsing:
    """Give its `tools` to a model's loop, and use it in `async with`.

    A session outlasts an entry into its goal, so that a question in between costs no sign-in.
    """

    def __init__(self) -> None:
        self._chromium = Chromium(settings.load())
        self._sessions: dict[str, Session] = {}
        self._idle: dict[str, asyncio.Task[None]] = {}  # the longest idle first
        self._opening = asyncio.Lock()
        self.tools: list[Callable[..., Any]] = Tools(self._session).all()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        for goal_id in tuple(self._sessions):
            await self._close(goal_id)
        await self._chromium.close()

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[Session]:
        entry = current_scope("A browser tool").entry
        if timer := self._idle.pop(entry.goal_id, None):
            timer.cancel()
        async with self._opening:
            while len(self._idle) > _MAX_IDLE:
                await self._close(next(iter(self._idle)))
            if entry.goal_id not in self._sessions:
                await (session := Session(self._chromium)).open(None)
                self._sessions[entry.goal_id] = session
        try:
            yield self._sessions[entry.goal_id]
        except Refused as refusal:
            await self._close(entry.goal_id)
            leaving = {"goal_id": entry.goal_id, "run": entry.run, "how": "rejected"}
            await entry.link.awaiting.call("leave_goal", leaving | {"error": str(refusal)})
            raise
        finally:
            if entry.goal_id in self._sessions and entry.goal_id not in self._idle:
                self._idle[entry.goal_id] = asyncio.create_task(self._close_later(entry.goal_id))

    async def _close_later(self, goal_id: str) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        del self._idle[goal_id]
        await self._close(goal_id)

    async def _close(self, goal_id: str) -> None:
        if timer := self._idle.pop(goal_id, None):
            timer.cancel()
        if session := self._sessions.pop(goal_id, None):
            await session.close()
