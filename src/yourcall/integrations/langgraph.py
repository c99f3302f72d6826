"""Runs any LangGraph graph to its end, turning each `interrupt()` into a request."""

import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from yourcall.integrations.extras import needs_extra

with needs_extra("langgraph"):
    from langchain_core.messages import BaseMessage
    from langchain_core.runnables import RunnableConfig
    from langgraph.pregel import Pregel
    from langgraph.runtime import get_runtime
    from langgraph.types import Command, StateSnapshot

from pydantic_core import to_jsonable_python

from yourcall.client.adapters import SCOPE, Scope, Wire, current_scope, run_blocking
from yourcall.integrations import interrupts
from yourcall.integrations.call_keys import KeyedOrdinals, keyed_scope
from yourcall.integrations.gating import ToolCall, perform
from yourcall.integrations.goals import goal
from yourcall.model.errors import Invalid, Unavailable
from yourcall.model.values import Json, derived_id

__all__ = ["ainvoke", "goal", "invoke"]

log = logging.getLogger(__name__)
Graph = Pregel[Any, Any, Any, Any]
_TURN, _RUN = "yourcall_turn", "yourcall_run"  # in the metadata of each checkpoint
_APPROVED = "yourcall_approved"
_DECLARED = {
    "name": "graph_turn",
    "source": "langgraph",
    "intent": {"en": "Work on the next input", "zh": "处理下一条输入"},
}


def invoke(graph: Graph, input: Any, config: RunnableConfig, **options: Any) -> Any:
    """`graph.invoke`, but it waits for people where the graph would stop, and then goes on.

    Called again in the same goal and run with the same input, it takes up where the graph stood.
    """
    scope = current_scope("invoke")
    thread = _Thread(graph, config, options, scope.entry.link.blocking, blocks=True)
    return run_blocking(thread.take(scope, input))


async def ainvoke(graph: Graph, input: Any, config: RunnableConfig, **options: Any) -> Any:
    """See `invoke`."""
    scope = current_scope("ainvoke")
    thread = _Thread(graph, config, options, scope.entry.link.awaiting, blocks=False)
    return await thread.take(scope, input)


