"""The OpenAI Agents SDK: `gated(agent)` gates tools, offers `ask_person` and charges usage."""

import copy
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial, wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from yourcall.client.adapters import plain
from yourcall.integrations import nesting
from yourcall.integrations.delegating_tools import only_delegates
from yourcall.integrations.extras import needs_extra

with needs_extra("openai-agents"):
    import agents
    from agents import Agent, AgentHooks, FunctionTool, ModelResponse, RunContextWrapper, Tool
    from agents import tool as sdk
    from agents.function_schema import function_schema
    from agents.items import TResponseInputItem
    from agents.models import get_default_model
    from agents.run import AgentRunner
    from agents.tool_context import ToolContext


from pydantic import BaseModel, ValidationError

from yourcall.client.adapters import current_scope
from yourcall.integrations import asking, model_messages
from yourcall.integrations.gating import Outcome, ToolCall, gate, revalidating
from yourcall.integrations.goals import goal
from yourcall.integrations.parallel_calls import with_parallel_calls
from yourcall.integrations.toolbox import Toolbox
from yourcall.llm.usage import charge
from yourcall.model.errors import Invalid
from yourcall.model.values import Json, encode, new_id

__all__ = ["gated", "goal"]

A = TypeVar("A", bound=Agent[Any])
# These run at the provider, and change nothing of yours.
_HARMLESS = (
    agents.CodeInterpreterTool,
    agents.FileSearchTool,
    agents.ImageGenerationTool,
    agents.WebSearchTool,
    sdk.ProgrammaticToolCallingTool,
    sdk.ToolSearchTool,
)
# For each run: the messages that it was given, each with its position and the item before that.
_ADDED: WeakKeyDictionary[RunContextWrapper[Any], list[tuple[int, list[TResponseInputItem], str]]]
_ADDED = WeakKeyDictionary()


def gated(
    agent: A,
    read_only: str | Sequence[str] = (),
    tools: Mapping[str, Json] | None = None,
    *,
    ask_person: bool = True,
) -> A:
    """Gate this agent, and each that it hands off to or uses as a tool, in place.

    Every tool asks first, but for those in `read_only`. `tools` has `@action`'s keywords.
    """
    _Gate(Toolbox(read_only, tools), ask_person).cover(agent)
    return agent


class _Gate:
    def __init__(self, toolbox: Toolbox, ask_person: bool) -> None:
        self._toolbox = toolbox
        self._offered = [_ask_person] if ask_person else []

    def cover(self, agent: Agent[Any]) -> None:
        if not isinstance(agent.hooks, _Hooks):
            agent.hooks = _Hooks(self, agent.hooks or AgentHooks())
            kind: type = type(agent)
            agent.__class__ = _gated_class(kind)  # which `Agent.clone` keeps

    def tools(self, own: list[Tool]) -> list[Tool]:
        return [*map(self._tool, own), *self._offered]

    def _tool(self, tool: Tool) -> Tool:
        if not isinstance(tool, FunctionTool):
            if isinstance(tool, _HARMLESS) or tool.name in self._toolbox.read_only:
                return tool
            raise Invalid(
                f"yourcall gates function tools and MCP servers, not a {type(tool).__name__}. "
                f"Make it a function tool, or name {tool.name!r} in `read_only` to let it pass."
            )
        if isinstance(tool._agent_instance, Agent):  # what it does is done by its own tools
            self.cover(tool._agent_instance)
            return self._delegating(tool)
        raising = sdk.set_function_tool_failure_error_function(copy.copy(tool), None)
        raising.timeout_behavior = "raise_exception"

        async def invoke(context: ToolContext[Any], text: str) -> Any:
            made: list[ToolCall[Any]] = []
            try:
                return await self._call(raising, context, text, made)
            except Exception as error:
                if (told := await _as_the_sdk_tells(tool, context, error)) is None:
                    raise
                return Outcome[Any](made[0].note if made else "").beside(told)

        outer = copy.copy(tool)
        outer.on_invoke_tool = invoke
        outer.timeout_seconds = None  # it is for the tool, not for the person
        return outer

    def _delegating(self, tool: FunctionTool) -> FunctionTool:
        outer = copy.copy(tool)
        own = outer.on_invoke_tool

        async def invoke(context: ToolContext[Any], text: str) -> Any:
            with nesting.within(self._toolbox, tool.name):
                return await own(context, text)

        outer.on_invoke_tool = invoke
        return outer

    async def _call(
        self, tool: FunctionTool, context: ToolContext[Any], text: str, made: list[ToolCall[Any]]
    ) -> Any:
        scope = current_scope(tool.name)
        raw = _parsed_input(tool, text)
        try:
            shown, given = revalidating(raw, validate := partial(_validated, tool))
        except ValidationError as error:
            return model_messages.trouble("invalid", str(error))

        async def run(edit: Json | None) -> Any:
            context.tool_arguments = encode(given if edit is None else edit).decode()
            return await sdk.invoke_function_tool(
                function_tool=tool, context=context, arguments=context.tool_arguments
            )

        hints = tool.mcp_annotations
        function = getattr(tool, "__wrapped__", None)
        harmless = bool(hints and hints.read_only_hint) or only_delegates(function)
        declared = self._toolbox.declare(tool.qualified_name, harmless=harmless)
        declared |= nesting.subagent(context.agent.name if context.agent else None)
        call = ToolCall(declared, shown, tool.params_json_schema, run, validate)
        call.toolbox = self._toolbox
        made.append(call)
        outcome = await with_parallel_calls(scope, gate(scope, scope.entry.link.awaiting, call))
        if outcome.ran and not outcome.note:
            return outcome.ran[0]
        return model_messages.spell(
            outcome.beside(plain(outcome.ran[0]) if outcome.ran else outcome.stored)
        )


