"""Rules for teams and for who must agree, and changing rules while the server runs."""

import json
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.support.chromium import PHONE, assert_usable, sign_in
from tests.support.events import recorded
from tests.support.notices import Receiver
from tests.support.waiting import until
from yourcall import Forbidden, Invalid, NotFound
from yourcall.client.http import Api
from yourcall.ledger.policy import rules
from yourcall.model.actions import Definition
from yourcall.policy.gate import judge
from yourcall.settings.policy import Rule
from yourcall.settings.server import build
from yourcall.testing import approve, modify, reject

DAY = 86400
FORBID = '[[policy.rules]]\naction = "refund"\neffect = "forbid"\n'


def refund(agent, goal_id, amount, **more):
    fields = {"name": "refund", "irreversible": True, "lease": "a", "arguments": {"amount": amount}}
    return agent.post("/actions", goal_id=goal_id, intent="Refund {amount}", **fields | more)


@pytest.mark.parametrize(
    ("declared", "demands", "roles"),
    [
        ((), [["anyone", "anyone"]], ("anyone", "anyone")),
        (("cfo",), [["anyone", "anyone"], ["CFO"]], ("cfo", "anyone")),
        (
            (),
            [["legal", "legal"], ["legal", "not the submitter"]],
            ("legal", "legal", "not the submitter"),
        ),
        (("anyone",), [["support or finance"]], ("support or finance",)),
    ],
)
def test_rules_together_need_the_fewest_people_that_meet_them_all(
    tmp_path, declared, demands, roles
):
    listed = [{"action": "pay", "effect": "ask", "roles": each} for each in demands]
    settings = build(tmp_path, {"policy": {"rules": listed}})
    assert judge(settings, "bot", "pay", Definition(required_approvals=declared), {}).roles == roles


def test_a_rule_can_need_any_two_people(server, agent, goal_id, person):
    person.api.post("/rules", rule={"action": "refund", "effect": "ask", "roles": ["anyone"] * 2})
    asked = refund(agent, goal_id, 5)
    assert person.decide(asked["request_id"], approve())["status"] == "pending"
    assert server.add_person("Ann").decide(asked["request_id"], approve())["status"] == "answered"


def test_a_teams_rule_holds_and_is_seen_only_there(start_server):
    server = start_server(policy={"rules": [{"team": "ops", "action": "wipe", "effect": "forbid"}]})
    admin = server.person.api
    for name in ("ops", "finance"):
        admin.post("/teams", name=name)
    admin.post("/rules", rule={"team": "Finance", "action": "refund", "effect": "allow"})
    with pytest.raises(Invalid, match="no team 'fiance'"):
        admin.post("/rules", rule={"team": "fiance", "effect": "ask"})
    with Api(server.url, server.add_agent("bot", ["ops", "finance"])) as agent:
        goals = [
            agent.post("/goals", title="Work", team=each)["goal_id"] for each in ("finance", "ops")
        ]
        assert [refund(agent, each, 1)["status"] for each in goals] == ["running", "waiting"]
        assert [each["effect"] for each in agent.get("/policy")["policy"]["rules"]] == ["forbid"]
    for team, effects in (("finance", ["allow"]), ("ops", ["forbid"]), ("default", [])):
        person = server.add_person(f"Of {team}", teams=[team]).api
        assert [each["rule"]["effect"] for each in person.get("/rules")["rules"]] == effects
        assert len(person.get("/policy").get("policy", {}).get("rules", ())) == len(effects)


def test_an_added_rule_holds_on_every_server_until_it_is_retired_or_ends(
    start_server, database_url
):
    first = start_server()
    last = start_server() if database_url else first
    admin = last.person.api
    with Api(first.url, last.agent_token) as agent:
        status = partial(refund, agent, agent.post("/goals", title="Work")["goal_id"])
        assert status(1)["status"] == "waiting"
        rule = {"action": "refund", "effect": "forbid"}
        added = admin.post("/rules", rule=rule)
        assert admin.post("/rules", rule=rule)["id"] == added["id"]
        assert status(2)["status"] == "rejected"
        with pytest.raises(Forbidden):
            last.add_person("Ann").api.call("DELETE", f"/rules/{added['id']}")
        assert admin.call("DELETE", f"/rules/{added['id'][:8]}")["applied"] == 1
        assert status(3)["status"] == "waiting"
        with pytest.raises(NotFound):
            admin.call("DELETE", "/rules/0000")
        with pytest.raises(Invalid, match="has passed"):
            admin.post("/rules", rule=rule | {"until": "2020-01-01"})
    assert [name for name, _ in recorded(first) if name.startswith("rule_")] == [
        "rule_added",
        "rule_retired",
    ]


def test_an_adopted_rule_is_bounded_and_its_adopter_sees_a_sample(server, agent, goal_id):
    ann = server.add_person("Ann")
    caller = server.run(server.ledger.callers.identify(ann.api.token))
    rule = Rule(action="refund", effect="allow")
    with Receiver() as receiver:
        receiver.subscribe(server.person, caller.id)
        for _ in range(2):
            server.run(
                server.ledger.store.write(lambda tx: rules.adopt(tx, caller, rule, "default", "s"))
            )
        calls = [(1, {}), (2, {}), (2, {}), (3, {"risk": "critical"})]
        statuses = [refund(agent, goal_id, amount, **more)["status"] for amount, more in calls]
        assert statuses == ["running", "running", "waiting", "waiting"]
        receiver.wait_for("rule_sample")
        receiver.wait_for("asked", 2)
    [view] = ann.api.get("/rules")["rules"]
    assert [each["headline"]["en"] for each in view["samples"]] == ["Refund 1"]
    passed = ann.api.get("/reports/decisions", person="Ann")["decisions"]
    assert [(each["channel"], each["ran_with"]["amount"]) for each in passed] == [
        ("rule", 2),
        ("rule", 1),
    ]
    assert passed[0]["rule"]["en"] == f"default; refund ({view['id'][:8]})"
    assert view["rule"]["cap"] == {"count": 20}
    server.advance(31 * DAY)
    assert refund(agent, agent.post("/goals", title="Later")["goal_id"], 4)["status"] == "waiting"
    assert ann.api.call("DELETE", f"/rules/{view['id']}")["retired_by"] == "Ann"


