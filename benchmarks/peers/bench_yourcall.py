"""yourcall through its public interface: a real server, the async SDK, and a person on HTTP.

The person learns of each request from the event stream, as the inbox does.
"""

import harness

# isort: split
import asyncio
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import aiohttp

from yourcall import AsyncClient, action

PORT, ADMIN = 57234, "peerbench-admin-token-0123456789abcdef"
URL = f"http://127.0.0.1:{PORT}"


@action(intent="Prepare")
async def prepare() -> str:
    return harness.payload()


@action(intent="Carry out {run}", irreversible=True)
async def act(run: str) -> str:
    return harness.approved_step(run)


class YourCall(harness.Peer):
    def start_server(self) -> None:
        env = os.environ | {"YOURCALL_HOME": str(harness.DATA), "YOURCALL_ADMIN_TOKEN": ADMIN}
        if self.backend == "postgres":
            env["YOURCALL_DATABASE_URL"] = harness.PG
        argv = [str(Path(sys.executable).with_name("yourcall")), "serve", "--port", str(PORT)]
        server = subprocess.Popen(argv, env=env, stdout=subprocess.DEVNULL)
        self.stack.callback(server.wait)
        self.stack.callback(server.kill)
        self.server_pid = server.pid

    async def call(self, method: str, path: str, body: harness.Json | None = None) -> Any:
        async with self.http.request(method, path, json=body, raise_for_status=True) as reply:
            return await reply.json(content_type=None)

    async def open(self, *, decider: bool) -> None:
        session = aiohttp.ClientSession(URL, headers={"Authorization": f"Bearer {ADMIN}"})
        self.http = await self.stack.enter_async_context(session)
        self.runs: dict[str, asyncio.Task[None]] = {}
        self.asked: dict[str, asyncio.Future[str]] = {}  # by goal id
        self.request_ids: dict[str, str] = {}  # by run
        if decider:
            return
        self.start_server()
        for _ in range(600):
            try:
                (await self.http.get("/healthz", raise_for_status=True)).release()
                break
            except aiohttp.ClientError:  # still starting
                await asyncio.sleep(0.025)
        agent = await self.call("POST", "/api/v1/agents", {"name": "bench"})
        self.client = await self.stack.enter_async_context(AsyncClient(URL, agent["token"]))
        stream = await self.http.ws_connect("/ws?events=human_interaction_required")
        self.watcher = asyncio.create_task(self.watch(stream))

    async def watch(self, stream: aiohttp.ClientWebSocketResponse) -> None:
        async for message in stream:
            event = message.json()
            self.asked.pop(event["goal_id"]).set_result(event["data"]["request_id"])

    async def start(self, run: str) -> None:
        asked: asyncio.Future[str] = asyncio.get_running_loop().create_future()

        async def agent() -> None:
            async with self.client.goal(run, key=run) as goal:
                self.asked[goal.id] = asked
                await prepare()
                await act(run)

        self.runs[run] = asyncio.create_task(agent())
        self.request_ids[run] = await asked

    def ticket(self, run: str) -> str:
        return self.request_ids[run]

    async def decide(self, run: str) -> None:
        request_id = self.request_ids.pop(run, run)  # the second process is handed the id itself
        await self.call("POST", f"/api/v1/requests/{request_id}/decision", {"decision": "approve"})

    async def finish(self, run: str) -> None:
        await self.runs.pop(run)

    async def oldest_pending(self, limit: int) -> list[str]:
        page = await self.call("GET", f"/api/v1/requests?status=pending&limit={limit}")
        return [request["id"] for request in page["requests"]]

    async def long_run(self, run: str, steps: int) -> None:
        async with self.client.goal(run, key=run):
            for _ in range(steps):
                await prepare()

    def disk_bytes(self) -> int:
        if self.backend == "postgres":
            return super().disk_bytes()
        return (harness.DATA / "yourcall.db").stat().st_size


if __name__ == "__main__":
    harness.main(YourCall)
