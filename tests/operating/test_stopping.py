"""A real server that is told to stop, or whose disk fills up."""

import errno
import json
import os
import resource
import signal
import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

import httpx2
import pytest

from tests.support import shop
from tests.support.ports import is_listening
from tests.support.processes import ADMIN_TOKEN, Machine
from tests.support.waiting import in_background, until
from yourcall import Client, Unavailable, action
from yourcall.client.http import Api
from yourcall.server import http_server
from yourcall.settings import paths
from yourcall.testing import Server, approve


def local_token(machine):
    return paths.local_agent(machine.folder / "home")["token"]


def test_sigterm_answers_what_was_taken_and_ends_waits_and_streams(machine, capfd):
    machine.serve(YOURCALL_LOG_FORMAT="json", YOURCALL_LOG_LEVEL="debug")
    with Api(machine.url, local_token(machine)) as agent:
        goal_id, opened, log = agent.post("/goals", title="Ask")["goal_id"], [], []
        asked = agent.post("/requests", goal_id=goal_id, type="clarification", question="Why?")
        waiting = in_background(agent.get, f"/requests/{asked['id']}", wait=3000)
        until(lambda: log.append(capfd.readouterr().err) or "get_request" in "".join(log))

        def keep_busy():
            with suppress(Unavailable):
                while True:
                    opened.append(agent.post("/goals", title="Busy")["goal_id"])

        busy, headers = in_background(keep_busy), {"authorization": f"Bearer {ADMIN_TOKEN}"}
        url = f"{machine.url}/api/v1/events"
        with httpx2.stream("GET", url, headers=headers, trust_env=False, timeout=60) as stream:
            until(lambda: len(opened) > 5)
            machine.server.send_signal(signal.SIGTERM)
            stream.read()  # it raises if the stream was cut off and not ended
        assert (machine.server.wait(60), waiting.result()["status"]) == (0, "pending")
        busy.result()
    lines = [*map(json.loads, "".join([*log, capfd.readouterr().err]).splitlines())]
    assert {line["level"] for line in lines} == {"debug"}
    assert not (machine.folder / "home/yourcall.db-wal").exists()
    machine.serve(YOURCALL_LOG_LEVEL="warning")
    assert machine.person.api.get(f"/goals/{opened[-1]}/status")


def test_a_request_that_is_on_its_way_as_the_server_stops_is_answered(sqlite_server, monkeypatch):
    """A proxy has connected, and would not repeat a POST on another server."""
    monkeypatch.setattr(http_server, "_FIRST_REQUEST_SECONDS", 60)
    port = urlsplit(sqlite_server.url).port
    with socket.create_connection(("127.0.0.1", port), 60) as connection:
        restarting = in_background(sqlite_server.restart)
        until(lambda: not is_listening(port))
        connection.sendall(b"GET /login HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 200"
    restarting.result(60)


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_a_command_behind_a_backlog_is_answered_however_long_that_takes(server, agent, monkeypatch):
    monkeypatch.setattr(http_server, "_GRACE_SECONDS", 0.5)
    store, began, freed = server.ledger.store, threading.Event(), threading.Event()
    backlog = in_background(server.run, store.write(lambda tx: began.set() or freed.wait(60)))
    began.wait(60)
    queued = threading.Event()
    server.ledger.watch = lambda *call: queued.set()
    opening = in_background(agent.post, "/goals", title="Late")
    queued.wait(60)
    restarting = in_background(server.restart)
    until(lambda: not is_listening(urlsplit(server.url).port))
    time.sleep(1)
    freed.set()
    assert opening.result(60)["goal_id"] and backlog.result(60)
    restarting.result(60)


def test_a_full_disk_starts_nothing_loses_nothing_and_needs_no_restart(tmp_path, paid, at_home):
    def limit_files(size):
        resource.prlimit(machine.server.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    @action
    def outlast_the_disk() -> str:
        limit_files((tmp_path / "home/yourcall.db-wal").stat().st_size)
        return "kept"

    with Machine(tmp_path) as machine:
        machine.serve()
        token, person = local_token(machine), machine.person
        with Client(machine.url, token, patience=0.5) as client, client.goal("Work", key="work"):
            shop.try_to_pay(client, "rent", 20)
            person.decide(person.next_request(), approve())
            shop.try_to_pay(client, "fees", 30)
            call = in_background(outlast_the_disk)
            until(lambda: resource.prlimit(machine.server.pid, resource.RLIMIT_FSIZE)[0] > 0)
            with pytest.raises(Unavailable, match="disk"):
                shop.try_to_pay(client, "rent", 20)
            with pytest.raises(Unavailable, match="disk may be full"):
                person.decide(request := person.next_request(), approve())
            health = httpx2.get(f"{machine.url}/healthz", trust_env=False, verify=False, timeout=60)
            assert (paid, call.done(), health.json()["status"]) == ([], False, 503)
            limit_files(resource.RLIM_INFINITY)
            assert call.result() == "kept"
            person.decide(request, approve())
            assert shop.try_to_pay(client, "rent", 20) == "receipt 20"
        assert httpx2.get(
            f"{machine.url}/healthz", trust_env=False, verify=False, timeout=60
        ).is_success
    assert paid == [20]
    assert "intact" in at_home("audit", "verify")


def test_starting_on_a_full_disk_names_the_file_and_leaves_no_draft(tmp_path, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(Unavailable, match=r"audit\.key\.new: No space"), Server(home=tmp_path):
        pass
    assert [*tmp_path.glob(".*")] == []
