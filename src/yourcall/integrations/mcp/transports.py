"""The two sides of the proxy. Messages stay plain JSON, so any version of the protocol passes."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, suppress
from itertools import chain
from typing import Any, cast

from yourcall.integrations.extras import needs_extra

with needs_extra("mcp"):
    import anyio
    import mcp_types as types
    from mcp import StdioServerParameters, stdio_client, stdio_server
    from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
    from mcp.shared import inbound
    from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
    from mcp.shared.message import ClientMessageMetadata, SessionMessage

import httpx2

from yourcall.model.errors import Invalid
from yourcall.model.values import Json, new_id

RequestId = int | str
_MAX_PAGES = 1000
_NOT_CONNECTED = httpx2.ConnectError, httpx2.ConnectTimeout
_UNSENT = ". The server could not be reached."
_UNANSWERED = ". The server did not answer, and the call may have taken effect."


class Transport:
    def __init__(self, streams: tuple[Any, ...]) -> None:
        self._reader, self._writer = streams[:2]

    async def receive(self) -> Json | None:
        """None at the end. The transport has already answered what was malformed."""
        async for item in self._reader:
            if isinstance(item, SessionMessage):
                message: Json = item.message.model_dump(by_alias=True, exclude_unset=True)
                if getattr(item.metadata, "error_type", None) is ConnectionClosedError:
                    is_unsent = isinstance(getattr(item.metadata, "cause", None), _NOT_CONNECTED)
                    message["error"]["message"] += _UNSENT if is_unsent else _UNANSWERED
                if not self._is_held_back(message, item.metadata):
                    return message
        return None

    def _is_held_back(self, message: Json, metadata: object) -> bool:
        return False

    async def send(self, message: Json, headers: dict[str, str] | None = None) -> None:
        typed = types.jsonrpc_message_adapter.validate_python({"jsonrpc": "2.0"} | message)
        metadata = ClientMessageMetadata(headers=headers) if headers else None
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):  # `receive` ends too
            await self._writer.send(SessionMessage(typed, metadata))


class Upstream(Transport):
    """The server, and what its responses have said of it."""

    def __init__(self, streams: tuple[Any, ...]) -> None:
        super().__init__(streams)
        self.name: str | None = None
        self._version: str | None = None  # as agreed by `initialize`
        self._tools: dict[str, Json] = {}
        self._unanswered: dict[RequestId, tuple[Json, int]] = {}  # with the number of their session
        self._initialize: Json | None = None  # as the client sent it
        self._session = 0
        self._renewing = asyncio.Lock()
        self._resending: dict[RequestId, asyncio.Task[None]] = {}
        self._asked: dict[RequestId, asyncio.Future[Json]] = {}

    async def forward(self, message: Json) -> None:
        """Over HTTP it needs headers, which a client on stdio never made."""
        params = message.get("params") or {}
        method = message.get("method", "")
        if method and "id" in message:
            self._unanswered[message["id"]] = message, self._session
        stamped = (params.get("_meta") or {}).get(types.PROTOCOL_VERSION_META_KEY)
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: stamped or self._version}
        if stamped:
            headers[inbound.MCP_METHOD_HEADER] = method
            bearer = (
                "taskId"
                if method.startswith("tasks/")
                else inbound.NAME_BEARING_METHODS.get(method)
            )
            if isinstance(name := params.get(bearer), str):
                headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
            if method == "tools/call":
                mirrored = inbound.x_mcp_header_map(
                    self._tools.get(str(name), {}).get("inputSchema")
                )
                headers |= inbound.mcp_param_headers(mirrored, params.get("arguments") or {})
        given = {key: value for key, value in headers.items() if value}
        if method == "initialize":
            self._initialize = message
            given[MCP_SESSION_ID] = ""  # see `_without_empty_session`
        await self.send(message, given)

    def _is_held_back(self, message: Json, metadata: object) -> bool:
        """A server that has restarted answers 404 without running the request. The protocol then
        requires a new session, which a client on stdio knows nothing of. It is tried once.
        """
        id_ = message.get("id", "")
        if "method" in message or id_ not in self._unanswered:
            return False
        if id_ in self._resending:
            del self._resending[id_]
            return False
        request, session = self._unanswered[id_]
        is_lost = getattr(metadata, "error_type", None) is SessionNotFoundError
        if is_lost and self._initialize and request["method"] != "initialize":
            self._resending[id_] = asyncio.create_task(self._resend(request, session))
        return id_ in self._resending

    async def _resend(self, request: Json, session: int) -> None:
        async with self._renewing:
            if session == self._session and self._initialize:
                await self.ask(self._initialize | {"id": f"yourcall-{new_id()}"})
                await self.forward({"method": "notifications/initialized"})
                self._tools.clear()
                self._session += 1
        await self.forward(request)

    async def ask(self, request: Json) -> Json:
        """Send a request, and keep its response from the client."""
        response = self._asked[request["id"]] = asyncio.Future[Json]()
        try:
            await self.forward(request)
            return await response
        finally:
            del self._asked[request["id"]]

    async def for_the_client(self) -> tuple[Json, Json] | None:
        """The next message that is not ours, and the request that it answers, if any."""
        while message := await self.receive():
            if "method" in message:
                if message["method"] == "notifications/tools/list_changed":
                    self._tools.clear()
                return message, {}
            request, _ = self._unanswered.pop(message["id"], ({}, 0))
            if request.get("method") in ("initialize", "server/discover", "tools/list"):
                self._learn(request["method"], message.get("result") or {})
            if (response := self._asked.get(message["id"])) is None:
                return message, request
            if not response.done():
                response.set_result(message)
        return None

    async def tool(self, name: str, meta: Json, *, afresh: bool = False) -> Json:
        """As listed, or empty if the listing fails. The client need not have listed the tools."""
        meta = {key: value for key, value in meta.items() if key != "progressToken"}
        page: Json = {"_meta": meta} if meta else {}
        if name in self._tools and not afresh:
            return self._tools[name]
        for _ in range(_MAX_PAGES):
            listing = {"id": f"yourcall-{new_id()}", "method": "tools/list", "params": page}
            response = await self.ask(listing)
            if response.get("error", {}).get("message", "").endswith(_UNSENT):
                raise Invalid("The MCP server could not be reached, so nothing was sent to it.")
            if "tools" not in (result := response.get("result", {})):
                break
            for tool in (each for each in result["tools"] if each["name"] == name):
                return dict(tool)
            if not (cursor := result.get("nextCursor")):
                raise Invalid(f"The MCP server has no tool {name!r}. Call one that it lists.")
            page = page | {"cursor": cursor}
        return {}

    def _learn(self, method: str, result: Json) -> None:
        if method == "initialize":
            self._version = result.get("protocolVersion")
        info = result.get("serverInfo") or result.get("_meta", {}).get(types.SERVER_INFO_META_KEY)
        self.name = (info and (info.get("title") or info.get("name"))) or self.name
        self._tools |= {tool["name"]: tool for tool in result.get("tools", ())}


def is_url(target: Sequence[str]) -> bool:
    return target[0].startswith(("http://", "https://"))


async def _without_empty_session(request: httpx2.Request) -> None:
    """The SDK would send the lost session's id with `initialize` too."""
    if request.headers.get(MCP_SESSION_ID) == "":
        del request.headers[MCP_SESSION_ID]


