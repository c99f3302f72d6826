import pytest

from tests.support.stories import finish, in_every_status, propose, start
from yourcall import NotFound
from yourcall.client.http import Api
from yourcall.testing import approve


def test_each_action_has_its_consequence_and_its_moves(server, agent, person, goal_id):
    made = in_every_status(agent, person, goal_id)
    timeline = agent.get(f"/goals/{goal_id}/timeline")
    seen = dict(zip(made, timeline["actions"], strict=True))
    assert [each["consequence_label"] for each in seen.values()] == [
        *("SUCCESS", "FAILED", "SUCCESS", "REJECTED", "WAITING"),
        *("CANCELLED", "NOT_STARTED", "IN_PROGRESS", "WAITING"),
    ]

    def having(field):
        return {name for name, each in seen.items() if each[field]}

    assert having("has_side_effects") == {"edited"}
    assert having("may_have_side_effects") == {"unknown", "stopped"}
    assert having("approved_by") == {"edited", "unknown", "stopped", "pending"}
    assert having("matches_approval") == {"edited", "unknown", "stopped"}
    assert having("is_still_pending") == {"unknown", "pending", "running", "waiting"}
    assert (timeline["has_irreversible_completed"], timeline["total_actions"]) == (True, 9)

    edited = made["edited"]["id"]
    moves = agent.get(f"/actions/{edited}/transitions")["transitions"]
    assert [(move["to_status"], move["actor_category"]) for move in moves] == [
        *(("waiting", "system"), ("pending", "person")),
        *(("running", "agent"), ("completed", "agent")),
    ]
    assert moves == [move for move in timeline["transitions"] if move["action_id"] == edited]
    assert agent.get(f"/actions/{edited}/consequence") == seen["edited"]
    assert agent.get(f"/actions/{edited}/snapshot").items() < seen["edited"].items()
    allowed = {(e["from_status"], e["to_status"]) for e in agent.get("/topology")["edges"]}
    assert {(m["from_status"], m["to_status"]) for m in timeline["transitions"]} <= allowed

    with Api(server.url, server.add_agent("other")) as other:
        paths = [f"/goals/{goal_id}/{view}" for view in ("timeline", "consequences", "story")]
        paths += [f"/actions/{edited}/{view}" for view in ("snapshot", "transitions")]
        for path in (*paths, f"/requests/{made['edited']['request_id']}/background"):
            with pytest.raises(NotFound):
                other.get(path)


def test_paging_back_tells_every_fact_once(agent, person, goal_id):
    early = start(agent, propose(agent, goal_id, "slow"))
    for number in range(7):
        finish(agent, propose(agent, goal_id, f"step_{number}"))
        for _ in range(number % 4):
            agent.post("/requests", goal_id=goal_id, type="clarification", question="Which?")
            for action in ("pause", "resume"):
                person.api.post(f"/goals/{goal_id}/control", action=action)
    finish(agent, early)

    def paged(view, part):
        found, cursor = [], None
        while True:
            page = agent.get(f"/goals/{goal_id}/{view}", limit=2, cursor=cursor)
            found, cursor = page[part] + found, page["next_cursor"]
            if cursor is None:
                return found

    assert paged("story", "history") == agent.get(f"/goals/{goal_id}/story", limit=99)["history"]
    assert len(paged("story", "history")) == 1 + 8 + 9 * 3
    assert len(paged("timeline", "transitions")) == 2 * 8


def test_a_request_comes_with_the_like_irreversible_action_already_done(agent, person, goal_id):
    first = propose(agent, goal_id, "pay", {"amount": 10}, irreversible=True)
    person.decide(first["request_id"], approve())
    finish(agent, first)
    finish(agent, propose(agent, goal_id, "look"))
    second = propose(agent, goal_id, "pay", {"amount": 20}, irreversible=True)
    background = person.api.get(f"/requests/{second['request_id']}/background")
    assert [each["arguments"] for each in background["similar"]] == [{"amount": 10}]
    assert [each["name"] for each in background["earlier"]] == ["look", "pay"]
