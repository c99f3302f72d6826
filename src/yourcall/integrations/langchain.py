"""LangChain and LangGraph: middleware that gates tool calls."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from yourcall.client.adapters import plain
from yourcall.integrations import nesting
from yourcall.integrations.delegating_tools import only_delegates
from yourcall.integrations.extras import needs_extra

with needs_extra("langgraph"):
    from langchain.agents.middleware import AgentMiddleware, ModelResponse, ToolCallRequest
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
    from langchain_core.tools import BaseTool, StructuredTool
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
    from langgraph.prebuilt import ToolNode
    from langgraph.pregel import Pregel
    from langgraph.types import Command
from pydantic import BaseModel, Field, ValidationError, create_model

from yourcall.client.adapters import Scope, Wire, current_scope, run_blocking
from yourcall.integrations import asking, model_messages
from yourcall.integrations.call_keys import keyed_scope
from yourcall.integrations.clearance import Clearance
from yourcall.integrations.gating import Outcome, ToolCall, gate, revalidating
from yourcall.integrations.goals import goal
from yourcall.integrations.parallel_calls import with_parallel_calls
from yourcall.integrations.toolbox import Toolbox
from yourcall.llm.usage import charge
from yourcall.model.values import Json, new_id

__all__ = ["YourCall", "goal"]

# Anthropic's models fill in either the first of these or the others.
_CACHE_WRITES = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
_AGENT_NODES = {"__start__", "model", "tools"}
_MIDDLEWARE_NODES = (".before_agent", ".before_model", ".after_model", ".after_agent")
# The runtime of the call that has passed the gate, and is on its way to its tool.
_PASSED: ContextVar[tuple[object, Clearance] | None] = ContextVar("yourcall_passed", default=None)
Result = Any  # a ToolMessage, a Command, or a list of them


class YourCall(AgentMiddleware[Any, Any]):
    """Every tool asks first, but for those in `read_only`. `tools` has `@action`'s keywords.

    A graph of your own passes `wrap_tool_call` and `awrap_tool_call` to its `ToolNode`.
    """

    def __init__(
        self,
        read_only: str | Sequence[str] = (),
        tools: Mapping[str, Json] | None = None,
        *,
        ask_person: bool = True,
    ) -> None:
        self._toolbox = Toolbox(read_only, tools)
        self.tools = [_ASK_PERSON] if ask_person else []

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        async def execute(given: ToolCallRequest) -> Result:
            return handler(given)

        scope = current_scope(request.tool_call["name"])
        return run_blocking(self._gate(scope, scope.entry.link.blocking, request, execute))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        scope = current_scope(request.tool_call["name"])
        gating = self._gate(scope, scope.entry.link.awaiting, request, handler)
        return await with_parallel_calls(scope, gating)

    def wrap_model_call(self, request: Any, handler: Callable[[Any], ModelResponse[Any]]) -> Any:
        scope = current_scope("invoke")

        async def call(given: Any) -> ModelResponse[Any]:
            return handler(given)

        return run_blocking(_model_turn(scope, scope.entry.link.blocking, request, call))

    async def awrap_model_call(
        self, request: Any, handler: Callable[[Any], Awaitable[ModelResponse[Any]]]
    ) -> Any:
        scope = current_scope("ainvoke")
        return await _model_turn(scope, scope.entry.link.awaiting, request, handler)

    async def _gate(
        self,
        scope: Scope,
        wire: Wire,
        request: ToolCallRequest,
        execute: Callable[[ToolCallRequest], Awaitable[Result]],
    ) -> Result:
        call = request.tool_call
        tool = request.tool
        info = request.runtime.execution_info
        answer = partial(ToolMessage, tool_call_id=call["id"], name=call["name"])
        harmless = _is_marked_read_only(tool) or _only_delegates(tool)
        declared = self._toolbox.declare(call["name"], harmless=harmless)
        declared |= nesting.subagent(
            request.runtime.config.get("metadata", {}).get("lc_agent_name")
        )
        if info and info.thread_id:  # a checkpoint keeps these ids, and goes on from the middle
            scope = keyed_scope(scope, info.task_id, call["id"])
            declared["retries_get_new_keys"] = True
        validate = partial(_validated, tool)
        try:
            shown, given = revalidating(call["args"], validate)
        except ValidationError as error:
            return answer(model_messages.trouble("invalid", str(error)), status="error")
        if tool is _ASK_PERSON:
            return answer(await asking.ask_person(scope, wire, **shown))

        async def run(edit: Json | None) -> Result:
            arguments = given if edit is None else edit
            outer = _PASSED.set((request.runtime, Clearance(declared, arguments, validate)))
            try:
                return await execute(request.override(tool_call={**call, "args": arguments}))
            finally:
                _PASSED.reset(outer)

        gated = ToolCall(declared, shown, _schema(tool), run, validate, _stored, _failure, _masked)
        gated.toolbox = self._toolbox
        outcome = await gate(scope, wire, gated)
        if outcome.error:
            return answer(outcome.note, status="error")
        result = outcome.ran[0] if outcome.ran else _restored(outcome.stored, answer)
        for message in _messages(result):
            message.tool_call_id = call["id"] or ""  # a replay may have come under a new id
            message.content = _with_note(message.content, outcome)
        return result


def _is_marked_read_only(tool: BaseTool | None) -> bool:
    """Tools that were loaded from an MCP server have its annotations for metadata."""
    return bool(tool and (tool.metadata or {}).get("readOnlyHint"))


def _validated(tool: BaseTool | None, arguments: Json) -> Json:
    """What the tool will be given, but for what the graph injects."""
    public = tool.tool_call_schema if tool else None
    if not (tool and isinstance(public, type) and issubclass(public, BaseModel)):
        return arguments
    whole: Any = tool.args_schema or public  # only the tool's own has its validators
    shown: Json = plain(_without_injected(whole, public).model_validate(arguments))
    return shown


@lru_cache(1024)
def _without_injected(whole: type[BaseModel], public: type[BaseModel]) -> type[BaseModel]:
    injected = whole.model_fields.keys() - public.model_fields.keys()
    hidden: Any = {name: (Any, Field(None, exclude=True)) for name in injected}
    return create_model(whole.__name__, __base__=whole, **hidden) if hidden else whole


def _schema(tool: BaseTool | None) -> Json | None:
    schema: Any = tool.tool_call_schema if tool else None
    found: Json | None = getattr(schema, "model_json_schema", lambda: None)()
    return schema if isinstance(schema, dict) else found


def _messages(result: Result) -> list[ToolMessage]:
    if isinstance(result, Command):
        update = result.update
        return _messages(update.get("messages", []) if isinstance(update, dict) else update)
    if isinstance(result, list):
        return [message for part in result for message in _messages(part)]
    return [result] if isinstance(result, ToolMessage) else []


def _failure(result: Result) -> str | None:
    return next((message.text for message in _messages(result) if message.status == "error"), None)


def _masked(result: Result, masked: Callable[[Any], Any]) -> Result:
    for message in _messages(result):
        message.content = masked(message.content)
    return result


def _stored(result: Result) -> Any:
    """A plain result stays readable. A command or an artifact is kept as a checkpoint would be."""
    if isinstance(result, ToolMessage) and result.artifact is None:
        return result.content
    kind, packed = JsonPlusSerializer().dumps_typed(result)
    return {"langgraph": kind, "hex": packed.hex()}


def _restored(stored: Any, answer: Callable[..., ToolMessage]) -> Result:
    if isinstance(stored, dict) and stored.keys() == {"langgraph", "hex"}:
        strict = JsonPlusSerializer(allowed_msgpack_modules=None)
        return strict.loads_typed((stored["langgraph"], bytes.fromhex(stored["hex"])))
    return answer(stored if isinstance(stored, list) else model_messages.spell(stored or ""))


def _with_note(content: Any, outcome: Outcome[Any]) -> Any:
    if isinstance(content, list) and outcome.note:
        return [*content, {"type": "text", "text": outcome.note}]
    return outcome.beside(content)


async def _model_turn(
    scope: Scope, wire: Wire, request: Any, call: Callable[[Any], Awaitable[ModelResponse[Any]]]
) -> ModelResponse[Any]:
    """People's messages go in front of the reply too, so that the graph's state keeps them."""
    turn = sum(isinstance(each, AIMessage) for each in request.messages)
    async with nesting.heard_unless_inner(scope, wire, turn) as messages:
        known = {each.id for each in request.messages}
        new = [HumanMessage(str(each), id=each.id) for each in messages if each.id not in known]
        response = await call(request.override(messages=[*request.messages, *new]))
    await _charge(scope, wire, response)
    return replace(response, result=[*new, *response.result]) if new else response


async def _charge(scope: Scope, wire: Wire, response: ModelResponse[Any]) -> None:
    for message in response.result:
        if isinstance(message, AIMessage) and (usage := message.usage_metadata):
            cached: Json = dict(usage.get("input_token_details", {}))
            await charge(
                scope,
                wire,
                model=message.response_metadata.get("model_name"),
                provider=message.response_metadata.get("model_provider"),
                input_tokens=usage["input_tokens"],
                output_tokens=usage["output_tokens"],
                cache_read_tokens=cached.get("cache_read") or 0,
                cache_write_tokens=sum(cached.get(name) or 0 for name in _CACHE_WRITES),
                key=new_id(),
            )


def _ask_person(question: str, options: list[str] | None = None) -> str:
    raise AssertionError("the middleware answers for this tool")


_ASK_PERSON = StructuredTool.from_function(
    _ask_person, name=asking.NAME, description=asking.DESCRIPTION
)


def _only_delegates(tool: BaseTool | None) -> bool:
    functions = [*filter(None, (getattr(tool, name, None) for name in ("func", "coroutine")))]
    if functions and functions[0].__module__ == "deepagents.middleware.subagents":
        graphs = inspect.getclosurevars(functions[0]).nonlocals.get("subagent_graphs")
        return bool(graphs) and all(map(_is_agent, dict(graphs or {}).values()))
    return bool(functions) and all(map(only_delegates, functions))


def _is_agent(graph: Any) -> bool:
    """As `create_agent` makes it. Nothing gates the nodes of another graph."""
    if not isinstance(graph, Pregel) or "ls_integration" not in (graph.config or {}).get(
        "metadata", {}
    ):
        return False
    return all(name in _AGENT_NODES or name.endswith(_MIDDLEWARE_NODES) for name in graph.nodes)


def _is_agent_call(callee: Any) -> bool:
    runs = getattr(callee, "__name__", "") in ("invoke", "ainvoke", "stream", "astream")
    return runs and _is_agent(getattr(callee, "__self__", None))


def _clearance(request: ToolCallRequest) -> Clearance | None:
    passed = _PASSED.get()
    return passed[1] if passed and passed[0] is request.runtime else None


def _as_cleared(request: ToolCallRequest) -> AbstractContextManager[None]:
    call = request.tool_call
    clearance = _clearance(request)
    return clearance.spent_on(call["name"], call["args"]) if clearance else nullcontext()


def _inherited_gate(request: ToolCallRequest) -> YourCall | None:
    """For a call of an inner agent that has no middleware of ours."""
    delegation = nesting.DELEGATION.get()
    if delegation is None or _clearance(request):
        return None
    inherited = YourCall(ask_person=False)
    inherited._toolbox = delegation.toolbox
    return inherited


def _execute_sync(node: ToolNode, request: ToolCallRequest, *rest: Any) -> Any:
    def execute(given: ToolCallRequest) -> Any:
        with _as_cleared(given):
            return _EXECUTE_SYNC(node, given, *rest)

    inherited = _inherited_gate(request)
    return inherited.wrap_tool_call(request, execute) if inherited else execute(request)


async def _execute_async(node: ToolNode, request: ToolCallRequest, *rest: Any) -> Any:
    async def execute(given: ToolCallRequest) -> Any:
        with _as_cleared(given):
            return await _EXECUTE_ASYNC(node, given, *rest)

    inherited = _inherited_gate(request)
    return await (inherited.awrap_tool_call(request, execute) if inherited else execute(request))


# LangGraph has no hook behind all middleware, nor one for the tools of a graph that a tool invokes.
_EXECUTE_SYNC, _EXECUTE_ASYNC = ToolNode._execute_tool_sync, ToolNode._execute_tool_async
ToolNode._execute_tool_sync = _execute_sync  # type: ignore[method-assign, assignment]
ToolNode._execute_tool_async = _execute_async  # type: ignore[method-assign, assignment]
nesting.AGENT_CALLS.append(_is_agent_call)
