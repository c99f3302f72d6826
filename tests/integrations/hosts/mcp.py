"""The official MCP client, as a model that calls again for as long as it is told to."""

import asyncio
from contextlib import asynccontextmanager

from mcp import Client
from mcp.client._memory import InMemoryTransport
from mcp.server import MCPServer
from mcp.shared.memory import create_client_server_memory_streams

from tests.support.waiting import in_background
from yourcall.integrations.mcp import server as own
from yourcall.integrations.mcp.file_tools import Folders
from yourcall.integrations.mcp.proxy import Proxy
from yourcall.integrations.mcp.session import McpSession
from yourcall.integrations.mcp.transports import Transport, Upstream
from yourcall.integrations.toolbox import Toolbox


def text(result):
    return "\n".join(block.text for block in result.content)


@asynccontextmanager
async def proxied(behind, hold=0.05, patience=60, **options):
    """A client of the proxy, all in this process."""
    door = McpSession("test", "Use the tools", hold, patience)

    @asynccontextmanager
    async def transport():
        async with (
            door.opened(),
            InMemoryTransport(behind) as upstream,
            create_client_server_memory_streams() as (ours, theirs),
        ):
            proxy = asyncio.create_task(
                Proxy(door, Toolbox(), Transport(theirs), Upstream(upstream), Folders()).run()
            )
            try:
                yield ours
            finally:
                proxy.cancel()
                await asyncio.wait([proxy])

    async with Client(transport(), **options) as client:
        yield client


@asynccontextmanager
async def own_tools(hold=0.05, patience=60):
    door = McpSession("test", "Work", hold, patience)
    async with door.opened(), Client(own.build(door)) as client:
        yield client


class _Caller:
    def __init__(self, request):
        self.effects = []

    def start(self, *recipients):
        return in_background(asyncio.run, self._send(recipients, again=True))

    def start_and_stop(self, *recipients):
        assert all("pending" in each for each in asyncio.run(self._send(recipients, again=False)))

    def try_during(self, outage, recipient):
        outage()
        return asyncio.run(self._send([recipient], again=False, patience=0.1))[0]

    def edit(self, recipient):
        return {"to": recipient}

    async def _send(self, recipients, again, **options):
        async def send(client, to):
            while "still pending" in (told := await self.call(client, to)) and again:
                pass
            return told

        async with self.connect(**options) as client:
            return await asyncio.gather(*(send(client, to) for to in recipients))


class McpProxy(_Caller):
    def connect(self, **options):
        behind = MCPServer("Post")

        @behind.tool()
        async def send(to: str) -> str:
            self.effects.append(to)
            return f"Sent to {to}"

        return proxied(behind, **options)

    async def call(self, client, to):
        return text(await client.call_tool("send", {"to": to}))


class McpTools(_Caller):
    """This agent sends by itself, once it is told that it may."""

    connect = staticmethod(own_tools)

    async def call(self, client, to):
        asked = {"action": "send", "arguments": {"to": to}}
        result = await client.call_tool("request_approval", asked)
        if result.is_error:
            return text(result)
        reply = result.structured_content
        if reply["status"] == "approved":
            self.effects.append(reply["arguments"]["to"])
            return f"Sent to {self.effects[-1]}. {reply['message']}"
        return reply["message"]
