"""What a handler costs, what a node costs among 10 to 1,000, and what suspended runs hold on to.

The server, on SQLite, shares this process with the caller and the worker, so the CPU time is theirs
together.
"""

import asyncio
import gc
import sys
import threading
import time
from collections.abc import Callable
from queue import Queue
from statistics import median
from typing import Any

from yourcall import Pending, Worker, action, handler
from yourcall.client.transport import Transport
from yourcall.testing import Server

Json = dict[str, Any]
RESUMED: Queue[float] = Queue()


@action
async def add_one(number: int) -> int:
    return number + 1


def graph(first: list[str], nodes: Json) -> Json:
    ends = {"start": {"type": "start", "next_ids": first}, "end": {"type": "end"}}
    return {"start_node_id": "start", "nodes": ends | nodes}


def step(after: str) -> Json:
    properties = {"action": "add_one", "arguments": {"number": "{{ previous }}"}}
    return {"type": "action", "next_ids": [after], "properties": properties}


def chain(size: int) -> Json:
    ids = [f"n{at}" for at in range(size - 2)]
    return graph(ids[:1], dict(zip(ids, map(step, [*ids[1:], "end"]), strict=True)))


def fan(size: int) -> Json:
    ids = [f"n{at}" for at in range(size - 2)]
    return graph(ids, dict.fromkeys(ids, step("end")))


def per_node(server: Server, shape: Callable[[int], Json], size: int, total: int) -> None:
    """From submitting a graph that the server has not seen to the end of its run."""
    ended: Queue[str] = Queue()

    def listen(events: list[Any]) -> None:
        for event in events:
            if event.name == "goal_state" and '"done"' in event.data:
                ended.put(event.goal_id)

    server.ledger.feed.listeners.append(listen)
    graphs = [shape(size) | {"name": f"Run {at}"} for at in range(max(1, total // size))]
    wall, cpu = time.perf_counter(), time.process_time()
    for each in graphs:
        run_id = server.person.api.post("/workflows/execute", graph=each, input=0)["session_uuid"]
        while ended.get(timeout=120) != run_id:
            pass
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    server.ledger.feed.listeners.remove(listen)
    statuses = server.person.api.get(f"/sessions/{run_id}")["node_statuses"]
    assert [*statuses.values()] == ["completed"] * size
    what, nodes = f"{shape.__name__} of {size} nodes", len(graphs) * size
    print(f"{what}, time a node: {wall / nodes * 1000:.2f} ms")
    print(f"{what}, CPU a node: {cpu / nodes * 1000:.2f} ms")


def suspended(server: Server, runs: int) -> None:
    review = graph(["review"], {"review": {"type": "human_review", "next_ids": ["end"]}})
    link = Transport(server.url, server.agent_token, 60)

    async def start(count: int) -> None:
        for first in range(0, count, 100):
            body = {"graph": review, "input": "A draft"}
            calls = (
                link.awaiting.call("execute_workflow", body) for _ in range(first, count)[:100]
            )
            assert all(each.value["status"] == "suspended" for each in await asyncio.gather(*calls))

    async def tasks() -> int:
        await asyncio.sleep(0.5)
        return len(asyncio.all_tasks())

    asyncio.run(start(100))  # fills the thread pools
    before = server.run(tasks()), threading.active_count()
    wall = time.perf_counter()
    asyncio.run(start(runs))
    print(f"runs started and suspended: {runs / (time.perf_counter() - wall):.0f} a second")
    what = f"{runs} suspended runs"
    print(f"{what}, added tasks: {server.run(tasks()) - before[0]} tasks")
    print(f"{what}, added threads: {threading.active_count() - before[1]} threads")
    gc.collect()
    cpu = time.process_time()
    time.sleep(2)
    print(f"{what}, idle CPU: {(time.process_time() - cpu) / 2 * 100:.1f} % of a core")
    request, wall = server.person.api.get("/requests", limit=1)["requests"][0], time.perf_counter()
    session = f"/sessions/{request['goal_id']}"
    server.person.api.post(f"{session}/review", node_id="review", action="approve")
    print(f"{what}, approving one to its end: {(time.perf_counter() - wall) * 1000:.1f} ms")
    assert server.person.api.get(session)["status"] == "completed"
    link.close_background()


@handler
async def greet(goal: Any, asks: bool) -> None:
    if asks:
        await goal.ask("Go on?")
        RESUMED.put(time.perf_counter())


def handlers(server: Server, worker: Worker, count: int) -> None:
    wall = time.perf_counter()
    for _ in range(count):
        worker.goal("Greet").call(greet, False)
    print(
        f"a handler's call that does nothing: {(time.perf_counter() - wall) / count * 1000:.2f} ms"
    )
    delays = []
    for _ in range(count):
        try:
            worker.goal("Ask").call(greet, True)
        except Pending as pending:
            sent = time.perf_counter()
            server.person.api.post(f"/requests/{pending.request_id}/decision", answer="Yes")
            delays.append(RESUMED.get(timeout=60) - sent)
    print(f"from an answer to its handler going on, median: {median(delays) * 1000:.2f} ms")


def main(quick: bool) -> None:
    with (
        Server() as server,
        Worker(add_one, greet, url=server.url, token=server.agent_token) as worker,
    ):
        handlers(server, worker, 20 if quick else 200)
        for shape in (chain, fan):
            for size in (10, 100) if quick else (10, 100, 1000):
                per_node(server, shape, size, 100 if quick else 1000)
    with Server() as server:
        suspended(server, 200 if quick else 10_000)


if __name__ == "__main__":
    main("--quick" in sys.argv)
