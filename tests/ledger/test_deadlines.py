"""Every cell of the deadline table, on the injected clock."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.events import names_of
from yourcall import Conflict, Expired, Invalid, Pending, action
from yourcall.testing import Server, answer, approve

MINUTE, HOUR, DAY = 60, 3600, 86400
PACKETS = {
    "clarification": {"question": "Which?", "options": ["a", "b"], "default": "b"},
    "approval_request": {"action": "wave", "risk": "low"},
    "missing_information": {"what_needed": "A logo", "plan_b": "Use plain text"},
    "stuck": {"plan_b": "Skip the test"},
    "budget_exhausted": {},
    "risk_boundary": {"risky_operation": {"command": "purge"}},
    "goal_completed": {},
}
CELLS = [
    ("clarification", "low", 24 * HOUR, "default", None),
    ("clarification", "medium", 52 * HOUR, "default", None),
    ("clarification", "high", HOUR, "block", "high"),
    ("clarification", "critical", 15 * MINUTE, "block", "critical"),
    ("approval_request", "low", 24 * HOUR, "block", "low"),
    ("approval_request", "medium", 4 * HOUR, "block", "medium"),
    ("approval_request", "high", HOUR, "block", "high"),
    ("approval_request", "critical", 15 * MINUTE, "expired", "every channel"),
    ("risk_boundary", "high", HOUR, "block", "high"),
    ("risk_boundary", "critical", 15 * MINUTE, "expired", "every channel"),
    ("missing_information", "low", 24 * HOUR, "plan_b", None),
    ("stuck", "medium", 8 * HOUR, "plan_b", None),
    ("stuck", "high", 2 * HOUR, "block", "high"),
    ("missing_information", "critical", 15 * MINUTE, "block", "every channel"),
    ("budget_exhausted", "low", 24 * HOUR, "block", "low"),
    ("goal_completed", "low", 3 * DAY, "not_reviewed", None),
]


def file(agent, type_, urgency, **fields):
    goal_id = agent.post("/goals", title=f"{type_} {urgency}")["goal_id"]
    packet = PACKETS[type_] | fields
    return agent.post("/requests", goal_id=goal_id, type=type_, urgency=urgency, **packet)


def standing(agent, request):
    now = agent.get(f"/requests/{request['id']}")
    return "block" if now["overdue"] else now["outcome"] and now["outcome"]["decision"]


@pytest.mark.parametrize("away", [False, True], ids=["running", "down"])
def test_each_cell_applies_once_when_its_time_has_passed(server, agent, queued, away):
    filed = [(file(agent, *cell[:2]), cell) for cell in CELLS]
    elapsed = 0
    for moment in sorted({cell[2] for cell in CELLS}):
        server.advance(moment - elapsed - MINUTE)
        assert [standing(agent, r) for r, cell in filed if cell[2] >= moment] == [None] * sum(
            cell[2] >= moment for cell in CELLS
        )
        server.restart(MINUTE) if away else server.advance(MINUTE)
        elapsed = moment
        for request, (_, _, after, outcome, _) in filed:
            assert standing(agent, request) == (outcome if after <= moment else None)
    server.restart(30 * DAY)
    told = [each for each in queued() if each["audience"] == "backup"]
    for request, (type_, _, _, outcome, alert) in filed:
        own = [each for each in told if each["request_id"] == request["id"]]
        alerts = ["every channel" if each["every_channel"] else each["urgency"] for each in own]
        assert alerts == [alert] * bool(alert)
        status = agent.get(f"/goals/{request['goal_id']}/status")["goal"]["status"]
        assert status == {"block": "blocked", "not_reviewed": "completed"}.get(outcome, "active"), (
            type_
        )


def test_a_reminder_and_a_default_that_passed_during_an_outage_come_in_order(server, agent):
    request = file(agent, "clarification", "medium")
    server.restart(60 * HOUR)
    moves = [name for name in names_of(server, request["goal_id"]) if name.startswith("request_")]
    assert moves == ["request_reminder", "request_ended"]
    assert agent.get(f"/requests/{request['id']}")["outcome"]["answer"] == "b"


def test_the_reminder_comes_after_four_hours(server, agent, queued):
    request = file(agent, "clarification", "medium")
    server.advance(4 * HOUR - MINUTE)
    assert "request_reminder" not in names_of(server, request["goal_id"])
    server.advance(MINUTE)
    assert [each["kind"] for each in queued()] == ["asked", "reminder"]


@pytest.mark.parametrize("type_", ["clarification", "stuck"])
def test_with_no_fallback_it_blocks_and_can_still_be_answered(server, agent, person, type_):
    request = file(
        agent, type_, "low", **{"default" if type_ == "clarification" else "plan_b": None}
    )
    server.advance(DAY)
    assert standing(agent, request) == "block"
    assert person.decide(request, answer("a"))["status"] == "answered"
    assert agent.get(f"/goals/{request['goal_id']}/status")["goal"]["status"] == "active"


def test_an_answer_and_its_deadline_have_one_winner(server, agent, person):
    def try_to_approve(request):
        try:
            return person.decide(request, approve())["outcome"]["decision"]
        except Conflict as lost:
            return lost.details["winner"]["decision"]

    filed = [file(agent, "approval_request", "critical") for _ in range(20)]
    with ThreadPoolExecutor(4) as pool:
        racing = [pool.submit(try_to_approve, request) for request in filed[:-1]]
        racing[4].result()
        server.clock.advance(15 * MINUTE)  # the timer has not looked yet
        racing.append(pool.submit(try_to_approve, filed[-1]))
    assert [each.result() for each in racing] == [standing(agent, request) for request in filed]
    assert {racing[4].result(), racing[-1].result()} == {"approve", "expired"}
    assert all(names_of(server, r["goal_id"]).count("request_ended") == 1 for r in filed)


def test_an_expired_approval_is_no_rejection_and_may_be_asked_again(server, client, person):
    ran = []
    deploy = action(approval=True, urgency="critical", name="deploy")(lambda: ran.append(1))
    with pytest.raises(Pending), client.goal("Ship", key="ship", wait=0):
        deploy()
    server.advance(15 * MINUTE)
    with client.goal("Ship", key="ship"):
        with pytest.raises(Expired):
            deploy()
        assert ran == []
        person.will(approve())
        deploy()
    assert ran == [1]


def test_plan_b_comes_back_to_the_agent_and_is_itself_gated(server, client):
    wipe = action(irreversible=True, name="wipe")(lambda: pytest.fail("It ran unapproved."))

    def work():
        with client.goal("Build", key="build", wait=0) as goal:
            assert goal.escalate("stuck", plan_b="wipe", urgency="low").decision == "plan_b"
            wipe()

    with pytest.raises(Pending):
        work()
    server.advance(DAY)
    with pytest.raises(Pending):
        work()
    assert server.person.next_request()["action"] == "wipe"


def test_a_request_replaces_the_time_but_not_the_outcome(server, agent):
    request = file(agent, "approval_request", "high", timeout_seconds=600)
    server.advance(600)
    assert standing(agent, request) == "block"


def test_the_table_can_be_configured_but_never_to_approve(start_server):
    steps = [{"after_seconds": 600, "then": "remind"}, {"after_seconds": 600, "then": "stop"}]
    server = start_server(deadlines={"approval": {"low": steps}})
    with pytest.raises(Pending) as waiting, server.client().goal("Wave", wait=0):
        action(approval=True, name="wave")(lambda: None)()
    server.advance(1200)
    assert server.person.api.get(f"/requests/{waiting.value.request_id}")["status"] == "expired"
    bad = {"approval": {"low": [{"after_seconds": 1, "then": "default"}]}}
    with pytest.raises(Invalid, match=r"deadlines\.approval\.low"), Server(deadlines=bad):
        pass
