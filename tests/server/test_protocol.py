"""Client and server agree on a version of the socket's protocol, or say that they cannot."""

import json
import threading
from contextlib import suppress
from typing import get_args

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.sync.server import serve

from yourcall import Client, Conflict, Invalid, UnsupportedProtocol
from yourcall.ledger.request_types.registry import HANDLERS, AnyPayload
from yourcall.model.request_types import DETAILS, RequestType
from yourcall.story.catalogue import Words
from yourcall.story.requests import CARD_BUILDERS


def dial(server, agent, offered):
    url = f"{server.url.replace('http', 'ws')}/api/v1/calls"
    headers = {"Authorization": f"Bearer {agent.token}"}
    return connect(url, subprotocols=offered, additional_headers=headers, proxy=None)


@pytest.mark.parametrize(
    ("offered", "agreed"), [(None, None), (["yourcall.v9", "yourcall.v2"], "yourcall.v2")]
)
def test_the_server_picks_a_version_that_it_knows(server, agent, offered, agreed):
    with dial(server, agent, offered) as socket:
        socket.send('[[1, "open_goal", {"title": "Rent"}]]')
        assert (socket.subprotocol, json.loads(socket.recv())[0][1]) == (agreed, "ok")


def test_a_newer_client_is_told_to_upgrade_the_server(server, agent):
    with pytest.raises(InvalidStatus) as refused:
        dial(server, agent, ["yourcall.v9"])
    assert json.loads(refused.value.response.body)["code"] == "unsupported_protocol"


def test_the_sdk_sends_nothing_to_a_server_of_the_first_release():
    received = []

    def listen(socket):
        with suppress(ConnectionClosed):
            received.extend(socket)

    with serve(listen, "127.0.0.1", 0) as old:
        threading.Thread(target=old.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{old.socket.getsockname()[1]}"
        refused = pytest.raises(UnsupportedProtocol, match="Upgrade the server")
        with Client(url, "token") as client, refused, client.goal("Rent"):
            pass
    assert received == []


def test_openapi_describes_the_fields_of_each_type_of_request(agent):
    schemas = agent.get("/openapi.json")["components"]["schemas"]
    types = [schemas[each["$ref"].rpartition("/")[2]] for each in schemas["RequestView"]["anyOf"]]
    assert {"arguments", "question"} <= {name for each in types for name in each["properties"]}


def test_the_api_refuses_what_the_pages_refuse(agent, person, goal_id):
    with pytest.raises(Invalid, match="already passed"):
        person.api.call("PATCH", f"/goals/{goal_id}", {"deadline": "2020-01-01T00:00:00Z"})
    risky = agent.post("/actions", goal_id=goal_id, name="deploy", category="production_deploy")
    with pytest.raises(Conflict, match="by itself"):
        person.decide({"id": risky["request_id"]}, {"decision": "approve", "in_bulk": True})


def test_every_type_of_request_has_all_its_parts():
    types = set(get_args(RequestType))
    assert set(DETAILS) == set(HANDLERS) == set(CARD_BUILDERS) == types
    payloads = {each.__struct_config__.tag for each in get_args(AnyPayload)}
    assert payloads == {name for name, handler in HANDLERS.items() if handler.parse_request}
    keys = [f"{section}.{name}" for section in ("type", "lead") for name in types]
    assert [key for key in keys if not Words("en").has(key)] == []


def test_the_rest_client_refuses_the_stream_instead_of_hanging(person):
    with pytest.raises(Invalid, match="endless stream"):
        person.api.get("/events")
