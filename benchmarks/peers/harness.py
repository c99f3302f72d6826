"""Shared workload for every peer. One invocation = one scenario, a fresh store, one JSON line.

A cycle: start -> recorded step (1 KB) -> suspend -> decide -> recorded step (1 KB) -> finish.
Environment: PEERBENCH_DATA (scratch folder), PEERBENCH_PG (loopback Postgres URL, no database).
"""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import itertools
import json
import math
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import psutil

os.environ.update(
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    LANGGRAPH_CLI_NO_ANALYTICS="1",
    TEMPORAL_VERSION_CHECK_DISABLED="1",
    OTEL_SDK_DISABLED="true",
    DO_NOT_TRACK="1",
)

Json = dict[str, Any]
DATA = Path(os.environ.get("PEERBENCH_DATA", ".peerbench")).resolve() / "run"
SQLITE = DATA / "store.db"
PG_SERVER = os.environ.get("PEERBENCH_PG", "postgresql://bench@127.0.0.1:55439")
PG = f"{PG_SERVER}/peerbench"
PARK_S = float(os.environ.get("PEERBENCH_PARK_S", "75"))  # time allowed to park 5,000 runs
now = time.monotonic  # system-wide on Linux, so comparable between processes
resumed_at: dict[str, float] = {}
_suspended: dict[str, asyncio.Future[None]] = {}
_ids = itertools.count()


def payload() -> str:
    """The body of every recorded step: 1 KB that does not deduplicate."""
    return os.urandom(512).hex()


def approved_step(run: str) -> str:
    """The body of the step after the approval."""
    resumed_at[run] = now()
    return payload()


def expect_suspension(run: str) -> asyncio.Future[None]:
    _suspended[run] = asyncio.get_running_loop().create_future()
    return _suspended[run]


def mark_suspended(run: str) -> None:
    """Callable from any thread; repeated calls (replay) are ignored."""
    if (future := _suspended.pop(run, None)) is not None and not future.done():
        future.get_loop().call_soon_threadsafe(future.set_result, None)


def psql(sql: str, url: str = PG) -> str:
    return subprocess.check_output(["psql", "-XAtq", url, "-c", sql], text=True).strip()


def reset_store(backend: str) -> None:
    shutil.rmtree(DATA, ignore_errors=True)
    DATA.mkdir(parents=True)
    if backend == "postgres":
        psql("DROP DATABASE IF EXISTS peerbench WITH (FORCE)", f"{PG_SERVER}/postgres")
        psql("CREATE DATABASE peerbench", f"{PG_SERVER}/postgres")


class Peer(ABC):
    poll_s = 0.0  # wake-up polling period, if any: decisions are spread over its phase

    def __init__(self, backend: str, variant: str) -> None:
        self.backend, self.variant = backend, variant
        self.stack = contextlib.AsyncExitStack()
        self.settings: Json = {}
        self.server_pid: int | None = None

    @abstractmethod
    async def open(self, *, decider: bool) -> None:
        """Connect. A decider is the second process, which only submits decisions."""

    @abstractmethod
    async def start(self, run: str) -> None:
        """Start a run; return once it is waiting for approval."""

    @abstractmethod
    async def decide(self, run: str) -> None: ...

    @abstractmethod
    async def finish(self, run: str) -> None:
        """Return once the run's completion is recorded."""

    @abstractmethod
    async def oldest_pending(self, limit: int) -> list[str]: ...

    @abstractmethod
    async def long_run(self, run: str, steps: int) -> None: ...

    def ticket(self, run: str) -> str:
        """What a second process needs in order to decide this run."""
        return run

    def disk_bytes(self) -> int:
        if self.backend == "postgres":
            return int(psql("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"))
        with contextlib.closing(sqlite3.connect(SQLITE, timeout=30)) as db:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return int(db.execute(query).fetchone()[0])

    def server(self) -> list[psutil.Process]:
        if self.server_pid is None:
            return []
        root = psutil.Process(self.server_pid)
        return [root, *root.children()]

    def server_cpu(self) -> float:
        total = 0.0
        for process in self.server():
            with contextlib.suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total


