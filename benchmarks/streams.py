"""A thousand open event streams, and what one that is never read costs the others."""

import asyncio
import socket
import time

import psutil

from benchmarks.measuring import calling, database, options, report, served
from tests.support.processes import ADMIN_TOKEN

MARK = b"event: goal_created"


async def subscribe(machine):
    raw = socket.create_connection(("127.0.0.1", machine.port))
    reader, writer = await asyncio.open_connection(sock=raw)
    head = f"GET /api/v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ADMIN_TOKEN}"
    writer.write(f"{head}\r\n\r\n".encode())
    await reader.readuntil(b": open\n\n")
    return reader, writer


async def receive(reader, count):
    tail = b""
    while count > 0:
        chunk = tail + await reader.read(2**16)
        assert chunk != tail, "a stream ended early"
        count, tail = count - chunk.count(MARK), chunk[1 - len(MARK) :]
    assert count == 0, "a stream repeated an event"


async def burst(call, streams, count, title="Goal"):
    """Seconds until every stream has every one of so many events."""

    async def lane():
        for _ in range(count // 20):
            await call("open_goal", title=title)

    began = time.perf_counter()
    await asyncio.gather(*(receive(r, count) for r, _ in streams), *(lane() for _ in range(20)))
    return time.perf_counter() - began


async def measure(machine, width, flood):
    server = psutil.Process(machine.server.pid)
    async with calling(machine) as call:
        streams = [await subscribe(machine) for _ in range(width)]
        await burst(call, streams, 20)
        what = f"1,000 events to each of {width:,} streams"
        report(what, await burst(call, streams, 1000), "s")
        report(f"memory with {width:,} streams", server.memory_info().rss / 1e6, "MB")
        for _, writer in streams:
            writer.close()
        for _ in range(2):  # fills the server's caches, so that growth after this is the stream's
            await burst(call, [], flood // 2, "x" * 2000)
        stalled, before = await subscribe(machine), server.memory_info().rss
        stalled[1].transport.pause_reading()
        await burst(call, [], flood, "x" * 2000)
        grown = max(0, server.memory_info().rss - before) / 1e6
        report(f"memory gained while a stalled stream missed {flood // 500} MB", grown, "MB")
        streams = [await subscribe(machine) for _ in range(width)]
        report(f"{what}, beside the stalled one", await burst(call, streams, 1000), "s")
        stalled[1].transport.resume_reading()
        await receive(stalled[0], flood + 1000)
        for _, writer in (*streams, stalled):
            writer.close()


def main():
    given = options(__doc__)
    with database(given.postgres) as url, served(url) as machine:
        asyncio.run(measure(machine, *((100, 5000) if given.quick else (1000, 25_000))))


if __name__ == "__main__":
    main()
