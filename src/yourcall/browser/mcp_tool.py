"""The `web_automation` tool of `yourcall mcp`.

A task runs in the background, since it outlasts any call: its page stays open while people are
asked, and it goes on as soon as they have answered. A call only reports how it stands.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, cast

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

from yourcall.browser import replies
from yourcall.client.adapters import SCOPE, Scope
from yourcall.integrations.mcp.session import McpSession
from yourcall.model.errors import Cancelled, GoalFinished, YourCallError
from yourcall.model.requests import RequestView
from yourcall.model.values import Json, new_id
from yourcall.settings import browser as settings

if TYPE_CHECKING:
    from yourcall.browser.sessions import Chromium, Session

_WORKING_SECONDS = 25  # how long a call stays for a task that is at work
_MAX_RUNNING = 8
_MAX_CACHED = 100
_STILL_WORKING = "The task is under way. Call `web_automation` again with this `request_id`."


@dataclass
class _Job:
    asked: tuple[str, str, str | None]  # url, task and user
    task: "asyncio.Task[Json]" = field(init=False)
    ids: list[str] = field(default_factory=lambda: [new_id()])  # its own, then its requests'
    waits_for: str | None = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    session: "Session | None" = None
    is_collected: bool = False

    def wait_for(self, request_id: str) -> None:
        self.ids += [request_id] * (request_id not in self.ids)
        self.waits_for = request_id
        self.changed.set()


def add_tools(server: MCPServer, session: McpSession) -> None:
    jobs = _Jobs(session)
    session.stack.push_async_callback(jobs.close)
    server.add_tool(jobs.web_automation, annotations=ToolAnnotations(open_world_hint=True))


class _Jobs:
    def __init__(self, session: McpSession) -> None:
        self._session = session
        self._jobs: list[_Job] = []
        self._chromium: Chromium | None = None

    async def web_automation(
        self,
        url: str | None = None,
        task: str | None = None,
        user_id: str | None = None,
        request_id: str | None = None,
    ) -> dict[str, Any]:
        """Do a task in a web browser, starting at `url`. Where a page wants a sign-in, a payment,
        a wallet, a CAPTCHA or consent, a person is asked in yourcall: `user_id` says whom. You are
        never given a secret, and must not put one in `task`. If the reply has `hil_required` or
        the status `running`, call again with the same arguments and its `request_id`."""
        try:
            job = self._find(request_id, (url or "", task or "", user_id))
            return await self._report(job, self._session.hold if request_id else 0)
        except YourCallError as error:
            raise ToolError(str(error)) from None

    async def close(self) -> None:
        for job in self._jobs:
            job.task.cancel()
        await asyncio.gather(*(job.task for job in self._jobs), return_exceptions=True)
        if self._chromium:
            await self._chromium.close()

    def _find(self, request_id: str | None, asked: tuple[str, str, str | None]) -> _Job:
        """A client that gave up on a call repeats it, and must not start the task twice."""
        named = (job for job in reversed(self._jobs) if request_id in job.ids)
        same = (job for job in self._jobs if job.asked == asked and not job.is_collected)
        if job := next(named, None) or next(same, None):
            return job
        if not (asked[0].strip() and asked[1].strip()):
            lost = (
                "No task here has that `request_id`: the browser may have died. "
                if request_id
                else ""
            )
            raise ToolError(f"{lost}Give `url` and `task`, and the page will be opened.")
        running = [job for job in self._jobs if not job.task.done()]
        if len(running) >= _MAX_RUNNING:
            raise ToolError(f"At most {_MAX_RUNNING} tasks may be open. Let one of them end first.")
        ended = [job for job in self._jobs if job.task.done()]
        self._jobs = [*ended[-_MAX_CACHED:], *running, job := _Job(asked)]
        job.ids += filter(None, [request_id])
        job.task = asyncio.create_task(self._run(job))
        job.task.add_done_callback(lambda _: job.changed.set())
        return job

    async def _report(self, job: _Job, hold: float) -> Json:
        with suppress(TimeoutError):
            async with asyncio.timeout(hold + _WORKING_SECONDS):
                while not job.task.done():
                    job.changed.clear()
                    if request_id := job.waits_for:
                        request = await self._session.ended(request_id, hold)
                        hold = 0
                        if request["status"] == "pending" and job.session:
                            return replies.waiting(
                                cast(RequestView, request), job.session.guard.last_need
                            )
                    await job.changed.wait()
        if not job.task.done():
            still = {"status": "running", "message": _STILL_WORKING, "request_id": job.ids[0]}
            return {"hil_required": False} | still
        job.is_collected = True
        return {"hil_required": False} | job.task.result()

    async def _run(self, job: _Job) -> Json:
        from yourcall.browser import (
            sessions,
            tools,  # slow to import, and often not used
            web_task,
        )

        self._chromium = self._chromium or sessions.Chromium(settings.load())
        (url, task, user_id) = job.asked
        session = sessions.Session(self._chromium)

        async def work(scope: Scope) -> Json:
            SCOPE.set(replace(scope, entry=replace(scope.entry, wait=None, on_wait=job.wait_for)))
            try:
                outcome = await web_task.run(session, url, task)
            except tools.Refused as refusal:
                message = f"The task was stopped. {refusal}"
                outcome = {"status": refusal.details["cause"], "message": message}
            except (Cancelled, GoalFinished) as error:  # else the session would begin it again
                outcome = {"status": "cancelled", "message": f"The task was stopped. {error}"}
            except YourCallError:
                raise
            except Exception as error:  # the page's, or the model's
                outcome = {"status": "failed", "message": session.guard.mask(str(error))}
            return outcome | {"goal_id": scope.entry.goal_id, "downloads": session.attached}

        await session.open(user_id)
        try:
            job.session = session
            await self._session.goal_id()
            return await self._session.within(work)
        finally:
            job.session = None
            await session.close()
