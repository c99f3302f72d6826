"""Nothing stays open, or grows, for ever."""

import shutil
import socket
from types import SimpleNamespace

import pytest

from tests.support.stories import finish, propose, start
from yourcall import NotFound, Unavailable
from yourcall.client.http import Api
from yourcall.model.errors import RateLimited
from yourcall.operating.retention import remove_old
from yourcall.testing import Server

DAY = 86400
LOGIN = b"POST /api/v1/login HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n"
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.mark.parametrize(
    "sent", [[], [b"GET / HT"], [LOGIN + b"{"], [HEALTH, b"\r\n"], [HEALTH + b"GET"]], ids=str
)
def test_a_socket_that_never_finishes_a_request_is_closed(sent):
    with Server(request_seconds=0.2) as server:
        address = "127.0.0.1", int(server.url.rpartition(":")[2])
        with socket.create_connection(address, timeout=60) as silent:
            for part in sent:
                silent.sendall(part)
                if part.startswith(HEALTH):
                    assert b"200 OK" in silent.recv(4096)
            while silent.recv(4096):
                pass
            assert silent.recv(1) == b""


def test_a_wait_is_not_a_silent_socket():
    with Server(request_seconds=0.2) as server, Api(server.url, server.agent_token) as agent:
        goal_id = agent.post("/goals", title="Ask")["goal_id"]
        asked = agent.post("/requests", goal_id=goal_id, type="clarification", question="Why?")
        assert agent.get(f"/requests/{asked['id']}", wait=1)["status"] == "pending"


def test_an_agent_past_its_volume_can_only_report_and_holds_up_no_other(start_server):
    server = start_server(agent_mib_per_day=1)
    with Api(server.url, server.agent_token) as agent:
        goal_id, text = agent.post("/goals", title="Fill")["goal_id"], {"text": "x" * 400_000}
        running = [start(agent, propose(agent, goal_id, "write", text)) for _ in range(2)]
        with pytest.raises(RateLimited, match="agent_mib_per_day"):
            propose(agent, goal_id, "write", text)
        report = {"lease": "lease", "result": text}
        assert agent.post(f"/actions/{running[0]['id']}/finish", **report)["status"] == "completed"
        with server.client(server.add_agent("other")).goal("Go on"):
            pass
        server.advance(DAY)
        assert propose(agent, goal_id, "write", text)["status"] == "pending"


def test_the_last_of_the_disk_is_kept_for_reports_and_decisions(sqlite_server, monkeypatch):
    with Api(sqlite_server.url, sqlite_server.agent_token) as agent:
        goal_id = agent.post("/goals", title="Fill")["goal_id"]
        running = start(agent, propose(agent, goal_id, "write"))
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))
        sqlite_server.restart()
        with pytest.raises(Unavailable, match="disk"):
            propose(agent, goal_id, "write")
        assert (
            agent.post(f"/actions/{running['id']}/finish", lease="lease")["status"] == "completed"
        )


def test_an_abandoned_goal_is_closed_and_then_removed(server, agent, person):
    def status(goal_id):
        return person.api.get(f"/goals/{goal_id}/status")["goal"]["status"]

    left, asked, busy, due = (agent.post("/goals", title="Work")["goal_id"] for _ in range(4))
    propose(agent, asked, "pay", irreversible=True)
    propose(agent, due, "pay", irreversible=True, timeout_seconds=365 * DAY)
    server.advance(89 * DAY)
    finish(agent, propose(agent, busy, "read"))
    assert status(left) == "active"
    server.advance(2 * DAY)
    assert [*map(status, (left, asked, busy, due))] == ["cancelled"] * 2 + ["active"] * 2
    server.advance(2 * DAY)
    assert server.run(remove_old(server.ledger.store, 1)) == 2
    with pytest.raises(NotFound):
        status(left)