def test_the_file_is_loaded_again_and_a_broken_one_changes_nothing(sqlite_server):
    admin = sqlite_server.person.api
    file = sqlite_server.home / "yourcall.toml"

    def effect():
        return admin.post("/policy/check", name="refund")["effect"]

    file.write_bytes(b"\xef\xbb\xbf" + FORBID.replace("\n", "\r\n").encode())
    until(lambda: effect() == "forbid")
    file.write_text(FORBID.replace("forbid", "forbidd"))
    until(lambda: "policy.rules[0].effect" in (admin.get("/rules")["file_problem"] or ""))
    assert effect() == "forbid"
    assert "policy_file_refused" in json.dumps(admin.get("/doctor"))
    file.write_bytes(b"\xef\xbb\xbf# Rules\r\n\r\n")
    until(lambda: "empty" in admin.get("/rules")["file_problem"])
    assert effect() == "forbid"
    file.write_text("[policy]")
    until(lambda: effect() == "allow")
    assert admin.get("/rules") == {"rules": [], "file_problem": None}
    names = [name for name, _ in recorded(sqlite_server) if name.startswith("policy_")]
    assert names == ["policy_reloaded", *["policy_file_refused"] * 2, "policy_reloaded"]


@pytest.fixture
def history(server, agent, goal_id, person):
    for amount, answer in (
        (10, approve()),
        (20, approve()),
        (30, modify(amount=3)),
        (900, reject("No")),
    ):
        asked = refund(agent, goal_id, amount)
        server.advance(600)
        person.decide(asked["request_id"], answer)
    agent.post("/actions", goal_id=goal_id, name="lookup", arguments={"order": 7}, lease="a")


def test_a_file_is_tried_on_recent_actions(history, cli, tmp_path):
    file = tmp_path / "draft.toml"
    allow = FORBID.replace("forbid", "allow")
    file.write_text(
        f'{allow}when = "amount < 100"\n[[policy.rules]]\naction = "lookup"\neffect = "ask"'
    )
    said = cli("policy", "test", file)
    assert "3 questions would not have been asked, which saves 30 minutes" in said
    assert "1 more would have asked" in said
    assert 'Would ask: lookup {"order":7}' in said
    assert "Was refused, and would run: Refund 30" in said
    file.write_text(f"{allow}cap = {{ count = 2 }}\nuntil = 2999-01-01")
    result = json.loads(cli("policy", "test", file, "--json"))
    assert (result["examined"], result["passed"], result["passed_refused"]) == (5, 2, 0)
    assert "Only its limit would have held back 2 that" in cli("policy", "test", file)
    assert "no rules" in cli("policy", "list")
    assert "At most 2 calls a day" in cli("policy", "add", file)
    file.write_text("")  # the rule that was added is not this file's doing
    assert json.loads(cli("policy", "test", file, "--json"))["passed"] == 0
    for text, problem in (
        ("[[rules]]\neffect = 'ask'", "[[policy.rules]]"),
        ("[policy", "not valid TOML"),
    ):
        file.write_text(text)
        assert problem in cli("policy", "test", file, status=1)


def test_a_backtest_says_when_other_people_would_have_to_approve(history, cli, tmp_path):
    file = tmp_path / "draft.toml"
    file.write_text(FORBID.replace("forbid", "ask") + 'roles = ["finance", "legal"]')
    assert "For 4, who must approve would have changed." in cli("policy", "test", file)


def test_an_admin_tries_saves_and_retires_a_rule_on_a_phone(history, agent, goal_id, person, page):
    page.set_viewport_size(PHONE)
    sign_in(page, person)
    page.goto(f"{person.api.url}/settings/rules")
    page.get_by_role("link", name="Add a rule").click()
    page.get_by_label("What the rule does").select_option("allow")
    page.get_by_label("Action", exact=True).fill("refund")
    page.get_by_label("Condition").fill("amount is small")
    page.get_by_text("If it allows").click()
    page.get_by_label("Number of calls").fill("２０")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("main")).to_contain_text("Write an argument, a comparison and a value")
    page.get_by_label("Condition").fill("amount <= 50")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#backtest")).to_contain_text("let through 1 that was rejected")
    assert_usable(page)
    page.get_by_label("Condition").fill("amount <= 20")
    page.get_by_role("button", name="Save the rule").click()
    expect(page.locator("#backtest")).to_contain_text("is not saved yet")
    page.get_by_role("button", name="Save the rule").click()
    expect(page.locator(".row")).to_contain_text("Amount is at most 20 · At most 20 calls a day")
    assert refund(agent, goal_id, 15)["status"] == "running"
    page.reload()
    expect(page.locator(".row")).to_contain_text("Applied to 1 call · Limit used: 1 / 20")
    assert_usable(page)
    page.get_by_role("button", name="Retire").click()
    expect(page.get_by_text("There are no rules")).to_be_visible()
