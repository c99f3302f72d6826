import json
from decimal import Decimal
from itertools import count

import pytest

from tests.support.waiting import in_background
from yourcall import Conflict, Forbidden, Invalid, Pending, action
from yourcall.testing import approve, modify

HOUR = 3600
UP_TO_20 = "amount >= 0 and amount <= 20"


@action(irreversible=True)
def refund(order_id: int, amount: Decimal) -> str:
    if order_id == 13:
        raise OSError("The bank hung up.")
    return f"refunded {amount}"


@pytest.fixture
def propose(agent, goal_id):
    def propose(arguments, **fields):
        fields = {"goal_id": goal_id, "name": "refund", "irreversible": True} | fields
        return agent.post("/actions", arguments=arguments, **{"lease": "a"} | fields)

    return propose


def grant_like(person, proposed, reply=None, **fields):
    person.decide(proposed["request_id"], reply or approve())
    return person.api.post("/grants", request_id=proposed["request_id"], **fields)


def test_a_grant_passes_small_refunds_and_is_cited(client, person):
    with client.goal("Refunds", wait=0) as goal:
        grant = person.api.post("/grants", action="refund", goal_id=goal.id, when=["amount < 50"])
        assert refund(1, Decimal(20)) == "refunded 20"
        with pytest.raises(Pending):
            refund(1, Decimal(500))
    assert person.api.get("/grants")["grants"] == [grant | {"uses": 1}]
    story = json.dumps(person.api.get(f"/goals/{goal.id}/story"), ensure_ascii=False)
    assert f"Allowed by admin’s standing grant {grant['id'][:8]}" in story
    with client.goal("Others", wait=0), pytest.raises(Pending):
        refund(1, Decimal(20))


def test_an_hour_ends_by_the_clock_or_by_revoking(server, agent, person, propose):
    amounts = ({"amount": amount} for amount in count(1))
    for end in (
        lambda grant: server.advance(HOUR),
        lambda grant: person.api.call("DELETE", f"/grants/{grant['id']}"),
    ):
        grant = grant_like(person, propose(next(amounts)), seconds=HOUR, vary=["amount"])
        server.restart()
        elsewhere = agent.post("/goals", title="Another")["goal_id"]
        assert propose(next(amounts), goal_id=elsewhere)["reason"] == "started_by_grant"
        unstarted = propose(next(amounts), lease=None)
        end(grant)
        assert propose(next(amounts))["status"] == "waiting"
        assert agent.post(f"/actions/{unstarted['id']}/start")["status"] == "waiting"
        assert person.api.get("/grants")["grants"] == []


def test_a_grant_goes_no_further_than_what_was_approved(server, person, propose):
    first = {"order_id": 7, "amount": 90, "to": "ann"}
    grant_like(person, propose(first), modify(amount=20), seconds=HOUR, when=[UP_TO_20], vary=[])
    approved = first | {"amount": 20}
    assert propose(approved | {"amount": 19.5})["status"] == "running"
    for change in ({"amount": 21}, {"amount": -5}, {"order_id": 6}, {"to": "Ann"}, {"twice": True}):
        assert propose(approved | change)["status"] == "waiting"
    for declared in ({"version": 2}, {"risk": "high"}, {"category": "add_dependency"}):
        assert propose(approved | {"amount": 19}, **declared)["status"] == "waiting"
    other = server.client(server.add_agent("other"))
    person.api.post("/grants", action="refund", agent="local", seconds=HOUR)
    with other.goal("Not mine", wait=0), pytest.raises(Pending):
        refund(7, Decimal(1))


@pytest.mark.parametrize(
    "declared",
    [
        {"risk": "critical"},
        {"approval": True},
        {"required_approvals": ["admin", "legal"]},
        {"judged_by": {"command": "shell"}},
    ],
)
def test_some_things_are_asked_every_time(person, goal_id, propose, declared):
    person.api.post("/grants", action="refund", goal_id=goal_id)
    asked = propose({}, **declared)
    assert asked["status"] == "waiting"
    with pytest.raises(Forbidden, match="each time"):
        person.api.post("/grants", request_id=asked["request_id"])


def test_no_grant_repeats_what_may_have_happened(client, person):
    with client.goal("Refunds", wait=0) as goal:
        person.api.post("/grants", action="refund", goal_id=goal.id)
        with pytest.raises(OSError, match="hung up"):
            refund(13, Decimal(1))
        with pytest.raises(Pending):
            refund(13, Decimal(1))
    assert person.next_request()["concerns"][0]["kind"] == "failed_before"


def test_a_grant_is_worth_its_makers_word(server, person, agent, goal_id, propose):
    with pytest.raises(Forbidden):
        agent.post("/grants", action="refund", goal_id=goal_id)
    asked = propose({})
    with pytest.raises(Conflict, match="Approve the request first"):
        person.api.post("/grants", request_id=asked["request_id"])
    server.add_person("ian").api.post("/grants", action="refund", goal_id=goal_id)
    assert propose({})["status"] == "running"
    assert propose({"order": 1}, required_approvals=["finance"])["status"] == "waiting"
    assert propose({"order": 2}, assignees=["admin"])["status"] == "waiting"


