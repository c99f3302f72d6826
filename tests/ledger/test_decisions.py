"""Only people decide, and a request has one outcome."""

import pytest

from tests.support.waiting import in_background
from yourcall import Conflict, Forbidden, NotFound
from yourcall.client.http import Api
from yourcall.testing import approve, reject


def propose(agent, goal_id, **fields):
    return agent.post("/actions", goal_id=goal_id, name="pay", irreversible=True, **fields)


def test_neither_the_agent_nor_a_person_without_the_role_can_approve(server, agent, goal_id):
    request_id = propose(agent, goal_id, required_approvals=["finance"])["request_id"]
    for api in (server.add_person("bob", ["support"]).api, server.person.api, agent):
        with pytest.raises(Forbidden):
            api.post(f"/requests/{request_id}/decision", **approve(approved_by="ann"))
    assert agent.get(f"/requests/{request_id}")["status"] == "pending"
    decided = server.add_person("ann", ["Finance"]).decide(request_id, approve(approved_by="eve"))
    assert decided["outcome"]["by"] == "ann"


def test_of_racing_answers_and_a_cancellation_one_wins(person, agent, goal_id):
    proposed = propose(agent, goal_id)
    replies = [approve(), reject()] * 5
    tries = [in_background(person.decide, proposed["request_id"], reply) for reply in replies]
    person.api.post(f"/goals/{goal_id}/control", action="cancel")
    losers = [each.exception() for each in tries if each.exception()]
    ended = agent.get(f"/requests/{proposed['request_id']}")
    assert len(ended["decisions"]) == len(tries) - len(losers) == (ended["status"] == "answered")
    assert {loser.details["winner"]["decision"] for loser in losers} == {
        ended["outcome"]["decision"]
    }


def test_an_agent_sees_nothing_of_another_agents_goal(server, agent, goal_id):
    proposed = propose(agent, goal_id)
    with Api(server.url, server.add_agent("other")) as other:
        assert other.get("/requests")["requests"] == other.get("/goals")["goals"] == []
        for path in ("/goals/{goal_id}/status", "/actions/{id}", "/requests/{request_id}"):
            with pytest.raises(NotFound):
                other.get(path.format(**proposed))
        with pytest.raises(NotFound):
            propose(other, goal_id)


def test_plain_http_can_do_what_the_sdk_does(person, agent, goal_id):
    proposed = propose(agent, goal_id, arguments={"amount": 5}, key="1")
    path = f"/actions/{proposed['id']}"
    assert agent.post(f"{path}/start", lease="mine")["lease"] is None
    waiting = in_background(agent.get, f"/requests/{proposed['request_id']}", wait=50)
    person.decide(proposed["request_id"], approve())
    assert waiting.result()["status"] == "answered"
    for lease, given in (("mine", "mine"), ("mine", "mine"), ("theirs", None)):
        assert agent.post(f"{path}/start", lease=lease)["lease"] == given
    with pytest.raises(Conflict):
        agent.post(f"{path}/finish", lease="theirs", result=0)
    agent.post(f"{path}/finish", lease="mine", result=1)
    assert propose(agent, goal_id, arguments={"amount": 5}, key="1")["result"] == 1


@pytest.mark.parametrize("word", ["retry", "stop"])
def test_an_outcome_that_comes_after_the_person_has_spoken_is_recorded(
    server, person, agent, goal_id, word
):
    proposed = propose(agent, goal_id)
    path = f"/actions/{proposed['id']}"
    person.decide(proposed["request_id"], approve())
    agent.post(f"{path}/start", lease="first")
    server.advance(16, lose_running=True)
    person.decide(person.next_request(), {"decision": word})
    finished = agent.post(f"{path}/finish", lease="first", result="paid")
    assert (finished["status"], finished["late"]) == {
        "retry": ("completed", False),
        "stop": ("cancelled", True),
    }[word]
    assert agent.post(f"{path}/start", lease="second")["lease"] is None


def test_a_lease_is_extended_over_a_restart(server, person, agent, goal_id):
    proposed = propose(agent, goal_id)
    person.decide(proposed["request_id"], approve())
    agent.post(f"/actions/{proposed['id']}/start", lease="mine")
    server.restart(after_seconds=3600)
    assert agent.get(f"/actions/{proposed['id']}")["status"] == "running"


def test_the_inbox_is_paged_most_pressing_first(person, agent, goal_id):
    for urgency in ("low", "critical", "medium", "high", "low"):
        agent.post(
            "/requests", goal_id=goal_id, type="clarification", question="?", urgency=urgency
        )
    seen, page = [], {"next_cursor": None}
    while not seen or page["next_cursor"]:
        page = person.api.get("/requests", status="pending", limit=2, cursor=page["next_cursor"])
        seen += [each["urgency"] for each in page["requests"]]
    assert seen == ["critical", "high", "medium", "low", "low"]
