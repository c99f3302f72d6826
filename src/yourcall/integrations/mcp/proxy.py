"""`yourcall mcp proxy`: another server's tool calls go through the gate, and all else passes."""

import asyncio
import logging
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from yourcall.client.adapters import Scope
from yourcall.integrations import model_messages
from yourcall.integrations.gating import Outcome, ToolCall, gate
from yourcall.integrations.mcp import file_tools, hints, responses, tasks, transports
from yourcall.integrations.mcp.session import McpSession
from yourcall.integrations.toolbox import Toolbox
from yourcall.model.errors import GoalFinished, Invalid, Pending, Unavailable, YourCallError
from yourcall.model.values import Json, derived_id, new_id

log = logging.getLogger(__name__)
_WAIT = "yourcall_wait"
_WAIT_TOOL = {
    "name": _WAIT,
    "description": "Wait for a person's decision on a call that is still pending. It runs nothing: "
    "once there is a decision, make the original call again.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "request_id": {"type": "string"},
            "seconds": {"type": "number", "description": "Keep it under your own time limit."},
        },
        "required": ["request_id"],
    },
    "annotations": {"readOnlyHint": True},
}
_INPUT_WITHIN_SECONDS = 3600
# Variables that differ from one terminal, login or run of the host to the next.
_VOLATILE = re.compile(
    r"^(_|(OLD)?PWD|SHLVL|PATH|COLUMNS|LINES|STY|TMPDIR|INVOCATION_ID|JOURNAL_STREAM|GPG_TTY)$"
    r"|^(YOURCALL|SSH|XDG|DBUS|TMUX|VSCODE|CLAUDE|CODEX|GEMINI_CLI|KITTY|WEZTERM|WT_|XPC|__CF)"
    r"|(^|_)(I?TERM(INAL)?|SESSION|PID|DISPLAY|WINDOWID|XAUTHORITY|SECURITYSESSIONID)(_|$)"
)


async def serve(target: Sequence[str], headers: Json, toolbox: Toolbox, hold: float) -> None:
    """Serve on stdio until the client, or the server behind, goes."""
    name = urlsplit(target[0]).hostname if transports.is_url(target) else Path(target[0]).name
    identity = list(target), headers if transports.is_url(target) else _settings()
    session = McpSession(identity, f"Use the tools of {name}", hold)
    async with session.opened(), AsyncExitStack() as stack:
        upstream = await transports.connect(stack, target, headers)
        has_client_left = await Proxy(
            session,
            toolbox,
            await transports.listen(stack),
            upstream,
            None if transports.is_url(target) else file_tools.Folders(target),
        ).run()
    if not has_client_left:
        raise Unavailable(f"The MCP server {name} has ended.")


def _settings() -> list[tuple[str, str]]:
    """The environment may say which database or account the server behind acts on."""
    return sorted(each for each in os.environ.items() if not _VOLATILE.search(each[0]))


@dataclass
class _Exchange:
    """One call. Each time that the server asks for input, the client sends a new request."""

    request: Json
    task_id: str | None = None  # once the client has been given a task's handle for an answer


