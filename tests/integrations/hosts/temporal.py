"""Temporal's development server, and a workflow in which a model's calls are activities."""

import asyncio
import subprocess
import uuid
from contextlib import asynccontextmanager
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    from tests.support import programs
    from tests.support.ports import free_port, is_listening
    from tests.support.waiting import in_background, until
    from yourcall import action
    from yourcall.integrations.temporal import YourCall, goal

OPTIONS = {
    "start_to_close_timeout": timedelta(seconds=30),
    "retry_policy": RetryPolicy(initial_interval=timedelta(milliseconds=10)),
}


class DevServer:
    def __enter__(self):
        port = free_port()
        command = [programs.find("temporal"), "server", "start-dev", "--headless", "--port", port]
        # The default makes each timer, and so each retry, take at least a second.
        command += ["--dynamic-config-value", 'history.timerProcessorMaxTimeShift="10ms"']
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen([*map(str, command), "--ip", "127.0.0.1"], **quiet)
        health = [command[0], "operator", "namespace", "describe", "--address", f"127.0.0.1:{port}"]
        until(lambda: is_listening(port) and subprocess.run(health, **quiet).returncode == 0)
        return f"127.0.0.1:{port}"

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()


@workflow.defn
class Send:
    @workflow.run
    async def run(self, recipients: list[str]) -> list[str]:
        async with goal("Send") as job:
            return await asyncio.gather(*(job.tool("send", to, **OPTIONS) for to in recipients))


@asynccontextmanager
async def working(address, queue, workflows, activities, patience=60):
    """With no workflow kept in memory, so that each step replays the history."""
    client, plugins = await Client.connect(address), [YourCall(patience=patience)]
    async with Worker(
        client,
        task_queue=queue,
        workflows=workflows,
        activities=activities,
        plugins=plugins,
        max_cached_workflows=0,
        build_id="test",  # the default is a hash of every loaded module
    ):
        yield client


async def until_asleep(handle):
    """Until an activity has said that it must wait, and the workflow has nothing in hand."""
    while True:
        history, raw = await handle.fetch_history(), (await handle.describe()).raw_description
        has_asked = any(e.HasField("activity_task_failed_event_attributes") for e in history.events)
        if has_asked and not raw.pending_activities and not raw.HasField("pending_workflow_task"):
            return
        await asyncio.sleep(0.02)


class Temporal:
    def __init__(self, request):
        self.effects, self._id = [], uuid.uuid4().hex
        self._address, self._has_begun = request.getfixturevalue("temporal_address"), False

    def start(self, *recipients):
        return in_background(asyncio.run, self._send(recipients, lambda handle: handle.result()))

    def start_and_stop(self, *recipients):
        asyncio.run(self._send(recipients, until_asleep))

    def try_during(self, outage, recipient):
        async def first_failure(handle):
            while True:
                for pending in (await handle.describe()).raw_description.pending_activities:
                    if kind := pending.last_failure.application_failure_info.type:
                        return kind.lower()
                await asyncio.sleep(0.02)

        outage()
        return asyncio.run(self._send([recipient], first_failure, patience=0.1))

    def edit(self, recipient):
        return {"to": recipient}

    async def _send(self, recipients, then, **options):
        @activity.defn
        @action(irreversible=True)
        async def send(to: str) -> str:
            self.effects.append(to)
            return f"Sent to {to}"

        async with working(self._address, self._id, [Send], [send], **options) as client:
            if not self._has_begun:
                await client.start_workflow(Send.run, recipients, id=self._id, task_queue=self._id)
            self._has_begun = True
            return await then(client.get_workflow_handle(self._id))
