"""`yourcall mcp`: tools by which any MCP client reaches people."""

import hmac
from importlib import import_module
from importlib.util import find_spec

from yourcall.integrations.extras import needs_extra

with needs_extra("mcp"):
    from mcp.server import MCPServer

import uvicorn
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from yourcall import __version__
from yourcall.integrations.mcp.session import McpSession
from yourcall.model.errors import Invalid
from yourcall.settings.paths import find_server

# Modules with an `add_tools(server, session)`, and the package that each needs.
FURTHER_TOOLS = {
    "yourcall.integrations.mcp.tools": "mcp",
    "yourcall.browser.mcp_tool": "playwright",
}
_INSTRUCTIONS = (
    "These tools reach people, who may take hours. A reply whose `status` is `pending` means that "
    "nothing is approved yet: do other work, then call `wait` with its `request_id`."
)


def build(session: McpSession) -> MCPServer:
    server = MCPServer(
        "yourcall", version=__version__, instructions=_INSTRUCTIONS, log_level="WARNING"
    )
    for module, package in FURTHER_TOOLS.items():
        if find_spec(package) and find_spec(module):
            import_module(module).add_tools(server, session)
    return server


async def serve(hold: float, address: tuple[str, int] | None) -> None:
    """On stdio, or over streamable HTTP at `/mcp`."""
    session = McpSession("tools", "Work through MCP", hold)
    server = build(session)
    async with session.opened():
        if address is None:
            await server.run_stdio_async()
            return
        if (token := find_server()[1]) is None:
            raise Invalid("--http needs an agent's token. Set YOURCALL_TOKEN, or start the server.")
        host, port = address
        app = _only_for(token, server.streamable_http_app(host=host, stateless_http=True))
        config = uvicorn.Config(app, host, port, access_log=False, timeout_graceful_shutdown=1)
        await uvicorn.Server(config).serve()


def _only_for(token: str, app: ASGIApp) -> ASGIApp:
    """Whoever calls acts as the agent, and so must have the agent's token."""
    refusal = PlainTextResponse("Send the agent's token as `Authorization: Bearer`.", 401)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope.get("headers", ())).get(b"authorization", b"").partition(b" ")[2]
        is_admitted = scope["type"] == "lifespan" or hmac.compare_digest(given, token.encode())
        await (app if is_admitted else refusal)(scope, receive, send)

    return guarded
