"""Pydantic AI: a capability that gates tools, offers `ask_person` and charges model usage."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any, get_origin

from yourcall.client.adapters import plain
from yourcall.integrations import nesting
from yourcall.integrations.delegating_tools import only_delegates
from yourcall.integrations.extras import needs_extra

with needs_extra("models"):
    from pydantic_ai import Agent, FunctionToolset, RunContext, Tool, ToolDefinition, ToolReturn
    from pydantic_ai.capabilities import (
        AbstractCapability,
        WrapModelRequestHandler,
        WrapToolExecuteHandler,
    )
    from pydantic_ai.exceptions import ToolFailedError, ToolRetryError
    from pydantic_ai.messages import ModelRequest, ModelResponse, ToolCallPart, UserPromptPart
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from yourcall.client.adapters import current_scope
from yourcall.integrations import asking
from yourcall.integrations.clearance import Clearance
from yourcall.integrations.gating import Outcome, ToolCall, gate
from yourcall.integrations.goals import goal
from yourcall.integrations.parallel_calls import with_parallel_calls
from yourcall.integrations.toolbox import Toolbox
from yourcall.llm.usage import charge
from yourcall.model.values import Json, encode, new_id

__all__ = ["YourCall", "goal"]

_PASSED: ContextVar[Clearance | None] = ContextVar("yourcall_passed", default=None)


@dataclass
class YourCall(AbstractCapability[Any]):
    """Every tool asks first, but for those in `read_only`. `tools` has `@action`'s keywords."""

    read_only: str | Sequence[str] = ()
    tools: Mapping[str, Json] | None = None
    ask_person: bool = True

    def __post_init__(self) -> None:
        self._toolbox = Toolbox(self.read_only, self.tools)

    def get_toolset(self) -> FunctionToolset[Any] | None:
        tool = Tool(_ask_person, name=asking.NAME, description=asking.DESCRIPTION)
        return FunctionToolset([tool], id="yourcall") if self.ask_person else None

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _AsCleared(toolset)

    async def before_run(self, ctx: RunContext[Any]) -> None:
        current_scope("Agent.run")  # before the model is paid for

    async def wrap_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        handler: WrapModelRequestHandler,
    ) -> ModelResponse:
        scope = current_scope("Agent.run")
        turn = sum(isinstance(each, ModelResponse) for each in ctx.messages)
        async with nesting.heard_unless_inner(scope, scope.entry.link.awaiting, turn) as messages:
            latest = ctx.messages[-1]  # which the history keeps
            if messages and isinstance(latest, ModelRequest):
                new = (UserPromptPart(str(each), timestamp=each.at) for each in messages)
                latest.parts = [*latest.parts, *(it for it in new if it not in latest.parts)]
            return await handler(request_context)

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        scope = current_scope("Agent.run")
        usage = response.usage
        await charge(
            scope,
            scope.entry.link.awaiting,
            model=response.model_name,
            provider=response.provider_name,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            key=new_id(),
        )
        return response

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: Json,
        handler: WrapToolExecuteHandler,
    ) -> Any:
        scope = current_scope(tool_def.name)
        schema = tool_def.parameters_json_schema
        if self.ask_person and tool_def.name == asking.NAME:
            return await with_parallel_calls(scope, handler(args))

        def parse(edit: Json) -> Json:
            assert ctx.tool_manager and ctx.tool_manager.tools
            validator = ctx.tool_manager.tools[tool_def.name].args_validator
            parsed: Json = validator.validate_json(encode(edit), context=ctx.validation_context)
            return parsed

        hints = tool_def.annotations
        harmless = bool(hints and hints.read_only) or _only_delegates(ctx, tool_def.name)
        asker = nesting.subagent(ctx.agent.name if ctx.agent else None)
        declared = self._toolbox.declare(tool_def.name, harmless=harmless) | asker

        async def run(edit: Json | None) -> Any:
            given = args if edit is None else parse(edit)
            outer = _PASSED.set(Clearance(declared, given, partial(_shown, schema=schema)))
            try:
                return await handler(given)
            finally:
                _PASSED.reset(outer)

        gated = ToolCall(
            declared,
            _shown(args, schema),
            schema,
            run,
            validate=lambda edit: _shown(parse(edit), schema),
            store=lambda given: plain(given.return_value if _is_rich(given) else given),
            mask=_masked,
            toolbox=self._toolbox,
        )
        gating = gate(scope, scope.entry.link.awaiting, gated)
        try:
            outcome = await with_parallel_calls(scope, gating)
        except (ToolRetryError, ToolFailedError) as error:
            part: Any = error.tool_retry if isinstance(error, ToolRetryError) else error.tool_failed
            part.content = Outcome[Any](gated.note).beside(part.content)
            raise
        [result] = outcome.ran or [outcome.stored]
        if _is_rich(result):
            return replace(result, return_value=outcome.beside(result.return_value))
        return outcome.beside(result)


