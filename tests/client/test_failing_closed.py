import asyncio
import threading
from contextlib import suppress
from unittest.mock import Mock

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.ports import free_port
from yourcall import (
    Client,
    Forbidden,
    Invalid,
    NoGoal,
    TooLarge,
    Unauthorized,
    Unavailable,
    YourCallError,
    action,
)
from yourcall.client.http import Api
from yourcall.model.protocol import PROTOCOL


@action(irreversible=True)
def launch(cargo=None) -> None:
    pytest.fail("It ran without approval.")


def test_outside_a_goal_nothing_runs():
    with pytest.raises(NoGoal, match="outside a goal"):
        launch()


def test_with_no_server_nothing_runs():
    with (
        Client(f"http://127.0.0.1:{free_port()}", "token", patience=0.1) as client,
        pytest.raises(Unavailable, match="yourcall serve"),
        client.goal("Launch"),
    ):
        launch()


@pytest.mark.parametrize("rubbish", ["<html>", '[[2,"ok",{}]]', '[[2,"ok",{"status":"running"}]]'])
def test_with_a_malformed_reply_nothing_runs(rubbish):
    def babble(socket):
        opened = '[[1,"ok",{"goal_id":"g","entry":1,"decisions":[]}]]'
        with suppress(ConnectionClosed):
            for frame in socket:
                socket.send(opened if b"open_goal" in frame else rubbish)

    with serve(babble, "127.0.0.1", 0, subprotocols=[PROTOCOL]) as fake:
        threading.Thread(target=fake.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{fake.socket.getsockname()[1]}"
        with (
            Client(url, "token", patience=1) as client,
            pytest.raises(Unavailable),
            client.goal("Launch"),
        ):
            launch()


def test_a_server_that_is_slow_to_accept_is_not_taken_for_absent(sqlite_server, monkeypatch):
    monkeypatch.setattr("yourcall.client.connection._FIRST_PATIENCE", 0.01)
    monkeypatch.setattr("yourcall.client.connection._OPEN_SECONDS", 0.01)
    callers = sqlite_server.ledger.callers
    identify = callers.identify
    monkeypatch.setattr(callers, "identify", lambda token: after_a_while(identify(token)))

    async def after_a_while(caller):
        return await asyncio.sleep(0.1, await caller)

    with sqlite_server.client().goal("Launch") as goal:
        assert goal.id


@pytest.mark.parametrize("url", ["{}/", "{}/api/v1", " {}\r\n", "HTTP://127.0.0.1:{port}"])
def test_an_address_and_a_token_work_as_they_come_from_a_file(sqlite_server, url):
    url = url.format(sqlite_server.url, port=sqlite_server.url.rpartition(":")[2])
    with Client(url, f"\ufeff{sqlite_server.agent_token}\r\n") as client, client.goal("Go") as goal:
        assert goal.id


@pytest.mark.parametrize(
    ("url", "token", "cause"),
    [
        ("127.0.0.1:1", "token", "must begin with http"),
        ("http://127.0.0.1:99999", "token", "out of range"),
        ("http://[::1", "token", "cannot be read"),
        ("http://:1", "token", "no host"),
        ("http://127.0.0.1:1", "hunter2\nmore", "Copy it again"),
        ("http://127.0.0.1:1", "“hunter2”", "Copy it again"),
    ],
)
def test_an_address_or_a_token_that_cannot_work_is_refused_at_once(url, token, cause):
    with pytest.raises(YourCallError, match=cause):
        Api(url, token)
    with Client(url, token) as client, pytest.raises(YourCallError, match=cause) as refusal:
        client.goal("Launch").__enter__()
    assert "hunter2" not in str(refusal.value)


def test_any_failure_to_connect_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(
        "yourcall.client.connection.connect", Mock(side_effect=ImportError("socks"))
    )
    client = Client("http://127.0.0.1:1", "token", patience=0.1)
    with client, pytest.raises(Unavailable, match="socks"), client.goal("Launch"):
        launch()


def test_a_persons_token_is_not_taken_for_an_agents(sqlite_server):
    client = sqlite_server.client(sqlite_server.admin_token)
    with pytest.raises(Forbidden, match="agent add"), client.goal("Go", budget={"max_hours": 1}):
        launch()


def test_a_wrong_token_is_refused_at_once(sqlite_server):
    with pytest.raises(Unauthorized), sqlite_server.client("wrong").goal("Launch"):
        launch()


@pytest.mark.parametrize(
    ("cargo", "error", "cause"),
    [
        (object(), Invalid, "not plain JSON"),
        (float("nan"), Invalid, "JSON cannot express"),
        ("\ud800", Invalid, "surrogate"),
        ("x" * 2**23, TooLarge, "8 MiB"),
    ],
    ids=["object", "nan", "surrogate", "large"],
)
def test_arguments_that_cannot_be_shown_are_refused(sqlite_server, cargo, error, cause):
    with sqlite_server.client().goal("Launch"), pytest.raises(error, match=cause):
        launch(cargo)


def test_a_mistake_in_the_declaration_shows_at_import():
    with pytest.raises(Invalid, match="ammount"):
        action(intent="Pay {ammount}")(lambda amount: None)
    with pytest.raises(Invalid, match="irreversable"):
        action(irreversable=True)(lambda: None)
