"""One entry of a job: run its handler in its goal, and tell the server how that ended."""

import asyncio
import contextvars
import inspect
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from yourcall.client.credentials import Credentials
from yourcall.client.execution import describe
from yourcall.client.goals import AsyncGoal, Goal
from yourcall.client.transport import FOREVER, run_blocking
from yourcall.model.errors import Cancelled, Pending, Unavailable, YourCallError
from yourcall.model.jobs import ACTION_PREFIX, JobReply
from yourcall.model.values import Json, pack
from yourcall.worker.fence import Fence
from yourcall.worker.handlers import Handler

log = logging.getLogger(__name__)


@dataclass
class Ending:
    """What the handler returned or raised. As a value, `Pending` passes through tasks unharmed."""

    value: Any = None
    error: BaseException | None = None

    def unwrap(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.value


async def enter(
    fence: Fence, handler: Handler[..., Any], wait: float, caller: asyncio.Future[Ending] | None
) -> None:
    """A `caller` is given the ending. Without one, an exception is logged and tried again."""
    if inspect.iscoroutinefunction(handler.function):
        ending = await _awaiting(fence, handler, wait)
    else:
        ending = await _on_a_thread(lambda: _blocking(fence, handler, wait))
    report = _report(fence, handler, ending)
    is_final = isinstance(ending.error, YourCallError) and not isinstance(ending.error, Unavailable)
    report["has_caller"] = caller is not None and not caller.cancelled()
    if report["how"] == "interrupted" and not report["has_caller"]:
        report["retry"] = not is_final
        trace = None if is_final else ending.error
        if not isinstance(ending.error, Cancelled):  # as by a person, which is no failure
            log.warning("%s failed: %s", handler.name, report["error"], exc_info=trace)
    if caller and isinstance(ending.error, Unavailable) and not caller.done():
        caller.set_result(ending)  # the release will have to wait for the server
    try:
        await fence.outside.call("release_job", report, FOREVER)
    except YourCallError as error:
        log.warning("The end of %s could not be recorded: %s", handler.name, error)
        ending = Ending(error=error)
        failure = {"job_id": fence.job.id, "lease": fence.lease, "error": describe(error)}
        with suppress(YourCallError):  # or this worker would hold the job for as long as it lives
            await fence.outside.call("release_job", failure | {"how": "interrupted"}, FOREVER)
    if caller and not caller.done():
        caller.set_result(ending)


async def _awaiting(fence: Fence, handler: Handler[..., Any], wait: float) -> Ending:
    job = fence.job
    try:
        async with AsyncGoal(fence, fence.awaiting, _opening(fence), wait) as goal:
            arguments = await _credentials(job).restored(fence.awaiting, job.arguments)
            value = await handler.bound(job, arguments)(goal)
    except (KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from error
        return Ending(error=error)
    return Ending(value)


def _blocking(fence: Fence, handler: Handler[..., Any], wait: float) -> Ending:
    job = fence.job
    try:
        with Goal(AsyncGoal(fence, fence.blocking, _opening(fence), wait)) as goal:
            arguments = run_blocking(_credentials(job).restored(fence.blocking, job.arguments))
            value = handler.bound(job, arguments)(goal)
    except BaseException as error:
        return Ending(error=error)
    return Ending(value)


def _credentials(job: JobReply) -> Credentials:
    """A workflow's node, unless it is an action, is a prompt."""
    is_prompt = job.node_id and not job.handler.startswith(ACTION_PREFIX)
    return Credentials(None if is_prompt else job.goal_id)


def _opening(fence: Fence) -> Json:
    return {"key": fence.job.id, "run": fence.job.run}


async def _on_a_thread(function: Callable[[], Ending]) -> Ending:
    """Not in a pool, where a handler that hangs would keep the process from ending."""
    future: Future[Ending] = Future()
    future.set_running_or_notify_cancel()
    run = contextvars.copy_context().run
    threading.Thread(target=lambda: future.set_result(run(function)), daemon=True).start()
    return await asyncio.wrap_future(future)


def _report(fence: Fence, handler: Handler[..., Any], ending: Ending) -> Json:
    report: Json = {"job_id": fence.job.id, "lease": fence.lease}
    if fence.leaving is None:
        while isinstance(ending.error, BaseExceptionGroup):
            ending.error = ending.error.exceptions[0]
        waits = {name: at for each in fence.waits.copy().values() for name, at in each.items()}
        request_id = ending.error.request_id if isinstance(ending.error, Pending) else None
        return report | {"how": "waiting", "waits": waits, "request_id": request_id}
    if ending.error is not None:
        return report | {"how": fence.leaving["how"], "error": fence.leaving["error"]}
    try:
        stored = handler.signature.result.store(ending.value)
        pack(done := report | {"how": "done", "result": stored.json, "result_types": stored.note})
    except Exception as error:  # the work is done all the same
        return report | {"how": "done", "error": describe(error)}
    return done
