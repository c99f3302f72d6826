"""The commands for hosts, on each database."""

from yourcall.testing import answer, approve


def test_a_session_moves_to_a_new_goal_only_when_nothing_is_left_to_collect(agent, person):
    def opened():
        return agent.post("/hosts/open", key="s", title="Work")["goal_id"]

    call = {"goal_id": (first := opened()), "name": "deploy", "approval": True}
    agent.post("/hosts/pass", caller="1", **call)
    person.decide(person.next_request(), approve())
    agent.post("/hosts/close", key="s")
    assert opened() == first
    assert agent.post("/hosts/pass", caller="2", **call)["lease"] == "2"
    agent.post("/hosts/close", key="s")
    assert agent.post("/hosts/report", goal_id=first, caller="2", name="deploy")["prompt_decisions"]
    assert opened() != first


def test_sending_the_same_pass_again_finds_the_same_action(agent, goal_id):
    ids = [agent.post("/hosts/pass", goal_id=goal_id, name="ls", caller=c)["id"] for c in "aab"]
    assert ids[0] == ids[1] != ids[2]


def test_a_new_key_does_not_hide_that_an_identical_call_failed(agent, person, goal_id):
    call = {"goal_id": goal_id, "name": "pay", "irreversible": True, "retries_get_new_keys": True}
    action_id = agent.post("/actions", key="1", **call)["id"]
    person.decide(person.next_request(), approve())
    agent.post(f"/actions/{action_id}/start", lease="a")
    agent.post(f"/actions/{action_id}/finish", lease="a", error="Timed out")
    agent.post("/actions", key="2", **call)
    assert [concern["error"] for concern in person.next_request()["concerns"]] == ["Timed out"]


def test_a_wakeup_is_due_once_its_request_ends_and_only_for_its_agent(server, agent, goal_id):
    request = agent.post("/requests", goal_id=goal_id, type="clarification", question="Go?")
    wakeup = {"queue": "q", "request_id": request["id"], "sleeper": {"to": "me"}}
    assert agent.post("/hosts/wakeups", **wakeup)["sleeps"]
    assert agent.get("/hosts/wakeups", queue="q")["sleepers"] == {}
    server.person.decide(request, answer("Yes"))
    assert not agent.post("/hosts/wakeups", **wakeup)["sleeps"]
    [(id_, sleeper)] = agent.get("/hosts/wakeups", queue="q", goal_id=goal_id)["sleepers"].items()
    assert sleeper == {"to": "me"}

    own, agent.token = agent.token, server.add_agent("other")
    assert agent.get("/hosts/wakeups", queue="q")["sleepers"] == {}
    agent.post(f"/hosts/wakeups/{id_}/done", queue="q")
    agent.token = own
    assert agent.get("/hosts/wakeups", queue="q")["sleepers"] == {id_: sleeper}
    agent.post(f"/hosts/wakeups/{id_}/done", queue="q")
    assert agent.get("/hosts/wakeups", queue="q")["sleepers"] == {}
