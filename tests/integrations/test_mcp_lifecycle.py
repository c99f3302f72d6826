"""The proxy, with a server that restarts, and one that answers with tasks."""

import asyncio
from contextlib import asynccontextmanager

import pytest
import uvicorn
from mcp import Client
from mcp.server import MCPServer
from mcp.shared.memory import create_client_server_memory_streams
from mcp_types import ToolAnnotations

from tests.integrations.hosts.mcp import text
from tests.integrations.test_mcp_proxy import proxy
from tests.support.ports import free_port
from tests.support.waiting import until
from yourcall.integrations.mcp.proxy import Proxy
from yourcall.integrations.mcp.session import McpSession
from yourcall.integrations.mcp.transports import Transport, Upstream
from yourcall.integrations.toolbox import Toolbox
from yourcall.testing import approve, modify, reject


@asynccontextmanager
async def shop(port, calls, only_reads=True):
    behind = MCPServer("Shop", log_level="ERROR")

    @behind.tool(annotations=ToolAnnotations(read_only_hint=only_reads))
    async def count() -> int:
        calls.append(1)
        return len(calls)

    @behind.tool()
    async def pay() -> str:
        calls.append("pay")
        return "Paid"

    config = uvicorn.Config(
        behind.streamable_http_app(), port=port, log_level="critical", timeout_graceful_shutdown=0.2
    )
    running = uvicorn.Server(config)
    task = asyncio.create_task(running.serve())
    await asyncio.to_thread(until, lambda: running.started)
    try:
        yield
    finally:
        running.should_exit = True
        await task


@pytest.mark.logs_errors
def test_a_new_session_is_started_when_the_server_has_restarted(sqlite_server):
    async def main():
        port, calls = free_port(), []
        first = shop(port, calls)
        await first.__aenter__()
        async with Client(proxy(f"http://127.0.0.1:{port}/mcp"), mode="legacy") as client:
            assert text(await client.call_tool("count")) == "1"
            await first.__aexit__(None, None, None)
            async with shop(port, calls):
                both = await asyncio.gather(client.call_tool("count"), client.list_tools())
                assert (text(both[0]), len(both[1].tools), len(calls)) == ("2", 3, 2)
            assert "nothing was sent" in text(await client.call_tool("pay"))
            async with shop(port, calls):
                sqlite_server.person.will(approve())
                assert text(await client.call_tool("pay")) == "Paid"
            assert [each.get("concerns") for each in sqlite_server.person.seen] == [None]
            async with shop(port, calls, only_reads=False):
                sqlite_server.person.will(reject())
                assert "NOT RUN" in text(await client.call_tool("count"))

    asyncio.run(main())


async def serve_tasks(link, is_extension, ending):
    """Written from the two specifications. The task is `working` when it is first polled."""
    polls = 0
    done = {"content": [{"type": "text", "text": "Sent"}]}
    while request := await link.receive():
        task = {
            "taskId": "t1",
            "status": "working",
            "pollIntervalMs" if is_extension else "pollInterval": 1,
        }
        polls += request["method"] == "tasks/get"
        replies = {
            "tools/list": {"tools": [{"name": "send", "inputSchema": {"type": "object"}}]},
            "tools/call": task | {"resultType": "task"} if is_extension else {"task": task},
            "tasks/get": task
            | ({"status": ending, "statusMessage": "No route"} if polls > 1 else {}),
            "tasks/result": done,
        }
        reply = {"result": replies[request["method"]]}
        if is_extension and reply["result"].get("status") == "completed":
            reply["result"]["result"] = done
        if reply["result"].get("status") == "forgotten":
            reply = {"error": {"code": -32602, "message": "No such task"}}
        await link.send(reply | {"id": request["id"]})


@pytest.mark.parametrize("is_extension", [False, True])
@pytest.mark.parametrize(
    ("ending", "status"),
    [("completed", "completed"), ("failed", "failed"), ("forgotten", "waiting")],
)
def test_a_call_ends_as_its_task_does(sqlite_server, is_extension, ending, status):
    person = sqlite_server.person
    person.will(modify(to="bob"))

    def statuses():
        action_id = person.seen[0]["action_id"]
        return person.api.get(f"/actions/{action_id}")["status"] == status

    async def main():
        session = McpSession("test", "Use the tools", 30, 60)
        async with (
            session.opened(),
            create_client_server_memory_streams() as (ours, theirs),
            create_client_server_memory_streams() as (upstream, behind),
        ):
            client = Transport(ours)
            running = [
                asyncio.create_task(
                    Proxy(session, Toolbox(), Transport(theirs), Upstream(upstream), None).run()
                ),
                asyncio.create_task(serve_tasks(Transport(behind), is_extension, ending)),
            ]
            call = {"name": "send", "arguments": {"to": "ann"}}
            await client.send({"id": 1, "method": "tools/call", "params": call})
            assert "t1" in str(await client.receive())
            await asyncio.to_thread(until, statuses)
            method = "tasks/get" if is_extension else "tasks/result"
            await client.send({"id": 2, "method": method, "params": {"taskId": "t1"}})
            final = await client.receive()
            assert final["id"] == 2 and (ending != "completed" or "edited" in str(final))
            for task in running:
                task.cancel()
            await asyncio.wait(running)

    asyncio.run(main())
