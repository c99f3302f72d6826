"""What one PostgreSQL carries under one server and under two, and a wake-up across them."""

import asyncio
import statistics
import time
from contextlib import redirect_stderr
from io import StringIO

from benchmarks.measuring import calling, database, options, report, served
from tests.support.processes import ADMIN_TOKEN
from yourcall import AsyncClient, action


async def cycles(machine, width, seconds):
    async def lane():
        done = 0
        while time.perf_counter() < until:
            goal_id = (await call("open_goal", title="Cycle"))["goal_id"]
            for gated in (False, True):
                step = {"goal_id": goal_id, "name": f"step{gated}", "irreversible": gated}
                made = await call("propose_action", lease="l", **step)
                if gated:
                    await person("decide", request_id=made["request_id"], decision="approve")
                    await call("start_action", action_id=made["id"], lease="l")
                await call("finish_action", action_id=made["id"], lease="l", result="x" * 1024)
            await call("leave_goal", goal_id=goal_id)
            done += 1
        return done

    async with calling(machine) as call, calling(machine, ADMIN_TOKEN) as person:
        until = (began := time.perf_counter()) + seconds
        done = sum(await asyncio.gather(*(lane() for _ in range(width))))
        return done / (time.perf_counter() - began)


@action(approval=True)
async def note_time() -> float:
    return time.perf_counter()


async def wake_up(here, there, rounds):
    took = []
    async with AsyncClient(here.url, here.token) as client, calling(there, ADMIN_TOKEN) as person:
        for _ in range(rounds):
            async with client.goal("Wake") as goal:
                waiting = asyncio.create_task(note_time())
                while not (found := (await person("list_requests", goal_id=goal.id))["requests"]):
                    pass
                await asyncio.sleep(0.01)
                began = time.perf_counter()
                await person("decide", request_id=found[0]["id"], decision="approve")
                took.append(await waiting - began)
    return statistics.median(took) * 1000


async def together(machines, seconds):
    width = 64 // len(machines)
    return sum(await asyncio.gather(*(cycles(each, width, seconds) for each in machines)))


def main():
    seconds = 1 if options(__doc__).quick else 5
    with database(True) as url, served(url) as first, redirect_stderr(StringIO()):
        report("one server, 64 in flight", asyncio.run(together([first], seconds)), "cycles/s")
        with served(url) as second:
            both = asyncio.run(together([first, second], seconds))
            report("two servers, 32 in flight each", both, "cycles/s")
            across = asyncio.run(wake_up(first, second, 20 * seconds))
            report("a decision on one server to the action's first line on the other", across, "ms")


if __name__ == "__main__":
    main()
