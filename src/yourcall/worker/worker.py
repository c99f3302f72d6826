"""`AsyncWorker` claims jobs and enters them; `Worker` runs one on a thread, for blocking code."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ParamSpec, Self, TypedDict, TypeVar, overload

from yourcall.client.entry import parsed
from yourcall.client.transport import BRIEFLY, FOREVER, Transport
from yourcall.model.errors import (
    ActionFailed,
    Cancelled,
    Invalid,
    Pending,
    ResultUnavailable,
    Unavailable,
    YourCallError,
)
from yourcall.model.jobs import JobReply, JobStatus
from yourcall.model.values import Json, new_id, pack
from yourcall.worker.entries import Ending, enter
from yourcall.worker.fence import Fence
from yourcall.worker.handlers import Handler, by_job_name

log = logging.getLogger(__name__)
P = ParamSpec("P")
R = TypeVar("R")
_MAX_CLAIM_SIZE = 32
_PAUSE_SECONDS = 2


class _Claimed(TypedDict):
    jobs: list[JobReply]


class _Terms(TypedDict):
    lease_seconds: float
    held: dict[str, str]


class AsyncWorker:
    """Enters these handlers, and runs these actions for workflows, while its block lasts.

    `url`, `token` and `patience` are as for a client. It takes up to `concurrency` jobs at a time,
    and at its end gives those that are running `grace` seconds before it hands them back.
    With `only_goal`, it takes no other goal's jobs.
    """

    def __init__(
        self,
        *handlers: object,
        url: str | None = None,
        token: str | None = None,
        patience: float = 60,
        concurrency: int = 32,
        grace: float = 20,
        only_goal: str | None = None,
    ) -> None:
        if concurrency < 1:
            raise Invalid(f"`concurrency` must be 1 or more, not {concurrency!r}.")
        self.handlers = by_job_name(handlers)
        self._address = url, token, patience
        self._concurrency = concurrency
        self._grace = grace
        self._only_goal = only_goal
        self._entries: dict[asyncio.Task[None], str] = {}  # each with its lease
        self._calls: dict[asyncio.Task[None], str] = {}  # that have not had their turn yet
        self._next_lease = new_id()  # of the claim that has no reply yet
        self._is_open = False

    def goal(
        self,
        title: str,
        key: str | None = None,
        run: str | None = None,
        wait: float = 0,
        budget: Json | None = None,
        priority: int | None = None,
        team: str | None = None,
    ) -> "AsyncHandledGoal":
        """A goal in which to call a handler. The arguments are those of `Client.goal`."""
        opening = {"title": title, "key": key, "run": run, "budget": budget, "priority": priority}
        opening |= {"team": team} if team else {}
        return AsyncHandledGoal(self, opening, wait)

    async def __aenter__(self) -> Self:
        self._link = Transport(*self._address)
        self._link.event_loop = asyncio.get_running_loop()
        self._who = {
            "worker_id": new_id(),
            "handlers": [*self.handlers],
            "goal_id": self._only_goal,
        }
        self._has_room = asyncio.Event()
        self._is_open = True
        # On the link's own thread, so that a handler which blocks this loop does not look lost.
        self._beating = asyncio.run_coroutine_threadsafe(self._beat(), self._link.background_loop())
        self._claiming = asyncio.create_task(self._claim())
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._is_open = False
        self._claiming.cancel()
        await asyncio.wait([self._claiming, *self._entries], timeout=self._grace)
        if late := [task for task in self._entries if task.cancel()]:
            await asyncio.wait(late, timeout=2 * BRIEFLY)
        self._beating.cancel()
        with suppress(YourCallError, TimeoutError):  # else its lease runs out, to the same effect
            async with asyncio.timeout(5 * BRIEFLY):
                me = {"worker_id": self._who["worker_id"]}
                await self._link.awaiting.call("retire_worker", me, BRIEFLY)
        self._link.event_loop = None
        await self._link.loop_connection.close()
        await asyncio.to_thread(self._link.close_background)

    async def _beat(self) -> None:
        while True:
            pause = BRIEFLY
            with suppress(YourCallError):  # claiming will fail for the same cause, and report it
                reply = await self._link.thread_connection.call(
                    "renew_worker", pack(self._who), FOREVER
                )
                terms = parsed(reply.value, _Terms)
                pause = terms["lease_seconds"] / 3
                await self._hand_back_unknown(terms["held"])
            await asyncio.sleep(pause)

    async def _hand_back_unknown(self, held: dict[str, str]) -> None:
        """A stopping server may commit a claim after its repeat has been answered by another.

        A lease passes from a claim or a call to an entry on another thread, so entries come last.
        """
        known = {self._next_lease, *self._calls.copy().values(), *self._entries.copy().values()}
        for job_id, lease in held.items():
            if lease not in known:
                release = {"job_id": job_id, "lease": lease, "how": "unstarted"}
                await self._link.thread_connection.call("release_job", pack(release))

    async def _claim(self) -> None:
        wire = self._link.awaiting
        complaint = ""
        while True:
            while (room := self._concurrency - len(self._entries)) <= 0:
                self._has_room.clear()
                await self._has_room.wait()
            try:
                lease = self._next_lease
                claim = self._who | {"lease": lease, "limit": min(room, _MAX_CLAIM_SIZE)}
                reply = await wire.call("claim_jobs", claim)
                for job in parsed(reply.value, _Claimed)["jobs"]:
                    self._start(job, lease, 0, None)
                self._next_lease = new_id()
                complaint = ""
                if reply.held is not None:
                    await wire.changed(reply.held, None)
            except YourCallError as error:
                if complaint != str(error):
                    log.warning("The worker cannot take work. %s", complaint := str(error))
                await asyncio.sleep(_PAUSE_SECONDS)

    def _start(
        self, job: JobReply, lease: str, wait: float, caller: asyncio.Future[Ending] | None
    ) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            del self._entries[task]
            self._has_room.set()
            if caller and not caller.done():  # it was handed back, and another worker goes on
                caller.set_result(Ending(error=Pending(None, job.url)))

        entry = enter(Fence(self._link, job, lease), self.handlers[job.handler], wait, caller)
        self._entries[task := asyncio.create_task(entry)] = lease
        task.add_done_callback(ended)

    def _call_of(self, opening: Json, handler: Handler[..., Any], args: Any, kwargs: Json) -> Json:
        if not self._is_open:
            raise Unavailable("The worker is not running. Use it in a `with` block.")
        if not isinstance(handler, Handler):
            raise Invalid(f"{handler!r} is not a @handler.")
        proposed = handler.signature.propose(args, kwargs)
        once = None if opening["key"] else new_id()
        given: Json = {"arguments": proposed.arguments, "argument_types": proposed.notes}
        given["former_names"] = handler.former_names or None
        return opening | given | {"handler": handler.name, "idempotency_key": once}

    async def _run_here(
        self, call: Json, handler: Handler[..., Any], wait: float, caller: asyncio.Future[Ending]
    ) -> None:
        """Enter the job once it is its turn, or else learn how another worker's entry ended."""
        wire = self._link.awaiting
        lease = call["lease"]
        try:
            while True:
                reply = await wire.call("call_handler", call)
                job = parsed(reply.value, JobReply)
                if job.opened:
                    self._start(job, lease, wait, caller)
                    return
                if reply.held is None:
                    ending = Ending(_outcome(job, handler))
                    break
                await wire.changed(reply.held, None)
                call["join"] = True
        except (YourCallError, Pending) as error:
            ending = Ending(error=error)
        except asyncio.CancelledError:  # the worker has stopped, and the job stays for another
            ending = Ending(error=Unavailable("The worker stopped before the call had its turn."))
        if not caller.done():
            caller.set_result(ending)
        if isinstance(ending.error, Unavailable) and self._is_open:
            with suppress(YourCallError):  # or a lease that it never heard of would last for ever
                await wire.call(
                    "forget_call", {"worker_id": call["worker_id"], "lease": lease}, FOREVER
                )


