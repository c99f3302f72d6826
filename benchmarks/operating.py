"""A flood's cost to another agent, the cost of metrics, and backup, audit and retention by size."""

import asyncio
import statistics
import time

import psutil

from benchmarks.measuring import calling, database, options, report, served
from benchmarks.servers import cycles
from tests.support.processes import kill, output
from yourcall.ledger.secrets import credentials
from yourcall.model.clock import Clock
from yourcall.operating.retention import remove_old
from yourcall.settings.server import build
from yourcall.store.store import open_store

FLOOD = """
import asyncio, json, sys
from websockets.asyncio.client import connect
frame = json.dumps([[number, "open_goal", {"title": "Flood"}] for number in range(1000)])
async def send(socket):
    while True:
        await socket.send(frame)
        await asyncio.sleep(0)
async def flood():
    headers = {"authorization": sys.argv[2]}
    async with connect(sys.argv[1], additional_headers=headers, proxy=None) as socket:
        sending = asyncio.create_task(send(socket))
        async for _ in socket:
            pass
async def main():
    print("flooding")
    await asyncio.wait([asyncio.create_task(flood()) for _ in range(16)], timeout=30)
asyncio.run(main())
"""


async def latencies(machine, token, seconds):
    took, until = [], time.perf_counter() + seconds
    async with calling(machine, token) as call:
        while (began := time.perf_counter()) < until:
            await call("open_goal", title="Quiet")
            took.append((time.perf_counter() - began) * 1000)
    return took


def under_a_flood(machine, seconds):
    quiet = machine.person.api.post("/agents", name="quiet")["token"]
    report("a call, alone", statistics.median(asyncio.run(latencies(machine, quiet, 1))), "ms")
    address = f"{machine.url.replace('http', 'ws')}/api/v1/calls"
    flooder = machine.python("-c", FLOOD, address, f"Bearer {machine.token}")
    flooder.stdout.readline()
    time.sleep(0.5)
    took = asyncio.run(latencies(machine, quiet, seconds))
    kill(flooder)
    report("a call, while another agent floods 16 sockets", statistics.median(took), "ms")
    report("the slowest of those", max(took), "ms")


def cpu_a_cycle(machine, seconds):
    server = psutil.Process(machine.server.pid)
    before, began = sum(server.cpu_times()[:2]), time.perf_counter()
    done = asyncio.run(cycles(machine, 64, seconds)) * (time.perf_counter() - began)
    return (sum(server.cpu_times()[:2]) - before) / done * 1e6


async def removal(machine, database_url):
    (clock := Clock()).advance(2 * 86400)
    settings = build(machine.folder / "home", {"database_url": database_url})
    async with open_store(settings, clock, credentials.open_all) as store:
        began = time.perf_counter()
        return await remove_old(store, 1) / (time.perf_counter() - began)


def upkeep(machine, database_url):
    def run(*arguments, **env):
        began, env = time.perf_counter(), {"YOURCALL_DATABASE_URL": database_url or ""} | env
        output(machine.python("-m", "yourcall", *arguments, **env))
        return time.perf_counter() - began

    events = machine.person.api.get("/audit/verify")["events"]
    elsewhere = {"YOURCALL_HOME": machine.folder / "new", "YOURCALL_DATABASE_URL": ""}
    report(f"backup of {events:,} events", run("backup", "backup.db"), "s")
    report("restore", run("restore", "backup.db", **elsewhere), "s")
    report("audit verify", run("audit", "verify"), "s")
    report("audit export", run("audit", "export", "-o", "log.jsonl"), "s")
    report("audit export as CSV", run("audit", "export", "-o", "log.csv"), "s")
    kill(machine.server)
    report("retention", asyncio.run(removal(machine, database_url)), "goals/s")


def main():
    chosen = options(__doc__)
    seconds = 1 if chosen.quick else 5
    with database(chosen.postgres) as url, served(url) as machine:
        report("the server's CPU for a cycle", cpu_a_cycle(machine, seconds), "µs")
        kill(machine.server)
        machine.serve(YOURCALL_METRICS_TOKEN="the-token-for-the-metrics")
        report("the same with metrics on", cpu_a_cycle(machine, seconds), "µs")
        upkeep(machine, url)
        machine.serve(YOURCALL_METRICS_TOKEN="")
        under_a_flood(machine, seconds)


if __name__ == "__main__":
    main()