def test_a_grant_lets_matching_calls_that_wait_go_ahead(client, person):
    with client.goal("Refunds", wait=30):
        calls = {amount: in_background(refund, 1, Decimal(amount)) for amount in (30, 20, 90)}
        asked = {each["arguments"]["amount"]: each for each in person.wait_for(3)}
        grant_like(person, {"request_id": asked["30"]["id"]}, when=["amount <= 30"])
        assert [calls[30].result(), calls[20].result()] == ["refunded 30", "refunded 20"]
        [left] = person.inbox()
        assert left["id"] == asked["90"]["id"]
        person.decide(left, approve())
        calls[90].result()


def test_a_grant_on_commands_keeps_to_their_category(person, propose):
    def run(command):
        return propose({"command": command}, irreversible=False, judged_by={"command": "shell"})

    grant_like(person, run("npm i zod"), when=[])
    assert run("pip install rich")["reason"] == "started_by_grant"
    assert run("npm i a && npm publish")["status"] == "waiting"


def test_a_grant_must_end_and_its_bounds_must_parse(person, goal_id):
    with pytest.raises(Invalid, match="must end"):
        person.api.post("/grants", action="refund", agent="local")
    with pytest.raises(Invalid, match="not a condition"):
        person.api.post("/grants", action="refund", goal_id=goal_id, when=["under 50"])


def test_the_command_line_approves_grants_lists_and_revokes(cli, propose):
    asked = propose({"amount": 20})["request_id"]
    assert "not a condition" in cli("grant", "add", asked, "--when", "small", status=1)
    assert asked[:8] in cli("inbox")
    made = cli("grant", "add", asked[:8], "--when", "amount < 50")
    assert "Amount is under 50" in made
    assert propose({"amount": 49})["status"] == "running"
    assert "已使用 1 次" in cli("grant", "list", YOURCALL_LANG="zh")
    assert "Revoked by admin" in cli("grant", "revoke", made[:8])
    assert "No grants" in cli("grant", "list")
    assert len(json.loads(cli("grant", "list", "--all", "--json"))["grants"]) == 1


@pytest.mark.parametrize("name", ["customer", "older_than_days", "amount"])
def test_no_number_is_taken_for_an_amount(person, propose, name):
    grant = grant_like(person, propose({name: 365}))
    assert (grant["when"], grant["covers_nothing"]) == ([f"{name} == 365"], True)
    assert [propose({name: value})["status"] for value in (17, 0, 365)] == ["waiting"] * 3


def test_beside_a_command_the_other_arguments_are_bounded_too(person, propose):
    def run(**arguments):
        declared = {"irreversible": False, "judged_by": {"command": "shell"}}
        return propose({"command": "npm i zod"} | arguments, **declared)

    grant_like(person, run(host="laptop"))
    assert run(host="laptop")["reason"] == "started_by_grant"
    assert run(host="server")["status"] == run(host="laptop", sudo=True)["status"] == "waiting"


def test_no_grant_repeats_an_identical_irreversible_call(agent, person, propose):
    approved = propose({"order": 1, "amount": 90})
    grant_like(person, approved, modify(amount=20), seconds=HOUR, when=[])
    elsewhere = {"goal_id": agent.post("/goals", title="Another")["goal_id"]}
    assert propose({"order": 1, "amount": 20})["reason"] == "repeat_not_granted"
    assert propose({"order": 2, "amount": 20})["reason"] == "started_by_grant"
    for place in ({}, elsewhere):
        again = propose({"order": 2, "amount": 20}, **place)
        assert (again["status"], again["reason"]) == ("waiting", "repeat_not_granted")
    person.decide(again["request_id"], approve())
    assert agent.post(f"/actions/{again['id']}/start")["status"] == "running"


def test_a_grant_does_not_rerun_what_was_cut_off(server, person, goal_id, propose):
    person.api.post("/grants", action="refund", goal_id=goal_id)
    migration = {"irreversible": False, "category": "database_migration", "key": "0"}
    assert propose({}, **migration)["reason"] == "started_by_grant"
    server.advance(60, lose_running=True)
    assert propose({}, **migration, lease="b")["reason"] == "outcome_unknown"
    assert propose({}, **migration | {"key": "1"})["reason"] == "repeat_not_granted"


@pytest.mark.parametrize(
    "options", [("--goal", "OTHER"), ("--vary", "nothing"), ("--when", "small")], ids=str
)
def test_a_grant_that_fails_approves_nothing(cli, agent, person, propose, options):
    asked, other = propose({"amount": 20}), agent.post("/goals", title="Other")["goal_id"]
    cli(
        "grant",
        "add",
        asked["request_id"],
        options[0],
        options[1].replace("OTHER", other),
        status=1,
    )
    assert [request["decisions"] for request in person.inbox()] == [[]]
    assert person.api.get("/grants", include_ended=True)["grants"] == []