def _outcome(job: JobReply, handler: Handler[..., Any]) -> Any:
    if job.status is JobStatus.FAILED:
        raise ActionFailed(f"{job.handler} failed in another process: {job.error}")
    if job.status is JobStatus.CANCELLED:
        raise Cancelled(job.error or f"{job.handler} was cancelled, with its goal.")
    if job.status is not JobStatus.DONE:
        raise Pending(job.request_id, job.url)
    if job.error:
        raise ResultUnavailable(f"{job.handler} has finished, but kept no result. {job.error}")
    return handler.signature.result.restore(job.result, job.result_types)


@dataclass
class AsyncHandledGoal:
    """Made by `AsyncWorker.goal`."""

    _worker: AsyncWorker
    _opening: Json
    _wait: float

    @overload
    async def call(
        self, handler: Handler[P, Awaitable[R]], /, *args: P.args, **kwargs: P.kwargs
    ) -> R: ...
    @overload
    async def call(self, handler: Handler[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R: ...
    async def call(self, handler: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Enter the handler here and now. After `Pending`, a worker enters it again when it can."""
        return (await self._call(handler, args, kwargs)).unwrap()

    async def queue(self, handler: Handler[P, Any], /, *args: P.args, **kwargs: P.kwargs) -> str:
        """Leave the call for any worker that has the handler, and return the goal's id."""
        call = self._worker._call_of(self._opening, handler, args, kwargs)
        reply = await self._worker._link.awaiting.call("call_handler", call)
        return parsed(reply.value, JobReply).goal_id

    async def _call(self, handler: Handler[..., Any], args: Any, kwargs: Json) -> Ending:
        worker = self._worker
        call = self._worker._call_of(self._opening, handler, args, kwargs)
        if worker.handlers.get(handler.name) is not handler:
            raise Invalid(f"The worker was not given {handler.name}, so could not enter it again.")
        # In a task of its own: a caller that goes away must not leave a leased job behind.
        caller: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        call |= {"worker_id": worker._who["worker_id"], "lease": new_id()}
        task = asyncio.create_task(worker._run_here(call, handler, self._wait, caller))
        worker._calls[task] = call["lease"]
        task.add_done_callback(worker._calls.pop)
        return await caller


class Worker:
    """An `AsyncWorker` on a thread of its own. It has the same names, and threads may share it."""

    def __init__(self, *handlers: object, **options: Any) -> None:
        self._inner = AsyncWorker(*handlers, **options)

    def goal(
        self,
        title: str,
        key: str | None = None,
        run: str | None = None,
        wait: float = 0,
        budget: Json | None = None,
        priority: int | None = None,
        team: str | None = None,
    ) -> "HandledGoal":
        """See `AsyncWorker.goal`."""
        return HandledGoal(self, self._inner.goal(title, key, run, wait, budget, priority, team))

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()

        def serve() -> None:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._stop.wait())

        self._thread = threading.Thread(target=serve, name="yourcall-worker", daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._inner.__aenter__(), self._loop).result()
        return self

    def __exit__(self, *exception: object) -> None:
        self._run(self._inner.__aexit__())
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def _run(self, coroutine: Coroutine[Any, Any, R]) -> R:
        if not self._inner._is_open:
            coroutine.close()
            raise Unavailable("The worker is not running. Use it in a `with` block.")
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()


@dataclass
class HandledGoal:
    """Made by `Worker.goal`. It has the names of `AsyncHandledGoal`."""

    _worker: Worker
    _inner: AsyncHandledGoal

    @overload
    def call(self, handler: Handler[P, Awaitable[R]], /, *args: P.args, **kw: P.kwargs) -> R: ...
    @overload
    def call(self, handler: Handler[P, R], /, *args: P.args, **kw: P.kwargs) -> R: ...
    def call(self, handler: Any, /, *args: Any, **kw: Any) -> Any:
        return self._worker._run(self._inner._call(handler, args, kw)).unwrap()

    def queue(self, handler: Handler[P, Any], /, *args: P.args, **kwargs: P.kwargs) -> str:
        return self._worker._run(self._inner.queue(handler, *args, **kwargs))
