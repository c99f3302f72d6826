"""LangGraph with interrupt() and durability="sync".

Variants: default (async saver, results appended to a list), sync (blocking saver on threads),
delta (DeltaChannel history), overwrite (state keeps only the last result).
"""

import harness  # first: switches tracing off

# isort: split
import asyncio
import operator
import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, TypedDict

from langgraph.channels import DeltaChannel
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

Node = Callable[[Any], harness.Json]
PRAGMAS = "SELECT journal_mode, synchronous FROM pragma_journal_mode, pragma_synchronous"


def extend(history: list[str], writes: Sequence[list[str]]) -> list[str]:
    return history + [item for write in writes for item in write]


class Appending(TypedDict, total=False):
    run: str
    left: int
    approved: bool
    results: Annotated[list[str], operator.add]


class Delta(TypedDict, total=False):
    run: str
    left: int
    approved: bool
    results: Annotated[list[str], DeltaChannel(extend)]


class Overwriting(TypedDict, total=False):
    run: str
    left: int
    approved: bool
    results: list[str]


def as_coroutine(node: Node) -> Callable[[Any], Awaitable[harness.Json]]:
    async def call(state: Any) -> harness.Json:
        return node(state)

    return call


class LangGraph(harness.Peer):
    async def connect(self) -> Any:
        saver: Any
        if self.backend == "postgres":
            from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
            from psycopg.rows import dict_row
            from psycopg_pool import AsyncConnectionPool

            options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
            pool: Any = AsyncConnectionPool(harness.PG, max_size=20, kwargs=options, open=False)
            saver = AsyncPostgresSaver(await self.stack.enter_async_context(pool))
            await saver.setup()
            return saver
        if self.variant == "sync":
            from langgraph.checkpoint.sqlite import SqliteSaver

            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
            saver = SqliteSaver(sqlite3.connect(harness.SQLITE, check_same_thread=False))
            saver.setup()
            row = saver.conn.execute(PRAGMAS).fetchone()
        else:
            from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

            opened = AsyncSqliteSaver.from_conn_string(str(harness.SQLITE))
            saver = await self.stack.enter_async_context(opened)
            await saver.setup()
            (row,) = await saver.conn.execute_fetchall(PRAGMAS)
        self.settings |= {"journal_mode": row[0], "synchronous": row[1]}
        return saver

    async def open(self, *, decider: bool) -> None:
        self.settings["durability"] = "sync"
        self.saver = await self.connect()
        state: Any = {"delta": Delta, "overwrite": Overwriting}.get(self.variant, Appending)
        wrap: Any = (lambda node: node) if self.variant == "sync" else as_coroutine

        cycle: Any = StateGraph(state)
        cycle.add_node("prepare", wrap(lambda _: {"results": [harness.payload()]}))
        cycle.add_node("approve", wrap(lambda _: {"approved": interrupt("approve?")}))
        cycle.add_node("act", wrap(lambda s: {"results": [harness.approved_step(s["run"])]}))
        for edge in ((START, "prepare"), ("prepare", "approve"), ("approve", "act"), ("act", END)):
            cycle.add_edge(*edge)
        self.cycle = cycle.compile(checkpointer=self.saver)

        loop: Any = StateGraph(state)
        loop.add_node(
            "step", wrap(lambda s: {"results": [harness.payload()], "left": s["left"] - 1})
        )
        loop.add_edge(START, "step")
        loop.add_conditional_edges("step", wrap(lambda s: "step" if s["left"] else END))
        self.loop = loop.compile(checkpointer=self.saver)

    async def invoke(self, graph: Any, value: object, run: str) -> Any:
        config = {"configurable": {"thread_id": run}, "recursion_limit": 2000}
        if self.variant == "sync":
            return await asyncio.to_thread(graph.invoke, value, config, durability="sync")
        return await graph.ainvoke(value, config, durability="sync")

    async def start(self, run: str) -> None:
        result = await self.invoke(self.cycle, {"run": run}, run)
        assert "__interrupt__" in result

    async def decide(self, run: str) -> None:
        """There is no worker to wake: whoever decides runs the rest of the graph."""
        await self.invoke(self.cycle, Command(resume=True), run)

    async def finish(self, run: str) -> None:
        return None

    async def oldest_pending(self, limit: int) -> list[str]:
        """The checkpointer API has no query for this: scan every checkpoint, newest first."""
        latest: dict[str, Any] = {}
        async for saved in self.saver.alist(None):
            latest.setdefault(saved.config["configurable"]["thread_id"], saved)
        pending = [
            (saved.checkpoint["ts"], run)
            for run, saved in latest.items()
            if any(write[1] == "__interrupt__" for write in saved.pending_writes)
        ]
        return [run for _, run in sorted(pending)[:limit]]

    async def long_run(self, run: str, steps: int) -> None:
        await self.invoke(self.loop, {"left": steps}, run)


if __name__ == "__main__":
    harness.main(LangGraph)