def new_id() -> str:
    return f"run-{next(_ids):07d}"


def device_flushes() -> int:
    """Cache flushes completed by all block devices (machine-wide: take the minimum of repeats)."""
    return sum(int(p.read_text().split()[15]) for p in Path("/sys/block").glob("*/stat"))


def percentiles(seconds: list[float]) -> Json:
    ranked = sorted(seconds)
    at = {f"p{p}_ms": ranked[math.ceil(len(ranked) * p / 100) - 1] for p in (50, 99)}
    return {"n": len(ranked), **{k: round(v * 1e3, 3) for k, v in at.items()}}


async def cycle(peer: Peer) -> None:
    run = new_id()
    await peer.start(run)
    await peer.decide(run)
    await peer.finish(run)
    del resumed_at[run]  # raises if the approved step never ran


async def drive(job: Callable[[], Awaitable[None]], width: int, count: int, seconds: float) -> int:
    """Run `job` from `width` loops until `count` are begun or `seconds` pass; drain; count them."""
    begun, deadline = 0, now() + seconds

    async def loop() -> None:
        nonlocal begun
        while begun < count and now() < deadline:
            begun += 1
            await job()

    await asyncio.gather(*(loop() for _ in range(width)))
    return begun


async def settle(peer: Peer) -> None:
    """Wait out a fresh server's start-up work, so that it is not billed to the workload."""
    for _ in range(12 if peer.server_pid else 0):
        cpu = peer.server_cpu()
        await asyncio.sleep(0.5)
        if peer.server_cpu() - cpu < 0.03:
            return


