"""Access ends with its owner's, and goes to nobody else."""

import httpx2
import pytest
from argon2 import PasswordHasher

from tests.support.site import Page, Site
from tests.support.stories import propose, start
from yourcall import Conflict, Forbidden, Unauthorized
from yourcall.access import signin
from yourcall.client.http import Api
from yourcall.testing import Person, approve, modify

OLD, NEW = "the old password", "the new password"


def use(link, password):
    return httpx2.post(link["url"], data={"password": password}, trust_env=False).status_code


def works(server, token):
    with Api(server.url, token) as api:
        try:
            return bool(api.get("/me"))
        except Unauthorized:
            return False


@pytest.fixture
def ann(server, person, monkeypatch):
    monkeypatch.setattr(signin, "_hasher", PasswordHasher(1, 8, 1))
    ann = server.add_person("Ann", ["finance"])
    assert use(person.api.post("/accounts/Ann/links"), OLD) == 303
    return ann


@pytest.fixture(params=["reset", "disabling"])
def end_access(request, person):
    def end():
        if request.param == "reset":
            assert use(person.api.post("/accounts/Ann/links"), NEW) == 303
            return
        for disabled in (True, False):
            person.api.call("PATCH", "/accounts/Ann", {"disabled": disabled})

    return end


def test_tokens_sessions_and_links_end_for_good(server, ann, end_access):
    session = ann.api.post("/login", name="Ann", password=OLD)["token"]
    link = ann.api.post("/accounts/Ann/links", kind="signin")
    end_access()
    assert (works(server, ann.api.token), works(server, session), use(link, "")) == (
        False,
        False,
        401,
    )


def test_unspent_approvals_signatures_and_grants_are_void(
    server, agent, person, goal_id, ann, end_access
):
    def escalate():
        asked = {"type": "approval_request", "action": "drop", "key": "drop"}
        return agent.post("/requests", goal_id=goal_id, **asked)

    payment = propose(agent, goal_id, "pay", {"to": "shop"}, irreversible=True)
    wire = propose(agent, goal_id, "wire", required_approvals=["finance", "admin"])
    ann.decide(payment["request_id"], modify(to="ann"))
    ann.decide(wire["request_id"], approve())
    ann.decide(escalate(), approve())
    ann.api.post("/grants", action="refund", goal_id=goal_id)
    end_access()
    assert person.decide(wire["request_id"], approve())["status"] == "pending"
    again = start(agent, payment)
    assert (again["status"], again["arguments"]) == ("waiting", {"to": "shop"})
    assert escalate()["status"] == "pending"
    assert propose(agent, goal_id, "refund", irreversible=True)["status"] == "waiting"
    with Site(person) as site:
        assert "no longer counts" in Page(site.get(f"/requests/{wire['request_id']}")).text
    with Api(server.url, person.api.post("/accounts/Ann/tokens")["token"]) as anew:
        assert Person(anew).decide(wire["request_id"], approve())["status"] == "answered"
    assert start(agent, wire)["status"] == "running"


def test_losing_a_role_voids_only_what_needed_it(agent, person, goal_id, ann):
    by_role = propose(agent, goal_id, "wire", required_approvals=["finance"])
    by_anyone = propose(agent, goal_id, "pay", irreversible=True)
    for each in (by_role, by_anyone):
        ann.decide(each["request_id"], approve())
    person.api.call("PATCH", "/accounts/Ann", {"roles": ["sales"]})
    assert [start(agent, each)["status"] for each in (by_role, by_anyone)] == ["waiting", "running"]


def test_a_disabled_agents_requests_are_withdrawn_and_it_can_ask_anew(server, person):
    def ask(token):
        with Api(server.url, token) as bot:
            goal_id = bot.post("/goals", title="Work", key="work")["goal_id"]
            propose(bot, goal_id, "pay", irreversible=True, key="0")
            for asked in (
                {"type": "clarification", "question": "Why?"},
                {"type": "goal_completed"},
            ):
                bot.post("/requests", goal_id=goal_id, key=asked["type"], **asked)
        return len(person.inbox())

    assert ask(token := server.add_agent("bot")) == 3
    for disabled in (True, False):
        person.api.call("PATCH", "/accounts/bot", {"disabled": disabled})
    assert (person.inbox(), works(server, token)) == ([], False)
    assert ask(person.api.post("/accounts/bot/tokens")["token"]) == 3


def test_changing_a_password_needs_the_old_one(server, ann):
    session = ann.api.post("/login", name="Ann", password=OLD)["token"]
    with pytest.raises(Forbidden, match="present one"):
        ann.api.post("/accounts/Ann/links")
    with Site(ann) as site:
        for old in ("", "a guess"):
            refused = site.submit("/settings/password", old_password=old, new_password=NEW)
            assert (refused.status_code, "not your present password" in refused.text) == (403, True)
        changed = site.submit("/settings/password", old_password=OLD, new_password=NEW)
    assert "Your password is changed" in changed.text
    assert (works(server, session), works(server, ann.api.token)) == (False, True)
    assert ann.api.post("/login", name="Ann", password=NEW)["token"]


def test_signing_out_ends_the_link_for_a_phone(ann):
    link = ann.api.post("/accounts/Ann/links", kind="signin")
    with Site(ann) as site:
        site.submit("/logout")
    assert use(link, "") == 401


def test_an_agent_and_a_person_of_one_name_are_never_mixed_up(server, person, cli):
    sam = server.add_person("sam")
    for command in (["token"], ["tokens"], ["change", "--disable"]):
        assert "no agent 'sam'" in cli("agent", command[0], "sam", *command[1:], status=1)
    bot = server.add_agent("sam")
    for kind in ("agent", "person"):
        with Api(server.url, cli(kind, "token", "Sam").strip()) as api:
            assert api.get("/me")["kind"] == kind
    with pytest.raises(Conflict, match="Both a person and an agent"):
        person.api.post("/accounts/sam/tokens")
    cli("agent", "change", "sam", "--disable")
    assert (works(server, sam.api.token), works(server, bot)) == (True, False)


def test_a_disabled_admin_keeps_no_way_to_act_as_another_person(server, person, ann):
    eve = server.add_person("Eve", ["admin"])
    link, token = eve.api.post("/accounts/Ann/links"), eve.api.post("/accounts/Ann/tokens")["token"]
    with Api(server.url, token) as as_ann:
        token = as_ann.post("/accounts/Ann/tokens")["token"]  # made with the one that Eve made
    of_agent = eve.api.post("/agents", name="biller")["token"]
    person.api.call("PATCH", "/accounts/Eve", {"disabled": True})
    assert (works(server, token), works(server, of_agent), use(link, NEW)) == (False, True, 401)


def test_a_password_change_that_is_sent_twice_succeeds_twice(ann):
    for _ in range(2):
        assert ann.api.post("/me/password", old_password=OLD, new_password=NEW) == {}


def test_a_reset_link_ends_the_tokens_of_someone_who_never_had_a_password(server, person):
    bob = server.add_person("Bob", [])
    assert use(person.api.post("/accounts/Bob/links", reset=True), NEW) == 303
    assert not works(server, bob.api.token)
