"""How soon a request reaches a local webhook, and how fast a backlog of deliveries drains.

The server is a process of its own, on SQLite or on YOURCALL_DATABASE_URL, which should be empty.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time

import httpx2

from tests.support.ports import free_port

TOKEN = "the-admin-token-of-a-benchmark"


class Receiver:
    """Notes when each request's webhook arrived. While `pause` is set, it asks for one."""

    def __init__(self):
        self.arrivals, self.arrived, self.pause = {}, asyncio.Event(), None

    async def serve(self, reader, writer):
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                size = int(re.search(rb"content-length: (\d+)", head.lower())[1])
                body = await reader.readexactly(size)
                if self.pause:
                    reply = b"429 Too Many Requests\r\nretry-after: %d" % self.pause
                    writer.write(b"HTTP/1.1 %b\r\ncontent-length: 0\r\n\r\n" % reply)
                    continue
                self.arrivals[json.loads(body)["data"]["request"]["id"]] = time.perf_counter()
                self.arrived.set()
                writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            writer.close()

    async def wait_for(self, count):
        while len(self.arrivals) < count:
            self.arrived.clear()
            await asyncio.wait_for(self.arrived.wait(), 120)


async def measure(http, lone, backlog):
    async def post(path, token=TOKEN, **body):
        reply = await http.post(path, json=body, headers={"authorization": f"Bearer {token}"})
        return reply.raise_for_status().json()

    receiver = Receiver()
    listening = await asyncio.start_server(receiver.serve, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}/"
    await post("/accounts/me/addresses", channel="webhook", address=url)
    agent = (await post("/agents", name="benchmark"))["token"]
    goal_id = (await post("/goals", agent, title="Refund the orders"))["goal_id"]

    async def ask(number):
        fields = {"action": f"Refund order {number}", "arguments": {"order": number, "amount": 40}}
        made = await post("/requests", agent, goal_id=goal_id, type="approval_request", **fields)
        return made["id"]

    delays = []
    for number in range(lone):
        began = time.perf_counter()
        request_id = await ask(number)
        await receiver.wait_for(number + 1)
        delays.append((receiver.arrivals[request_id] - began) * 1000)
        await asyncio.sleep(0.01)  # so that each finds the server idle
    print(f"request to webhook, median: {statistics.median(delays):.1f} ms")
    print(f"request to webhook, 95th percentile: {statistics.quantiles(delays, n=20)[-1]:.1f} ms")

    receiver.arrivals.clear()
    receiver.pause, numbers = 2, iter(range(lone, lone + backlog))

    async def fill():
        for number in numbers:
            await ask(number)

    await asyncio.gather(*(fill() for _ in range(8)))
    receiver.pause = None
    await receiver.wait_for(backlog)
    seconds = max(receiver.arrivals.values()) - min(receiver.arrivals.values())
    print(f"backlog of {backlog} deliveries: {backlog / seconds:.0f} per second")
    listening.close()


async def main(quick):
    port = free_port()
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"YOURCALL_HOME": home, "YOURCALL_ADMIN_TOKEN": TOKEN}
        command = [sys.executable, "-u", "-m", "yourcall", "serve", "--port", str(port)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=env, **pipes) as server:
            try:
                server.stdout.readline()
                base = f"http://127.0.0.1:{port}/api/v1"
                async with httpx2.AsyncClient(base_url=base, trust_env=False, timeout=60) as http:
                    await measure(http, *((40, 1000) if quick else (200, 10_000)))
            finally:
                server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    asyncio.run(main(parser.parse_args().quick))
