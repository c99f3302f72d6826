"""Many deadlines that fall due at one moment, and the status of a long goal."""

import asyncio
import time

from benchmarks.measuring import calling, database, fetch, options, report, served

PACKETS = [
    {"type": "clarification", "question": "Which?", "default": "a", "urgency": "low"},
    {"type": "approval_request", "action": "deploy"},
    {"type": "approval_request", "action": "purge", "urgency": "critical"},
    {"type": "stuck", "plan_b": "Skip it", "urgency": "low"},
]


async def file_all(machine, count, due):
    async def file(number):
        goal_id = (await call("open_goal", title=f"Goal {number}"))["goal_id"]
        packet = PACKETS[number % len(PACKETS)] | {"timeout_seconds": due - time.time()}
        await call("file_request", goal_id=goal_id, **packet)

    async def lane(first):
        for number in range(first, count, 20):
            await file(number)

    async with calling(machine) as call:
        await asyncio.gather(*map(lane, range(20)))


async def long_goal(machine, count):
    async def step(number):
        action = await call("propose_action", goal_id=goal_id, name="look", lease="l")
        await call("finish_action", action_id=action["id"], lease="l", result=number)

    async with calling(machine) as call:
        goal_id = (await call("open_goal", title="Long"))["goal_id"]
        await call("file_request", goal_id=goal_id, type="clarification", question="Still open?")
        await asyncio.gather(*map(step, range(count)))
    return goal_id


def main():
    given = options(__doc__)
    count = 1000 if given.quick else 10_000
    with database(given.postgres) as url, served(url) as machine:
        due = time.time() + 2 + count / 700
        asyncio.run(file_all(machine, count, due))
        machine.http.get("/")
        time.sleep(due - time.time())
        pages = []
        while machine.person.api.get("/stats")["deadlines_missed"] < count:
            pages += [fetch(machine, "/", 1) for _ in range(5)]
        report(f"{count:,} deadlines due at once, all applied after", time.time() - due, "s")
        report(f"slowest of {len(pages)} inbox pages meanwhile", max(pages), "ms")
        for size in (10, count):
            path = f"/api/v1/goals/{asyncio.run(long_goal(machine, size))}/status"
            report(f"status of a goal with {size:,} actions", fetch(machine, path, 300), "ms")


if __name__ == "__main__":
    main()
