"""What a Temporal worker is given."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from temporalio import worker
from temporalio.plugin import SimplePlugin
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from yourcall.client.adapters import AsyncClient, Link
from yourcall.integrations.temporal import activities, waker, workflows


class YourCall(SimplePlugin):
    """`Worker(..., plugins=[YourCall()])`. Its arguments are as for a client."""

    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = 60):
        self._address = (url, token)
        self._patience = patience
        self._link: Link | None = None
        super().__init__(
            "yourcall",
            interceptors=[_Interceptor(self._open_link)],
            activities=activities.own_activities(self._open_link),
            workflow_runner=_sharing_our_modules,
        )

    async def run_worker(
        self, worker: worker.Worker, next: Callable[[worker.Worker], Awaitable[None]]
    ) -> None:
        async with AsyncClient(*self._address, patience=self._patience) as client:
            self._link = client.link
            waking = waker.keep_waking(worker.client, self._link.awaiting, *self._address)
            task = asyncio.create_task(waking)
            try:
                await next(worker)
            finally:
                task.cancel()
                await asyncio.wait([task])

    def _open_link(self) -> Link:
        assert self._link, "activities run only while the worker does"
        return self._link


def _sharing_our_modules(runner: worker.WorkflowRunner | None) -> worker.WorkflowRunner:
    """The workflow and the interceptor must see the same context variables."""
    assert runner
    if isinstance(runner, SandboxedWorkflowRunner):
        return replace(
            runner, restrictions=runner.restrictions.with_passthrough_modules("yourcall")
        )
    return runner


class _Interceptor(worker.Interceptor):
    def __init__(self, link: Callable[[], Link]) -> None:
        self._link = link

    def intercept_activity(
        self, next: worker.ActivityInboundInterceptor
    ) -> worker.ActivityInboundInterceptor:
        return activities.InGoal(next, self._link)

    def workflow_interceptor_class(
        self, input: worker.WorkflowInterceptorClassInput
    ) -> type[worker.WorkflowInboundInterceptor]:
        return workflows.Inbound
