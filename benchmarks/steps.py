"""The cost of a recorded step in a goal that already has 10,000, beside that in a new goal."""

import asyncio
import os
import statistics
import time

from benchmarks.measuring import database, options, report, served
from yourcall import AsyncClient, action


@action
async def step() -> str:
    return os.urandom(512).hex()


async def median_step(count):
    took = []
    for _ in range(count):
        began = time.perf_counter()
        await step()
        took.append(time.perf_counter() - began)
    return statistics.median(took) * 1000


async def measure(machine, length):
    async with AsyncClient(machine.url, machine.token) as client, client.goal("Long"):
        await asyncio.gather(*(median_step(length // 50) for _ in range(50)))
        old, new = [], []
        for _ in range(10):  # in turns, so that the machine's moods fall on both
            old.append(await median_step(50))
            async with client.goal("New"):
                new.append(await median_step(50))
    report("a step in a new goal", statistics.median(new), "ms")
    report(f"a step after {length:,}", statistics.median(old), "ms")


def main():
    given = options(__doc__)
    with database(given.postgres) as url, served(url) as machine:
        asyncio.run(measure(machine, 1000 if given.quick else 10_000))


if __name__ == "__main__":
    main()
