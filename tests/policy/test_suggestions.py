"""Precedent on a request, and suggestions from the ledger's own decisions."""

import pytest

from tests.support.forms import form_with
from tests.support.site import Page, Site
from tests.support.stories import finish, propose, start
from yourcall import Forbidden, Invalid, NotFound
from yourcall.client.http import Api
from yourcall.observer import precedents
from yourcall.testing import approve, modify, reject


def pay(agent, goal_id, amount, account="acme"):
    return propose(agent, goal_id, "pay", {"amount": amount, "account": account}, irreversible=True)


@pytest.fixture
def history(agent, person, goal_id):
    """12 approvals of 10 to 120, one edit and one rejection."""
    for amount in range(10, 130, 10):
        person.decide(pay(agent, goal_id, amount)["request_id"], approve())
    person.decide(pay(agent, goal_id, 500)["request_id"], modify(amount=100))
    person.decide(pay(agent, goal_id, 900)["request_id"], reject())


def test_a_request_says_how_like_ones_went_and_what_is_unusual(
    history, agent, person, goal_id, cli
):
    odd = pay(agent, goal_id, 4000, "globex")
    with Site(person) as site:
        for text in (Page(site.get(odd["url"])).text, cli("show", odd["request_id"])):
            assert ("12 of 14 approved. 1 changed first. 1 rejected.") in text
            assert "Amount approved: from 10 up to 120." in text
            assert "Amount is 4,000, more than any that was approved." in text
            assert "Account “globex” is new" in text
        assert "unusual" not in site.get(pay(agent, goal_id, 55)["url"]).text
        again = pay(agent, agent.post("/goals", title="Again")["goal_id"], 900)
        assert "The very same was rejected or changed once." in site.get(again["url"]).text


def test_an_adopted_suggestion_saves_questions_up_to_its_cap(history, agent, person, goal_id, cli):
    [found] = person.api.get("/suggestions")["suggestions"]
    assert found["rule"]["when"] == ["amount >= 10", "amount <= 120", 'account == "acme"']
    assert found["rule"]["cap"] == {"count": 24}
    test = found["backtest"]
    assert (test["decisions"], test["refused"], test["questions_saved"]) == (14, 2, 12)
    assert "none of the 2 that were rejected or changed" in cli("policy", "suggest")
    with Site(person) as site:
        form = form_with(site.get("/settings/suggestions"), "Adopt this rule")
        field = f"cap-{found['id']}"
        assert "must be a whole number" in form.send(site, typed={field: "0"}).text
        form = form_with(site.get("/settings/suggestions"), "Adopt this rule")
        assert "Adopted." in form.send(site, typed={field: "2"}).text
    [rule] = person.api.get("/rules")["rules"]
    assert rule["rule"]["until"]
    assert person.api.get("/suggestions")["suggestions"] == []
    statuses = [start(agent, pay(agent, goal_id, it))["status"] for it in (121, 11, 11, 12, 13)]
    assert statuses == ["waiting", "running", "waiting", "running", "waiting"]
    assert person.api.get("/stats")["attention"]["saved_by_rules"] == 2
    with pytest.raises(NotFound):
        person.api.post(f"/suggestions/{found['id']}/adopt")


def test_refusing_a_call_that_an_adopted_rule_covers_retires_it(history, agent, person, goal_id):
    covered, other = pay(agent, goal_id, 41), pay(agent, goal_id, 700)
    [found] = person.api.get("/suggestions")["suggestions"]
    person.api.post(f"/suggestions/{found['id']}/adopt")
    person.decide(other["request_id"], reject())
    assert start(agent, pay(agent, goal_id, 42))["status"] == "running"
    person.decide(covered["request_id"], reject("Fraud"))
    [rule] = person.api.get("/rules", include_retired=True)["rules"]
    assert rule["retired_by"]
    assert pay(agent, agent.post("/goals", title="Again")["goal_id"], 41)["status"] == "waiting"


@pytest.mark.parametrize("database_url", [None])
def test_one_teams_busy_actions_do_not_hide_anothers(history, server, person, monkeypatch):
    monkeypatch.setattr(precedents, "_MAX_ACTIONS", 1)
    person.api.post("/teams", name="ops")
    lead = person.api.post("/people", name="Lea", roles=["admin"], teams=["default", "ops"])
    robot = person.api.post("/agents", name="robot", teams=["ops"])
    with Api(server.url, robot["token"]) as agent, Api(server.url, lead["token"]) as lea:
        goal_id = agent.post("/goals", title="Pay")["goal_id"]
        for amount in range(10, 30):
            request_id = pay(agent, goal_id, amount)["request_id"]
            lea.post(f"/requests/{request_id}/decision", decision="approve")
        assert [it["team"] for it in lea.get("/suggestions")["suggestions"]] == ["ops", "default"]


@pytest.mark.parametrize("database_url", [None])
def test_only_the_team_sees_them_and_only_an_admin_adopts(history, server, agent, person, cli):
    [found] = server.add_person("Ann").api.get("/suggestions")["suggestions"]
    for caller in (agent, server.add_person("Bob").api):
        with pytest.raises(Forbidden):
            caller.post(f"/suggestions/{found['id']}/adopt")
    with pytest.raises(Forbidden):
        agent.get("/suggestions")
    person.api.post("/teams", name="other")
    with Api(server.url, person.api.post("/people", name="Eve", teams=["other"])["token"]) as eve:
        assert eve.get("/suggestions") == {"suggestions": []}
        assert eve.get("/stats")["by_action"] == []
    with pytest.raises(Invalid, match="amout"):
        person.api.post(f"/suggestions/{found['id']}/adopt", cap={"total": 9, "of": "amout"})
    assert "Adopted." in cli("policy", "suggest", "--adopt", found["id"][:8])


@pytest.mark.parametrize("database_url", [None])
def test_answers_about_a_possible_repeat_teach_nothing(agent, person, goal_id):
    for _ in range(10):
        call = propose(agent, goal_id, "pay", {"amount": 5}, key="1", irreversible=True)
        person.decide(call["request_id"], approve())
        finish(agent, call, error=f"Timed out {'x' * call['attempt']}")
    assert person.api.get("/suggestions")["suggestions"] == []


def test_nothing_is_suggested_that_would_forbid_what_runs_unasked(agent, person, goal_id):
    def send(to, **definition):
        return propose(agent, goal_id, "send", {"body": to, "kind": "report"}, **definition)

    for number in range(10):
        person.decide(send(f"Outside {number}", irreversible=True)["request_id"], reject())
    [suggestion] = person.api.get("/suggestions")["suggestions"]
    assert suggestion["rule"]["effect"] == "forbid"
    finish(agent, start(agent, send("Inside")))
    assert person.api.get("/suggestions")["suggestions"] == []
