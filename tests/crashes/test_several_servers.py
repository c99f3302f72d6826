"""Two real servers on one PostgreSQL."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support.processes import Machine, kill, output
from tests.support.waiting import until
from yourcall import Conflict
from yourcall.client.http import Api
from yourcall.store.postgres import Postgres
from yourcall.testing import Server, approve, reject

PAYER = """
from yourcall import Client, action

@action(irreversible=True)
def pay() -> None:
    print("paid")

with Client() as client, client.goal("Pay", key="pay"):
    pay()
"""


@pytest.fixture
def shared(cluster):
    return cluster.new_database()


@pytest.fixture
def pair(shared, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    with Machine(tmp_path / "a", shared) as first, Machine(tmp_path / "b", shared) as second:
        first.serve()
        second.serve()
        yield first, second


def rows(url, sql):
    with psycopg.connect(url) as db:
        return db.execute(sql).fetchall()


def test_a_decision_on_one_wakes_an_agent_on_the_other_though_the_first_then_dies(pair, shared):
    here, there = pair
    agent = here.python("-c", PAYER)
    request = there.person.next_request()
    with psycopg.connect(shared, autocommit=True) as db:
        [(channel,)] = db.execute("SELECT 'yourcall_' || md5(current_schema())")
        db.execute(f"LISTEN {channel}")
        there.person.decide(request, approve())
        kill(there.server)
        assert next(db.notifies(timeout=30))
    assert output(agent) == "paid"


def test_an_agent_whose_server_died_goes_on_at_the_other(pair):
    here, there = pair
    agent = here.python("-c", PAYER)
    here.person.decide(here.person.next_request(), {"decision": "modify"})
    kill(here.server), kill(agent)
    [request] = there.person.inbox()
    assert len(request["decisions"]) == 1
    agent = there.python("-c", PAYER)
    there.person.decide(request, approve())
    assert output(agent) == "paid"


def test_each_deadline_fires_once_and_racing_answers_have_one_winner(pair, shared):
    token = pair[0].person.api.post("/agents", name="asker")["token"]
    with Api(pair[0].url, token) as agent:
        asking = {
            "goal_id": agent.post("/goals", title="Ask")["goal_id"],
            "type": "approval_request",
        }
        due = time.time() + 2
        for number in range(40):
            timeout = max(0.001, due - time.time())
            agent.post("/requests", action=f"late{number}", timeout_seconds=timeout, **asking)
        raced = [agent.post("/requests", action=f"raced{n}", **asking) for n in range(20)]
    with ThreadPoolExecutor(4) as pool:
        answers = [
            pool.submit(machine.person.decide, request, reply)
            for request in raced
            for machine, reply in zip(pair, (approve(), reject()), strict=True)
        ]
    assert sum(isinstance(each.exception(), Conflict) for each in answers) == 20
    until(lambda: all(each["overdue"] for each in pair[1].person.inbox()))
    counts = dict(rows(shared, "SELECT name, count(*) FROM events GROUP BY name"))
    assert (counts["request_overdue"], counts["request_ended"]) == (40, 20)
    assert rows(shared, "SELECT max(id) = count(*) FROM events") == [(True,)]


def test_servers_that_each_believe_themselves_alone_still_agree(shared, monkeypatch):
    monkeypatch.setattr(Postgres, "is_alone", True)
    settings = {"database_url": shared, "admin_token": "one-token-for-both-servers"}
    with Server(**settings) as first, Server(**settings) as second:
        with Api(first.url, first.agent_token) as agent:
            goal_id = agent.post("/goals", title="Ask")["goal_id"]
            asked = [
                agent.post("/requests", goal_id=goal_id, type="approval_request", action=a)
                for a in "ab"
            ]
        second.person.decide(asked[0], reject())
        with pytest.raises(Conflict):  # its memory still has the request as open
            first.person.decide(asked[0], approve())
        second.person.decide(asked[1], approve())
        assert first.person.api.get(f"/requests/{asked[1]['id']}")["status"] == "answered"
