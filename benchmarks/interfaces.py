"""Each feature through each door, at a usual size and at ten times that."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import redirect_stderr, suppress
from io import StringIO
from itertools import count

from benchmarks.measuring import database, fetch, options, report, served, timed
from tests.support.processes import ADMIN_TOKEN
from yourcall import AsyncClient, Client, Pending, action
from yourcall.client.http import Api

numbers = count()


@action(intent="Read the rows")
def read(rows: list[dict[str, int]]) -> list[dict[str, int]]:
    return rows


@action(intent="Read the rows")
async def read_async(rows: list[dict[str, int]]) -> list[dict[str, int]]:
    return rows


@action(intent="Write the rows", irreversible=True)
def write(rows: list[dict[str, int]], number: int) -> None:
    raise AssertionError("Nobody approves this.")


def processes(machine, goal_id, request_id, size, rounds):
    env = machine.env | {"YOURCALL_TOKEN": ADMIN_TOKEN}
    commands = {
        "python, doing nothing": ["-c", "pass"],
        "import yourcall": ["-c", "import yourcall"],
        "from yourcall import Client, action": ["-c", "from yourcall import Client, action"],
    }
    commands = commands if size == 1 else {}
    for words in (
        ["inbox"],
        ["show", request_id],
        ["status", goal_id],
        ["story", goal_id],
        ["stats"],
    ):
        commands[f"CLI {words[0]}, {size}x"] = ["-m", "yourcall", *words]
    for what, arguments in commands.items():

        def run(arguments=arguments):
            subprocess.run([sys.executable, *arguments], env=env, check=True, capture_output=True)

        report(what, timed(run, rounds), "ms")


async def async_step(machine, rows, rounds):
    async with AsyncClient(machine.url, machine.token) as client, client.goal("Async"):
        await read_async(rows)
        began = time.perf_counter()
        for _ in range(rounds):
            await read_async(rows)
        return (time.perf_counter() - began) / rounds * 1000


def measure(machine, size, rounds):
    """At 1x: arguments of 1 KB, a plan of 10 items, a file of 1 MB, 100 steps and 20 requests."""
    rows = [{"order": number, "total": 80} for number in range(40 * size)]
    (file := machine.folder / "file").write_bytes(os.urandom(10**6 * size))

    def ask():
        with suppress(Pending):
            write(rows, next(numbers))

    def item():
        with goal.item(f"further {next(numbers)}"):
            pass

    def rest_step():
        made = agent.post(
            "/actions", goal_id=goal.id, name="read", arguments={"r": rows}, lease="l"
        )
        agent.post(f"/actions/{made['id']}/finish", lease="l", result=rows)

    with (
        Client(machine.url, machine.token) as client,
        client.goal("Wide", key=f"wide {size}", wait=0) as goal,
        Api(machine.url, machine.token) as agent,
    ):
        jobs = {
            "sync SDK step": (lambda: read(rows), 100 * size),
            "REST step": (rest_step, rounds),
            "sync SDK request": (ask, 20 * size),
            "sync SDK plan": (lambda: goal.plan([f"item {n}" for n in range(10 * size)]), rounds),
            "sync SDK item": (item, rounds),
            "sync SDK spend": (lambda: goal.spend(tokens=10), rounds),
            "sync SDK attach": (lambda: goal.attach(file), 1),
            "sync SDK remember": (lambda: goal.remember(f"Note {next(numbers)}"), rounds),
            "sync SDK recall": (lambda: goal.recall("rows"), rounds),
        }
        for what, (job, times) in jobs.items():
            report(f"{what}, {size}x", timed(job, times), "ms")
    with Client(machine.url, machine.token) as client, client.goal("Wide", key=f"wide {size}"):
        report(f"sync SDK replayed step, {size}x", timed(lambda: read(rows), 100 * size), "ms")
    report(f"async SDK step, {size}x", asyncio.run(async_step(machine, rows, 5 * rounds)), "ms")
    request_id = machine.person.api.get("/requests", goal_id=goal.id, limit=1)["requests"][0]["id"]
    paths = {
        "REST inbox": "/api/v1/requests?status=pending",
        "REST status": f"/api/v1/goals/{goal.id}/status?include_details=true",
        "REST story": f"/api/v1/goals/{goal.id}/story",
        "REST stats": "/api/v1/stats",
        "inbox page": "/",
        "request page": f"/requests/{request_id}",
        "goal page": f"/goals/{goal.id}",
        "goals page": "/goals",
        "dashboard page": "/dashboard",
    }
    for what, path in paths.items():
        report(f"{what}, {size}x", fetch(machine, path, rounds), "ms")
    processes(machine, goal.id, request_id, size, max(1, rounds // 3))


def main():
    given = options(__doc__)
    with database(given.postgres) as url, served(url) as machine, redirect_stderr(StringIO()):
        for size in (1, 10):
            measure(machine, size, 3 if given.quick else 15)


if __name__ == "__main__":
    main()