def _parsed_input(tool: FunctionTool, text: str) -> Json:
    """The error does not quote the text, which may hold a credential."""
    with suppress(ValueError):
        if isinstance(parsed := json.loads(text or "{}"), dict):
            return parsed
    raise agents.ModelBehaviorError(f"Invalid JSON input for tool {tool.name}")


def _validated(tool: FunctionTool, arguments: Json) -> Json:
    """What the function will be given. A tool with no function of its own validates nothing."""
    function = getattr(tool, "__wrapped__", None)
    if not inspect.isroutine(function):
        return arguments
    shown: Json = plain(_parameters(function).model_validate(arguments))
    return shown


@lru_cache(1024)
def _parameters(function: Callable[..., Any]) -> type[BaseModel]:
    schema = function_schema(function, use_docstring_info=False, strict_json_schema=False)
    return schema.params_pydantic_model


async def _as_the_sdk_tells(
    tool: FunctionTool, context: ToolContext[Any], error: Exception
) -> str | None:
    if isinstance(error, agents.ToolTimeoutError):
        return None if tool.timeout_behavior == "raise_exception" else str(error)
    if not isinstance(tool.on_invoke_tool, sdk._FailureHandlingFunctionToolInvoker):
        return None
    return await sdk.maybe_invoke_function_tool_failure_error_function(
        function_tool=tool, context=context, error=error
    )


@cache
def _gated_class(kind: type[Agent[Any]]) -> type[Agent[Any]]:
    """Tools from MCP servers exist only in what `get_all_tools` returns."""

    async def get_all_tools(agent: Agent[Any], run_context: RunContextWrapper[Any]) -> list[Tool]:
        if not isinstance(agent.hooks, _Hooks):
            raise Invalid(f"The hooks of {agent.name!r} were replaced. Call `gated` on it again.")
        current_scope("Runner.run")  # before the model is paid for
        return agent.hooks.gate.tools(await kind.get_all_tools(agent, run_context))

    if "yourcall_gated" in vars(kind):
        return kind
    return type(kind.__name__, (kind,), {"get_all_tools": get_all_tools, "yourcall_gated": True})


class _Hooks(AgentHooks[Any]):
    """The agent's own hooks, and ours."""

    def __init__(self, gate: _Gate, own: AgentHooks[Any]) -> None:
        self.gate = gate
        self._own = own
        for name in dir(AgentHooks):
            if name.startswith("on_") and name not in vars(_Hooks):
                setattr(self, name, getattr(own, name))

    async def on_handoff(
        self, context: RunContextWrapper[Any], agent: Agent[Any], source: Agent[Any]
    ) -> None:
        self.gate.cover(agent)
        await self._own.on_handoff(context, agent=agent, source=source)

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        await _add_messages(context, input_items)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        scope = current_scope("Runner.run")
        usage = response.usage
        chosen = agent.model or get_default_model()
        await charge(
            scope,
            scope.entry.link.awaiting,
            model=chosen if isinstance(chosen, str) else getattr(chosen, "model", None),
            provider=None,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.input_tokens_details.cached_tokens,
            cache_write_tokens=usage.input_tokens_details.cache_write_tokens or 0,
            key=new_id(),
        )
        await self._own.on_llm_end(context, agent, response)


async def _add_messages(context: RunContextWrapper[Any], items: list[TResponseInputItem]) -> None:
    """The SDK builds each turn's input anew, so people's earlier messages are put back in it.

    One whose place is gone is left out: the provider keeps the conversation, or a filter cut it.
    """
    scope = current_scope("Runner.run")
    added = _ADDED.setdefault(context, [])
    async with nesting.heard_unless_inner(scope, scope.entry.link.awaiting, len(items)) as messages:
        added += [(len(items), items[-1:], str(each)) for each in messages]
    own = [*items]
    for position, before, text in reversed(added):
        if own[position - 1 : position] == before:
            items.insert(position, {"role": "user", "content": text})


@agents.function_tool(name_override=asking.NAME, description_override=asking.DESCRIPTION)
async def _ask_person(question: str, options: list[str] | None = None) -> str:
    scope = current_scope(asking.NAME)
    asked = asking.ask_person(scope, scope.entry.link.awaiting, question, options)
    return await with_parallel_calls(scope, asked)


def _is_agent_call(callee: Any) -> bool:
    return callee in (agents.Runner.run, agents.Runner.run_sync, agents.Runner.run_streamed)


def _gating_inner_agents(run: Callable[..., Any]) -> Callable[..., Any]:
    """A copy is gated, since the agent itself may also be run outside a goal."""

    @wraps(run)
    def gated_run(runner: Any, starting_agent: Agent[Any], *args: Any, **options: Any) -> Any:
        delegation = nesting.DELEGATION.get()
        if delegation and not isinstance(starting_agent.hooks, _Hooks):
            starting_agent = copy.copy(starting_agent)
            _Gate(delegation.toolbox, ask_person=False).cover(starting_agent)
        return run(runner, starting_agent, *args, **options)

    return gated_run


for _name in ("run", "run_sync", "run_streamed"):
    setattr(AgentRunner, _name, _gating_inner_agents(getattr(AgentRunner, _name)))
nesting.AGENT_CALLS.append(_is_agent_call)
