import json
from itertools import islice

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.waiting import in_background
from yourcall.client.http import Api


def listen(server, token, query=""):
    headers = {"authorization": f"Bearer {token}"}
    url = f"ws{server.url[4:]}/ws?{query}"
    # With a full queue the client stops reading, and so waits 10 s for the reply to its close.
    return connect(url, additional_headers=headers, proxy=None, max_queue=None)


def ask(agent, goal_id):
    return agent.post("/requests", goal_id=goal_id, type="clarification", question="?")["id"]


def test_a_socket_that_keeps_reconnecting_misses_nothing(server, agent, goal_id):
    askers = [in_background(lambda: [ask(agent, goal_id) for _ in range(10)]) for _ in range(4)]
    events = []
    while len(events) < 40:
        query = f"events=human_interaction_required&after={events[-1]['id'] if events else 0}"
        with listen(server, server.admin_token, query) as socket:
            events += [json.loads(socket.recv(30)) for _ in range(4)]
    asked = [request_id for asker in askers for request_id in asker.result()]
    assert sorted(event["data"]["request_id"] for event in events) == sorted(asked)
    assert [event["id"] for event in events] == sorted({event["id"] for event in events})


def test_server_sent_events_resume_across_a_restart(server, http, agent, goal_id):
    def read(count, **headers):
        path = "/events?after=0&events=human_interaction_required"
        with http.stream("GET", path, headers=headers) as reply:
            data = (line[6:] for line in reply.iter_lines() if line.startswith("data: "))
            return [*map(json.loads, islice(data, count))]

    asked = [ask(agent, goal_id), ask(agent, goal_id)]
    [first] = read(1)
    server.restart()
    asked.append(ask(agent, goal_id))
    rest = read(2, **{"last-event-id": str(first["id"])})
    assert [event["data"]["request_id"] for event in (first, *rest)] == asked


def test_an_agent_hears_only_of_its_own_goals(server, goal_id):
    token = server.add_agent("other")
    with Api(server.url, token) as other, listen(server, token, "after=0") as socket:
        own = other.post("/goals", title="Mine")["goal_id"]
        assert json.loads(socket.recv(30))["goal_id"] == own


def test_revoking_a_token_ends_its_stream(server, person):
    issued = person.api.post("/accounts/local/tokens")
    with listen(server, issued["token"]) as socket:
        person.api.call("DELETE", f"/tokens/{issued['id']}")
        with pytest.raises(ConnectionClosed):
            socket.recv(30)
    with pytest.raises(InvalidStatus, match="401"):
        listen(server, issued["token"])