class _AsCleared(WrapperToolset[Any]):
    """Other capabilities' hooks run between the gate and this."""

    async def call_tool(
        self, name: str, tool_args: Json, ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if (clearance := _PASSED.get()) is None:
            return await super().call_tool(name, tool_args, ctx, tool)
        outer = _PASSED.set(None)  # it is not for the calls that this one makes
        try:
            with clearance.spent_on(name, tool_args):
                return await super().call_tool(name, tool_args, ctx, tool)
        finally:
            _PASSED.reset(outer)


def _is_rich(result: object) -> bool:
    return isinstance(result, ToolReturn)


def _masked(result: Any, masked: Callable[[Any], Any]) -> Any:
    if not _is_rich(result):
        return masked(result)
    return replace(result, return_value=masked(result.return_value), content=masked(result.content))


def _shown(args: Json, schema: Json) -> Json:
    """Shaped like the schema, which spreads out the fields of a tool's one model parameter."""
    shown: Json = plain(args)
    if len(shown) == 1 and isinstance(fields := next(iter(shown.values())), dict):
        properties = schema.get("properties", {}).keys()
        if properties and not shown.keys() & properties and fields.keys() <= properties:
            return fields
    return shown


async def _ask_person(question: str, options: list[str] | None = None) -> str:
    scope = current_scope(asking.NAME)
    return await asking.ask_person(scope, scope.entry.link.awaiting, question, options)


def _only_delegates(ctx: RunContext[Any], name: str) -> bool:
    tool = ctx.tool_manager.tools[name] if ctx.tool_manager and ctx.tool_manager.tools else None
    while source := getattr(tool, "source_tool", None):  # each combining toolset wraps it
        tool = source
    schema: Any = getattr(getattr(tool, "call_func", None), "__self__", None)
    if (function := getattr(schema, "function", None)) is None:
        return False
    context = [*inspect.signature(function).parameters][:1] if schema.takes_ctx else []
    return only_delegates(function, **dict.fromkeys(context, ctx))


def _is_agent_call(callee: Any) -> bool:
    """An output function is no tool, so nothing gates it."""
    agent = getattr(callee, "__self__", None)
    if type(agent) is not Agent or not callee.__name__.startswith(("run", "iter")):
        return False
    outputs = agent.output_type if isinstance(agent.output_type, list) else [agent.output_type]
    return all(isinstance(each, type) or get_origin(each) for each in outputs)


def _gating_inner_agents(iterate: Callable[..., Any]) -> Callable[..., Any]:
    """Every way of running an agent goes through `Agent.iter`, which has no global hook."""

    @wraps(iterate)
    def gated(agent: Agent[Any, Any], /, *args: Any, **options: Any) -> Any:
        if delegation := nesting.DELEGATION.get():
            given = [*(options.get("capabilities") or ())]
            present: list[Any] = []
            for each in (agent.root_capability, *given):
                if isinstance(each, AbstractCapability):
                    each.apply(present.append)
            if not any(isinstance(each, YourCall) for each in present):
                inherited = YourCall(ask_person=False)
                inherited._toolbox = delegation.toolbox
                options["capabilities"] = [*given, inherited]
        return iterate(agent, *args, **options)

    return gated


Agent.iter = _gating_inner_agents(Agent.iter)  # type: ignore[method-assign]
nesting.AGENT_CALLS.append(_is_agent_call)