class Proxy:
    def __init__(
        self,
        session: McpSession,
        toolbox: Toolbox,
        client: transports.Transport,
        upstream: transports.Upstream,
        folders: file_tools.Folders | None,
    ) -> None:
        """`folders` is None if the server is on another machine."""
        self._folders = folders
        self._session = session
        self._toolbox = toolbox
        self._client = client
        self._upstream = upstream
        self._calls: dict[asyncio.Task[None], _Exchange] = {}
        self._callers: defaultdict[str, list[str]] = defaultdict(list)  # by what they call
        self._notes: dict[str, str] = {}  # for the model, by the task whose result they follow
        self._needing_input: dict[asyncio.Future[Json], str] = {}

    async def run(self) -> bool:
        """Until a side ends. True if that was the client."""
        both = [asyncio.create_task(self._from_client()), asyncio.create_task(self._from_server())]
        try:
            done, _ = await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (running := [*both, *self._calls]):
                task.cancel()
            await asyncio.wait(running)
        for task in done:
            task.result()
        return both[0] in done

    async def _from_client(self) -> None:
        while message := await self._client.receive():
            method = message.get("method")
            params = message.get("params") or {}
            if self._folders and method is None:
                self._folders.learn_roots(message.get("result") or {})
            if method != "tools/call":
                await self._upstream.forward(message)
            elif "id" in message:  # else it is malformed, and must not slip past the gate
                self._take_call(message | {"params": params})
            for task, exchange in (
                self._calls.items() if method == "notifications/cancelled" else ()
            ):
                if exchange.request["id"] == params.get("requestId"):
                    task.cancel()

    async def _from_server(self) -> None:
        while following := await self._upstream.for_the_client():
            message, request = following
            method = request.get("method")
            if final := tasks.result_within(method, message):
                responses.add_note(final, self._notes.pop(request["params"]["taskId"], ""))
            result = message.get("result") or {}
            if method == "tools/list" and "tools" in result and not result.get("nextCursor"):
                result["tools"].append(_WAIT_TOOL)
            if self._upstream.name:
                self._session.title = f"Use the tools of {self._upstream.name}"
            await self._client.send(message)

    def _take_call(self, request: Json) -> None:
        params = request["params"]
        if "inputResponses" in params or "requestState" in params:
            for following, round_ in self._needing_input.items():
                if round_ == _round(params, params) and not following.done():
                    following.set_result(request)
                    return
        task = asyncio.create_task(self._answer(exchange := _Exchange(request)))
        self._calls[task] = exchange
        task.add_done_callback(self._calls.pop)

    async def _answer(self, exchange: _Exchange) -> None:
        params = exchange.request["params"]
        name = params.get("name")
        arguments = params.get("arguments") or {}
        try:
            if not isinstance(name, str) or not isinstance(arguments, dict):
                raise Invalid("A call needs a `name`, and an object for its `arguments`.")
            if name == _WAIT:
                response = responses.said(await self._wait(arguments), is_error=False)
            else:
                # A server elsewhere may have been redeployed with other marks, or be away, in
                # which case no approval must be spent on it.
                meta = params.get("_meta") or {}
                tool = await self._upstream.tool(name, meta, afresh=self._folders is None)
                required = (tool.get("inputSchema") or {}).get("required") or ()
                if missing := [each for each in required if each not in arguments]:
                    raise Invalid(f"The call lacks these arguments: {', '.join(missing)}.")
                declared = hints.declare(self._toolbox, name, tool, arguments)
                call = self._call(exchange, declared, arguments, tool.get("inputSchema"))
                outcome = await self._session.within(lambda at: self._gate(at, call))
                response = responses.of(outcome, tool.get("outputSchema"))
        except Pending as pending:
            response = responses.said(_why_pending(pending))
        except YourCallError as error:
            response = responses.said(model_messages.trouble(error.code, str(error)))
        except TimeoutError:  # the client never came back with the input
            return
        except Exception:  # the client must not be left waiting
            log.exception("A call of %r failed in the proxy", name)
            response = responses.said(
                "yourcall's proxy failed, and this call's outcome is unknown."
            )
        if exchange.task_id is None:
            await self._client.send(response | {"id": exchange.request["id"]})

    async def _wait(self, arguments: Json) -> str:
        seconds = arguments.get("seconds") or self._session.hold
        if not isinstance(seconds, int | float):
            raise Invalid("`seconds` must be a number.")
        request = await self._session.ended(str(arguments.get("request_id")), seconds)
        if request["status"] == "pending":
            return "This is still pending. Wait again, or do other work."
        answer = model_messages.answer(request)
        return f"{answer}\nNothing has run. To go on, make the same call again."

    def _call(
        self, exchange: _Exchange, declared: Json, arguments: Json, schema: Json | None
    ) -> ToolCall[Json]:
        keeps_result = declared["irreversible"]  # what is only read stays out of the ledger
        call: ToolCall[Json] = ToolCall(
            declared,
            arguments,
            schema,
            run=lambda edit: self._run(exchange, edit, call.note),
            store=lambda response: response["result"] if keeps_result else None,
            failure=responses.failure,
            command="join_action",
            is_local=self._folders is not None,
        )
        if self._folders and declared["irreversible"] and not declared.get("judged_by"):
            call.declared |= file_tools.declare(declared["name"], arguments)
            call.look = partial(file_tools.look, self._folders, call.declared)
        return call

    async def _gate(self, scope: Scope, call: ToolCall[Json]) -> Outcome[Json]:
        likeness = derived_id(call.declared["name"], call.arguments)
        caller = new_id()
        callers = self._callers[likeness]
        call.declared |= {"caller": caller, "besides": callers.copy()}
        callers.append(caller)
        try:
            outcome = await gate(scope, self._session.wire, call)
        finally:
            callers.remove(caller)
            if not callers:
                del self._callers[likeness]
        if isinstance(outcome.error, GoalFinished):
            raise outcome.error
        if outcome.ran or outcome.error or call.declared["irreversible"]:
            return outcome
        return await self._gate(scope, call)  # it had joined another process's read

    async def _run(self, exchange: _Exchange, edit: Json | None, note: str) -> Json:
        while True:
            params = exchange.request["params"]
            sent = params if edit is None else params | {"arguments": edit}
            response = await self._upstream.ask(exchange.request | {"params": sent})
            if task := tasks.handle_of(response):
                exchange.task_id = task["taskId"]
                if note:
                    self._notes[task["taskId"]] = note
                await self._client.send(response)
                return await tasks.follow(self._upstream, task, params.get("_meta") or {})
            if (result := response.get("result", {})).get("resultType") != "input_required":
                return response
            following: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
            self._needing_input[following] = _round(params, result)
            try:
                await self._client.send(response)
                exchange.request = await asyncio.wait_for(following, _INPUT_WITHIN_SECONDS)
            finally:
                del self._needing_input[following]


def _round(params: Json, holder: Json) -> str:
    """What ties a server's request for input to the client's next request."""
    return derived_id(params.get("name"), params.get("arguments") or {}, holder.get("requestState"))


def _why_pending(pending: Pending) -> str:
    if pending.is_running:
        return model_messages.still_running(pending.url)
    return model_messages.still_pending(
        pending.request_id, pending.url, _WAIT, may_have_run=pending.may_have_run
    )