@dataclass
class _Thread:
    """Runs a graph's thread. A turn, which handles one input, is an action, so one process
    runs it.
    """

    graph: Graph
    config: RunnableConfig
    options: Json
    wire: Wire
    blocks: bool

    async def take(self, scope: Scope, input: Any) -> Any:
        call, ordinal = scope.ordinals.take(self._checked_id(), _fingerprint(input))
        turn = derived_id(scope.entry.goal_id, scope.entry.run, call, ordinal)
        try:
            await self._finish_earlier(scope, turn, input)
            if outputs := await self._turn(scope, turn, input):
                return outputs[0]
        except BaseException:
            scope.ordinals.free(call, ordinal)
            raise
        return self._output(await self._last_of(turn) or await self._state())

    def _checked_id(self) -> str:
        given = self.config.get("configurable", {})
        if not self.graph.checkpointer or given.get("thread_id") is None:
            raise Invalid("The graph needs a checkpointer, and `config` a `thread_id`.")
        if given.get("checkpoint_id"):
            raise Invalid("`config` cannot have a `checkpoint_id`: a thread goes on from its last.")
        graphs = [self.graph, *(each for _, each in self.graph.get_subgraphs(recurse=True))]
        for option in ("interrupt_before", "interrupt_after"):
            if self.options.get(option) or any(getattr(g, f"{option}_nodes", ()) for g in graphs):
                raise Invalid(f"`{option}` has no question for a person. Call interrupt() instead.")
        return str(given["thread_id"])

    async def _finish_earlier(self, scope: Scope, turn: str, input: Any) -> None:
        """New input would drop the step that is waiting, though a person may yet approve it."""
        state = await self._state()
        marks: Json = dict(state.metadata or {})
        if not state.tasks or marks.get(_TURN) == turn or await self._last_of(turn):
            return
        if _TURN not in marks and input is None:
            return
        earlier = replace(scope, entry=replace(scope.entry, run=marks.get(_RUN) or None))
        try:
            await self._turn(earlier, marks.get(_TURN) or f"before-{turn}", None)
        except Unavailable:
            raise
        except Exception as error:
            log.warning("The thread's earlier input failed, and is dropped: %r", error)

    async def _turn(self, scope: Scope, turn: str, input: Any) -> list[Any]:
        """The graph's output, unless the turn had ended before."""
        call = ToolCall(
            _DECLARED,
            {},
            None,
            run=lambda edit: self._go_on(turn, scope.entry.run, input),
            store=lambda output: None,  # the checkpoint has it
        )
        return await perform(keyed_scope(scope, turn), self.wire, call)

    async def _go_on(self, turn: str, run: str | None, input: Any) -> Any:
        scope = current_scope("invoke")
        state = await self._state()
        marks = {**self.config.get("metadata", {}), _TURN: turn, _RUN: run or ""}
        is_new = (state.metadata or {}).get(_TURN) != turn
        if is_new and (overtaken := await self._last_of(turn)):
            return self._output(overtaken)
        if is_new and input is not None:
            output = await self._step(scope, input, marks)
            state = await self._state()
        else:
            output = self._output(state)
        while state.tasks:
            asked = [
                each for task in state.tasks if task.result is None for each in task.interrupts
            ]
            metadata: Json = dict(state.metadata or {})
            step, calls = json.loads(metadata.get(_APPROVED, "[null, []]"))
            if calls and step == metadata["step"] and not asked:
                await interrupts.confirm_repeat(keyed_scope(scope, turn, step), self.wire, calls)
            answers = await interrupts.answer_all(scope, self.wire, asked)
            # The tools run from the next checkpoint, which is all that a crash leaves.
            approved = [metadata["step"] + 1, interrupts.approved_calls(asked, answers)]
            noted = marks | {_APPROVED: json.dumps(approved)}
            output = await self._step(scope, Command(resume=answers) if answers else None, noted)
            state = await self._state()
        return output

    async def _step(self, scope: Scope, input: Any, marks: Json) -> Any:
        """A node starts again from its top, so its actions are numbered by the node's task."""
        outer = SCOPE.set(replace(scope, ordinals=KeyedOrdinals(_task)))
        try:
            config: RunnableConfig = {**self.config, "metadata": marks}
            options = {"durability": "sync"} | self.options
            return await self._either(
                self.graph.invoke, self.graph.ainvoke, input, config, **options
            )
        finally:
            SCOPE.reset(outer)

    async def _state(self) -> StateSnapshot:
        graph = self.graph
        state: StateSnapshot = await self._either(graph.get_state, graph.aget_state, self.config)
        return state

    async def _last_of(self, turn: str) -> StateSnapshot | None:
        search: Json = {"filter": {_TURN: turn}, "limit": 1}
        if self.blocks:
            found = list(self.graph.get_state_history(self.config, **search))
        else:
            found = [each async for each in self.graph.aget_state_history(self.config, **search)]
        return found[0] if found else None

    async def _either(
        self,
        blocking: Callable[..., Any],
        awaiting: Callable[..., Awaitable[Any]],
        *a: Any,
        **k: Any,
    ) -> Any:
        return blocking(*a, **k) if self.blocks else await awaiting(*a, **k)

    def _output(self, state: StateSnapshot) -> Any:
        channels = self.graph.output_channels
        if isinstance(channels, str):
            return state.values
        return {name: value for name, value in state.values.items() if name in channels}


def _task() -> tuple[object, int]:
    info = get_runtime().execution_info
    assert info
    return info.task_id, info.node_attempt


def _fingerprint(value: Any) -> Any:
    """The input as JSON, without the ids that LangGraph writes into messages."""
    if isinstance(value, BaseMessage):
        return [value.type, value.content]
    if isinstance(value, dict):
        return {str(key): _fingerprint(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_fingerprint(item) for item in value]
    return to_jsonable_python(value, bytes_mode="base64", fallback=lambda odd: type(odd).__name__)