async def throughput(peer: Peer) -> Json:
    await drive(lambda: cycle(peer), 1, 10, 0.5)
    out: Json = {}
    size, total = peer.disk_bytes(), 0
    for width, seconds in ((1, 2.0), (64, 3.0)):
        t, cpu, server, flushes = now(), time.process_time(), peer.server_cpu(), device_flushes()
        n = await drive(lambda: cycle(peer), width, 50_000, seconds)
        total += n
        out[f"x{width}"] = {
            "n": n,
            "cycles_s": round(n / (now() - t), 1),
            "cpu_ms": round((time.process_time() - cpu) / n * 1e3, 2),
            "server_cpu_ms": round((peer.server_cpu() - server) / n * 1e3, 2),
            "flushes": round((device_flushes() - flushes) / n, 1),
        }
    return {**out, "bytes_per_cycle": (peer.disk_bytes() - size) // total}


async def decide_here(peer: Peer, run: str) -> float:
    t = now()
    await peer.decide(run)
    await peer.finish(run)
    return resumed_at.pop(run) - t


async def latency(peer: Peer) -> Json:
    """From just before the decision call to the first line of the approved step."""
    argv = [sys.argv[0], "decider", "--backend", peer.backend, "--variant", peer.variant]
    child = await asyncio.create_subprocess_exec(sys.executable, *argv, stdin=-1, stdout=-1)

    async def decide_elsewhere(peer: Peer, run: str) -> float:
        assert child.stdin and child.stdout
        child.stdin.write(f"{peer.ticket(run)}\n".encode())
        t, resumed_there = json.loads(await child.stdout.readline())
        await peer.finish(run)
        return float((resumed_there or resumed_at.pop(run)) - t)

    async def sample(decide: Callable[[Peer, str], Awaitable[float]]) -> Json:
        samples: list[float] = []
        deadline = now() + (10 if peer.poll_s >= 1 else 5)
        while len(samples) < 201 and now() < deadline:
            await peer.start(run := new_id())
            await asyncio.sleep(0.005 + random.random() * max(peer.poll_s, 0.005))
            samples.append(await decide(peer, run))
        return percentiles(samples[1:])

    try:
        assert child.stdout and await child.stdout.readline() == b"ready\n"
        return {"same": await sample(decide_here), "other": await sample(decide_elsewhere)}
    finally:
        child.kill()
        await child.wait()


async def decider(peer: Peer) -> Json:
    print("ready", flush=True)
    while run := (await asyncio.to_thread(sys.stdin.readline)).strip():
        t = now()
        await peer.decide(run)
        print(json.dumps([t, resumed_at.pop(run, None)]), flush=True)
    return {}


async def waiting(peer: Peer) -> Json:
    await cycle(peer)
    me, parked = psutil.Process(), list[str]()
    before, t = me.memory_info().rss, now()

    async def park() -> None:
        parked.append(run := new_id())
        await peer.start(run)

    await drive(park, 32, 5000, PARK_S)
    out: Json = {"parked": len(parked), "park_s": round(now() - t, 1)}
    await asyncio.sleep(2)
    t, cpu, server = now(), time.process_time(), peer.server_cpu()
    await asyncio.sleep(float(os.environ.get("PEERBENCH_IDLE_S", "5")))
    out |= {
        "idle_cpu_pct": round((time.process_time() - cpu) / (now() - t) * 100, 1),
        "server_idle_cpu_pct": round((peer.server_cpu() - server) / (now() - t) * 100, 1),
        "rss_before_mb": before >> 20,
        "rss_mb": me.memory_info().rss >> 20,
        "threads": me.num_threads(),
        "server_pss_mb": sum(p.memory_full_info().pss for p in peer.server()) >> 20,
    }
    listings = []
    for _ in range(3):
        t = now()
        assert len(await peer.oldest_pending(50)) == 50
        listings.append(now() - t)
    wakes = [await decide_here(peer, run) for run in random.sample(parked, 5)]
    return {**out, "list50": percentiles(listings), "wake": percentiles(wakes)}


async def steps(peer: Peer) -> Json:
    await peer.long_run(new_id(), 5)
    out: Json = {}
    for n in (100, 1000):
        size, t = peer.disk_bytes(), now()
        await peer.long_run(new_id(), n)
        ms = round((now() - t) / n * 1e3, 3)
        out[f"n{n}"] = {"ms_per_step": ms, "bytes_per_step": (peer.disk_bytes() - size) // n}
    return out


async def cold(peer: Peer) -> Json:
    await cycle(peer)
    return {}


SCENARIOS = {f.__name__: f for f in (throughput, latency, decider, waiting, steps, cold)}


def main(peer_type: type[Peer]) -> None:
    parser = argparse.ArgumentParser(description=sys.modules[peer_type.__module__].__doc__)
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("--backend", choices=("sqlite", "postgres"), default="sqlite")
    parser.add_argument("--variant", default="default")
    args = parser.parse_args()
    peer, is_decider = peer_type(args.backend, args.variant), args.scenario == "decider"
    out: Json = {"peer": peer_type.__name__, **vars(args), "load": round(os.getloadavg()[0], 1)}
    if not is_decider:
        reset_store(args.backend)
    if args.backend == "postgres":
        peer.server_pid = int(psql("SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)"))
        for name in ("fsync", "synchronous_commit"):
            peer.settings[name] = psql(f"SHOW {name}")

    async def run() -> None:
        async with peer.stack:
            t = now()
            await peer.open(decider=is_decider)
            if args.scenario not in ("cold", "decider"):
                await settle(peer)
            try:
                out.update(await asyncio.wait_for(SCENARIOS[args.scenario](peer), PARK_S + 75))
            except Exception as error:  # a peer that breaks down is a result
                out["error"] = repr(error)[:300]
            if args.scenario == "cold":
                out["open_and_first_cycle_s"] = round(now() - t, 3)
            print(json.dumps({**out, "settings": peer.settings}), flush=True)
        os._exit(0)  # parked runs would otherwise hold the interpreter open

    asyncio.run(run())
