"""An approval starts the action in its own commit, but only for a caller who is still there."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from socket import SHUT_RDWR

import pytest
from websockets.sync.client import connect

from yourcall.server import calls
from yourcall.testing import approve, modify


@pytest.fixture
def wait_for(server, person, goal_id):
    """Proposes a payment on the SDK's socket, and returns what follows the person's reply."""

    def wait(reply, *also):
        headers = {"authorization": f"Bearer {server.agent_token}"}
        with connect(f"ws{server.url[4:]}/api/v1/calls", additional_headers=headers) as socket:
            pay = {"name": "pay", "irreversible": True, "arguments": {"amount": 1}}
            body = pay | {"goal_id": goal_id, "lease": "mine", "standing": True}
            socket.send(json.dumps([[0, "here", 12.5], [1, "propose_action", body]]))
            [[_, _, held]] = json.loads(socket.recv())
            socket.send(json.dumps([*also, [2, "who_am_i", {}]]))
            socket.recv()
            person.decide(held["request_id"], reply)
            woken = None if also else json.loads(socket.recv())[0][2]
            return woken, person.api.get(f"/actions/{held['id']}")["status"]

    return wait


def test_the_wake_up_carries_the_start_and_the_callers_own_stamp(wait_for):
    (stamp, action), status = wait_for(approve())
    assert (stamp, action["lease"], status) == (12.5, "mine", "running")


@pytest.mark.parametrize("reply", [modify(amount=2), approve(resume=False)], ids=["edit", "pause"])
def test_an_edit_or_a_pause_starts_nothing(wait_for, reply):
    assert wait_for(reply) == (None, "pending")


def test_nothing_starts_for_a_caller_who_has_stopped_waiting(wait_for):
    assert wait_for(approve(), [1, "forget", {}]) == (None, "pending")


def test_nothing_starts_for_a_caller_who_has_gone_silent(wait_for, monkeypatch):
    monkeypatch.setattr(calls, "_HEARD_SECONDS", -1)
    assert wait_for(approve()) == (None, "pending")


def test_nothing_starts_for_a_caller_whose_death_arrives_with_the_approval(server, goal_id):
    is_busy, go_on = threading.Event(), threading.Event()

    async def be_busy():
        is_busy.set()
        go_on.wait(30)

    headers = {"authorization": f"Bearer {server.agent_token}"}
    admin = {"authorization": f"Bearer {server.admin_token}"}
    http = HTTPConnection(server.url.removeprefix("http://"))
    with (
        connect(f"ws{server.url[4:]}/api/v1/calls", additional_headers=headers) as socket,
        ThreadPoolExecutor() as pool,
    ):
        pay = {"name": "pay", "irreversible": True, "lease": "mine", "standing": True}
        socket.send(json.dumps([[1, "propose_action", pay | {"goal_id": goal_id}]]))
        [[_, _, held]] = json.loads(socket.recv())
        http.request("GET", "/api/v1/me", headers=admin)
        http.getresponse().read()
        pool.submit(server.run, be_busy())
        is_busy.wait(30)
        socket.socket.shutdown(SHUT_RDWR)
        path = f"/api/v1/requests/{held['request_id']}/decision"
        http.request("POST", path, json.dumps(approve()).encode(), admin)
        go_on.set()
        assert json.load(http.getresponse())["status"] == "answered"
    http.close()
    assert server.person.api.get(f"/actions/{held['id']}")["status"] == "pending"
