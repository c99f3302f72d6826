"""One caller that sends too much, too fast or too large."""

import asyncio
import json
import resource
import socket
from contextlib import ExitStack

import httpx2
import psutil
import pytest
from websockets.asyncio.client import connect as connect_async
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.processes import Machine
from tests.support.waiting import in_background, until
from yourcall import action
from yourcall.client.http import Api
from yourcall.model.errors import RateLimited
from yourcall.settings import paths
from yourcall.testing import Server

MIB = 2**20


def line(url, token, connect=connect, **options):
    headers = {"authorization": f"Bearer {token}"}
    address = f"{url.replace('http', 'ws')}/api/v1/calls"
    return connect(address, additional_headers=headers, proxy=None, max_size=None, **options)


def test_a_flood_queues_behind_itself(server, monkeypatch):
    """What another caller may have to wait for is the writer's queue."""
    writer, lengths = server.ledger.store.writer, []
    submit = writer.submit
    monkeypatch.setattr(
        writer, "submit", lambda *a: lengths.append(len(writer._queue)) or submit(*a)
    )
    frame = json.dumps([[number, "open_goal", {"title": "Flood"}] for number in range(500)])

    async def flood():
        async with line(server.url, server.agent_token, connect_async) as calls:
            await calls.send(frame)
            kinds = []
            while len(kinds) < 500:
                kinds += [kind for _, kind, _ in json.loads(await calls.recv())]
            return set(kinds)

    async def floods():
        return await asyncio.gather(*(flood() for _ in range(8)))

    flooding = in_background(asyncio.run, floods())
    with server.client(server.add_agent("quiet")).goal("Work"):
        assert action(name="work")(lambda: "done")() == "done"
    assert flooding.result() == [{"ok"}] * 8
    assert 128 < max(lengths) < 400


def test_a_rate_refuses_rest_slows_the_sdk_and_is_each_agents_own():
    with Server(calls_per_second=5) as server, Api(server.url, server.agent_token) as agent:
        with pytest.raises(RateLimited, match="calls_per_second") as refusal:
            for _ in range(10_000):
                agent.get("/me")
        assert refusal.value.details["retry_after"] == 1
        with Api(server.url, server.add_agent("other")) as other:
            assert other.get("/me")["name"] == "other"
        with server.client().goal("Slowed, and not refused"):
            assert server.person.api.get("/me")


def test_a_caller_may_have_only_so_many_connections():
    with Server(connections_per_caller=2) as server, Api(server.url, server.agent_token) as agent:
        with ExitStack() as stack:
            for _ in range(2):
                calls = stack.enter_context(line(server.url, server.agent_token))
                calls.send('[[1, "who_am_i", {}]]')
                calls.recv()
            with pytest.raises(InvalidStatus, match="429"), line(server.url, server.agent_token):
                pass
            for path in ("/me", "/events"):
                with pytest.raises(RateLimited, match="connections_per_caller"):
                    agent.get(path)
            assert server.person.api.get("/me")
        share = server.ledger._quotas[server.person.api.get("/agents")["agents"][0]["id"]]
        until(lambda: share._connections == 0)
        assert (agent.get("/me")["name"], share._taken) == ("local", 0)


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """A server that may take 500 MiB more than it began with, and the local agent's token."""
    with Machine(folder := tmp_path_factory.mktemp("capped")) as machine:
        machine.serve(MALLOC_ARENA_MAX=1)  # further arenas would count without being used
        cap = psutil.Process(machine.server.pid).memory_info().vms + 500 * MIB
        resource.prlimit(machine.server.pid, resource.RLIMIT_AS, (cap, cap))
        yield machine, paths.local_agent(folder / "home")["token"]
        assert machine.person.api.get("/me")


@pytest.mark.parametrize("path", ["/api/v1/goals", "/api/v1/login", "/login"])
def test_an_endless_body_is_refused_before_it_ends(capped, path):
    machine, token = capped
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
    with socket.create_connection(("127.0.0.1", machine.port), 60) as raw:
        raw.sendall(f"{head}Content-Length: {10**12}\r\n\r\n{'x' * 20_000}".encode())
        assert b" 413 " in raw.recv(100)
    with socket.create_connection(("127.0.0.1", machine.port), 60) as raw:
        raw.sendall(f"{head}Transfer-Encoding: chunked\r\n\r\n".encode())
        in_background(raw.sendall, b"100000\r\n%b\r\n" % bytes(MIB) * 10)
        assert b" 413 " in raw.recv(100)


def test_a_head_that_never_ends_is_refused(capped):
    with socket.create_connection(("127.0.0.1", capped[0].port), 60) as raw:
        raw.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nPadding: ")
        with pytest.raises(ConnectionError):
            for _ in range(64):
                raw.sendall(b"x" * MIB)


def test_many_full_payloads_at_once_fit(capped):
    machine, token = capped
    body = json.dumps({"title": "Large", "unknown": "x" * (8 * MIB - 100)}).encode()
    headers = {"authorization": f"Bearer {token}"}
    with httpx2.Client(headers=headers, timeout=60, trust_env=False, verify=False) as http:
        url = f"{machine.url}/api/v1/goals"
        sent = [in_background(http.post, url, content=body) for _ in range(70)]
        assert {each.result().status_code for each in sent} == {422}


def test_replies_that_are_not_read_do_not_pile_up(capped):
    machine, token = capped
    with Api(machine.url, token) as agent:
        goal_id = agent.post("/goals", title="Large")["goal_id"]
        large = agent.post("/actions", goal_id=goal_id, name="x", arguments={"a": "x" * 4 * MIB})
    with line(machine.url, token) as calls:
        calls.send(json.dumps([[n, "get_action", {"action_id": large["id"]}] for n in range(300)]))
        codes = []
        while len(codes) < 300:
            codes += [reply.get("code") for *_, reply in json.loads(calls.recv(60))]
    assert set(codes) == {None, "unavailable"}


@pytest.mark.parametrize(
    "frame", [b"x" * 9 * MIB, b"[%b[1,2]]" % (b'[1,"a",1],' * 800_000)], ids=len
)
def test_a_frame_past_the_limits_closes_the_socket(capped, frame):
    async def send():  # the blocking client's threads race when it is cut off while sending
        async with line(capped[0].url, capped[1], connect_async) as calls:
            with pytest.raises(ConnectionClosed):
                await calls.send(frame)
                await calls.recv()

    asyncio.run(send())