async def connect(stack: AsyncExitStack, target: Sequence[str], headers: Json) -> Upstream:
    if is_url(target):
        http = httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None))
        http.event_hooks["request"].append(_without_empty_session)
        await stack.enter_async_context(http)
        transport = streamable_http_client(
            target[0], http_client=http, keep_open_on_network_error=True
        )
    else:
        env = {key: value for key, value in os.environ.items() if key != "YOURCALL_TOKEN"}
        transport = stdio_client(
            StdioServerParameters(command=target[0], args=[*target[1:]], env=env)
        )
    try:
        return Upstream(await stack.enter_async_context(transport))
    except OSError as error:
        raise Invalid(f"Cannot start {target[0]}: {error.strerror}.") from None


async def listen(stack: AsyncExitStack) -> Transport:
    """The SDK's own reader of stdin cannot be stopped, and would outlive the server behind."""
    lines = asyncio.Queue[str | None]()
    loop = asyncio.get_running_loop()

    def read() -> None:
        stdin = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
        with stdin, suppress(RuntimeError):  # the loop has ended
            for line in chain(stdin, [None]):
                loop.call_soon_threadsafe(lines.put_nowait, line)

    async def incoming() -> AsyncIterator[str]:
        while (line := await lines.get()) is not None:
            yield line

    threading.Thread(target=read, daemon=True).start()
    streams = await stack.enter_async_context(stdio_server(cast(Any, incoming())))
    stack.callback(lines.put_nowait, None)
    for stream in streams:
        stack.push_async_callback(stream.aclose)
    return Transport(streams)
