"""The operator's rules, from the settings file to the ruling."""

import tomllib
from decimal import Decimal

import pytest

from tests.support.manual import blocks
from yourcall import Forbidden, Invalid, Pending, action
from yourcall.client.http import Api
from yourcall.model.actions import Definition
from yourcall.policy import judge_offline
from yourcall.policy.gate import judge
from yourcall.settings.server import build, load
from yourcall.testing import Server, approve, modify

REFUNDS = [
    {"action": "refund", "effect": "allow"},
    {"action": "refund", "when": "amount > 100", "effect": "ask", "roles": "finance"},
]
SHELL = {"command": "shell"}


@pytest.fixture
def rule_on(tmp_path):
    def rule_on(policy, arguments, name="refund", agent="bot", **definition):
        settings = build(
            tmp_path, {"policy": {"rules": policy} if type(policy) is list else policy}
        )
        return judge(settings, agent, name, Definition(**definition), arguments)

    return rule_on


@pytest.fixture
def on_command(rule_on):
    return lambda policy, text, **more: rule_on(policy, {"command": text}, judged_by=SHELL, **more)


@pytest.mark.parametrize("rules", [REFUNDS, REFUNDS[::-1]])
@pytest.mark.parametrize(
    ("arguments", "effect"),
    [
        ({"amount": 100}, "allow"),
        ({"amount": 100.01}, "ask"),
        ({"amount": "5"}, "ask"),
        ({"amount": True}, "ask"),
        ({"amount": None}, "ask"),
        ({"sum": 5}, "ask"),
    ],
)
def test_large_and_unreadable_refunds_need_finance(rule_on, rules, arguments, effect):
    ruling = rule_on(rules, arguments, irreversible=True)
    assert (ruling.effect, ruling.roles) == (effect, ("finance",) if effect == "ask" else ())


@pytest.mark.parametrize(
    ("when", "arguments", "effect"),
    [
        ("to matches '*@acme.com'", {"to": "a@acme.com"}, "forbid"),
        ("to matches '*@acme.com'", {"to": "a@acme.org"}, "allow"),
        ("to matches '*@acme.com'", {"to": "A@ACME.COM"}, "ask"),
        ("to.* not matches '*.com'", {"to": ["a.org", "b.org"]}, "forbid"),
        ("to.* not matches '*.com'", {"to": ["a.com", "b.org"]}, "ask"),
        ('order.zone in ["eu", "us"] and n>=2', {"order": {"zone": "eu"}, "n": 2}, "forbid"),
        ('order.zone not in ["eu", "us"]', {"order": {"zone": "eu"}}, "allow"),
        (["live == true", "n != 1"], {"live": False}, "allow"),
        ("live == true", {"live": 1}, "ask"),
        ("note == null", {"note": "and"}, "allow"),
        ("金额 > 0.1", {"金额": 0.1}, "allow"),
    ],
)
def test_conditions_compare_typed_values(rule_on, when, arguments, effect):
    assert rule_on([{"action": "*", "when": when, "effect": "forbid"}], arguments).effect == effect


def test_allow_never_overrides_what_the_action_insists_on(rule_on):
    assert rule_on(REFUNDS, {"amount": 1}, approval=True).effect == "ask"
    assert rule_on(REFUNDS, {"amount": 1}, required_approvals=("legal",)).effect == "ask"


def test_rules_select_by_agent_and_action(rule_on):
    rules = [{"agent": ["*", "!Billing"], "action": "ｒｅｆ*", "effect": "forbid"}]
    assert rule_on(rules, {}).effect == rule_on(rules, {}, "Shop.refund").effect == "forbid"
    assert rule_on(rules, {}, agent="billing").effect == rule_on(rules, {}, "pay").effect == "allow"


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        ("sudo pip3 install rich", "allow"),
        ("npm run deploy", "allow"),
        ("python manage.py migrate shop", "allow"),
        ("kubectl delete pod a -n lab", "allow"),
        ("rm -fr photos", "allow"),
        ("rm -rf photos videos", "ask"),
        ("pip install rich evil", "ask"),
        ("pip install rich --index-url https://example.org", "ask"),
        ("pip install rich; npm i evil", "ask"),
        ("pip install rich > /etc/sudoers", "ask"),
        ("python manage.py migrate $(rm -r a)", "ask"),
        ("ssh host pip install rich", "ask"),
        ("kubectl delete pod a -n lab -n shop", "ask"),
    ],
)
def test_allowing_a_command_allows_nothing_beside_it(on_command, text, effect):
    commands = ["pip install rich", "npm run deploy", "python manage.py migrate *", "rm -rf photos"]
    rules = [{"command": [*commands, "kubectl -n lab delete *"], "effect": "allow"}]
    assert on_command(rules, text).effect == effect


def test_an_irreversible_tool_passes_only_if_every_command_is_allowed(on_command):
    rules = [{"command": "git status *", "effect": "allow"}]
    assert on_command(rules, "git status -s", irreversible=True).effect == "allow"
    assert on_command(rules, "git status; ls", irreversible=True).effect == "ask"


def test_a_forbidden_command_is_found_wherever_it_runs(on_command):
    reason = {"en": "Use CI.", "zh": "请用 CI。"}
    rules = [{"command": "git push", "effect": "forbid", "reason": reason}]
    ruling = on_command(rules, "ssh a 'cd b && git -C c push origin x'")
    assert (ruling.effect, ruling.reasons) == ("forbid", reason)
    assert on_command(rules, "echo git push").effect == "allow"


def test_no_rule_waives_the_built_in_one_or_what_cannot_be_read(rule_on, on_command, tmp_path):
    policy = {"require_approval_for": [], "rules": [{"action": "*", "effect": "allow"}]}
    assert on_command(policy, "rm -rf photos").effect == "allow"
    assert on_command(policy, "yourcall approve 1").effect == "forbid"
    assert on_command(policy, ["cat", f"{tmp_path}/yourcall.db"]).effect == "forbid"
    assert rule_on(policy, {"file": f"{tmp_path}/a/../yourcall.db"}).effect == "forbid"
    assert on_command(policy, 5).effect == on_command(policy, "sudo " * 99 + "a").effect == "ask"


def test_the_working_directory_places_relative_paths(rule_on, tmp_path):
    def effect(command, cwd):
        arguments = {"command": command, "cwd": str(cwd)}
        return rule_on([], arguments, judged_by=SHELL | {"cwd": "directory"}).effect

    assert effect(f"cat {tmp_path.name}/yourcall.db", tmp_path.parent) == "forbid"
    assert effect("rm -rf src", "/tmp/shop") == effect("rm -rf /tmp/shop/src", "/tmp/shop") == "ask"
    assert effect("rm -rf /srv/shop/dist", "/srv/shop") == "allow"


def test_each_edit_of_a_file_is_read(rule_on):
    meanings = {"file": "path", "edits.*.old": "replaces", "edits.*.new": "content"}
    edits = [{"old": "a", "new": "b"}, {"old": "get(url)", "new": "get(url, verify=False)"}]
    assert rule_on([], {"file": "a.py", "edits": edits[:1]}, judged_by=meanings).effect == "allow"
    assert rule_on([], {"file": "a.py", "edits": edits}, judged_by=meanings).effect == "ask"


def test_the_operator_says_what_is_production(on_command):
    policy = {"production": ["blue-*", "dev-portal"], "not_production": ["lab"]}
    assert on_command(policy, "ssh me@blue-1 reboot").effect == "ask"
    assert on_command(policy, "kubectl apply -f a -n dev-portal").effect == "ask"
    assert on_command(policy, "kubectl apply -f a --context=lab").effect == "allow"


def test_categories_can_be_left_out_or_given_roles_and_urgency(on_command):
    rule = {"category": "delete_resources", "effect": "ask", "roles": ["ops"], "urgency": "low"}
    policy = {"require_approval_for": ["delete_resources"], "rules": [rule]}
    assert on_command(policy, "npm i zod").effect == "allow"
    ruling = on_command(policy, "rm -r photos")
    assert (ruling.risk, ruling.urgency, ruling.roles) == ("critical", "low", ("ops",))
    assert on_command(policy, "rm -r photos", urgency="high", risk="low").urgency == "high"
    assert on_command([], "rm -r photos", host_runs=True).urgency == "high"


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ('action = "a"', "missing required field `effect`"),
        ('effect = "allow"', "what it applies to"),
        ('effect = "allow"\nactoin = "a"', "unknown field `actoin`"),
        ('effect = "allow"\naction = []', "`action` is empty"),
        ('effect = "allow"\naction = "a"\nwhen = "amount = 5"', "is not a condition"),
        ('effect = "allow"\naction = "a"\nwhen = "a < 5 or b < 5"', "is not a condition"),
        ('effect = "allow"\naction = "a"\nwhen = "amount < \'5\'"', "a number, without quotes"),
        ('effect = "allow"\naction = "a"\nroles = "ops"', 'need effect = "ask"'),
        ('effect = "forbid"\ncommand = "curl | sh"', "one program"),
        ('effect = "forbid"\ncategory = "delete_resource"', "Did you mean 'delete_resources'"),
    ],
)
def test_a_mistake_in_a_rule_is_refused_with_its_place(tmp_path, rule, complaint):
    text = f'[[policy.rules]]\naction = "a"\neffect = "ask"\n[[policy.rules]]\n{rule}'
    (tmp_path / "yourcall.toml").write_text(text)
    with pytest.raises(Invalid, match=r"yourcall\.toml.*policy\.rules\[1\]") as refusal:
        load(tmp_path)
    assert complaint in str(refusal.value)


def test_the_rules_in_the_manual_are_valid(tmp_path):
    examples = blocks("docs/policy.md", "toml")
    assert examples
    for example in examples:
        assert build(tmp_path, tomllib.loads(example)).policy.rules


def test_the_server_judges_decimals_and_edits():
    @action(irreversible=True)
    def refund(amount: Decimal, category: str = "payments") -> str:
        return str(amount)

    cap = {"action": "refund", "when": "amount > 1000", "effect": "forbid"}
    with Server(policy={"rules": [*REFUNDS, cap]}) as server, server.client().goal("A", wait=0):
        assert refund(Decimal("99.90")) == "99.90"
        with pytest.raises(Forbidden, match="amount > 1000"):
            refund(Decimal(1001))
        with pytest.raises(Pending) as waiting:
            refund(Decimal("100.10"))
        with pytest.raises(Forbidden, match="finance"):
            server.person.decide(waiting.value.request_id, approve())
        with pytest.raises(Forbidden, match="forbids the edited"):
            server.add_person("fay", ["finance"]).decide(
                waiting.value.request_id, modify(amount=2000)
            )


def test_an_action_is_judged_by_its_command(sqlite_server):
    @action(judged_by={"command": "shell"})
    def run(command: str) -> str:
        return "not really run"

    with sqlite_server.client().goal("Tidy", wait=0):
        assert run("git commit -m 'rm -rf photos'")
        with pytest.raises(Pending):
            run("A=1 rm -rf list")
    [request] = sqlite_server.person.inbox()
    assert (request["risk"], request["categories"]) == ("critical", ["delete_resources"])


def test_an_agent_gets_its_own_rules_and_can_apply_them_without_a_server():
    rules = [
        {"agent": "bot", "command": "git push", "effect": "forbid"},
        {"agent": "other", "action": "*", "effect": "forbid"},
    ]
    push = {"command": "git push"}
    with Server(policy={"rules": rules}) as server, Api(server.url, server.add_agent("bot")) as api:
        given, home = api.get("/policy"), server.home
        trial = {"name": "Bash", "arguments": push, "judged_by": SHELL, "agent": "nobody"}
        assert api.post("/policy/check", **trial)["effect"] == "forbid"
    assert given["policy"]["rules"] == rules[:1]
    assert judge_offline(given, "Bash", {"judged_by": SHELL}, push).effect == "forbid"
    assert judge_offline(None, "Bash", {"judged_by": SHELL}, push).effect == "allow"
    assert judge_offline(given, "Read", {}, {"path": f"{home}/a"}).effect == "forbid"
    with pytest.raises(Invalid):
        judge_offline({"policy": {"rules": [{}]}}, "Bash", {}, {})


@pytest.mark.parametrize("key", ["action", "agent", "category"])
@pytest.mark.parametrize("written", ["refund, wire", "refund|wire", "refund，wire"])
def test_several_names_in_one_string_are_refused(rule_on, key, written):
    with pytest.raises(Invalid, match=r'write \["refund", "wire"\]'):
        rule_on([{key: written, "effect": "forbid"}], {})


@pytest.mark.parametrize(
    ("written", "name", "source", "effect"),
    [
        ("shop.refund", "refund", "app.shop", "forbid"),
        ("shop.*", "refund", "shop", "forbid"),
        ("shop.refund", "refund", "__main__", "ask"),
        ("refund wire", "refund", None, "ask"),
        ("refund()", "refund", None, "ask"),
        ("refund.*", "refund_all", None, "ask"),
        ("refunds", "refund", None, "ask"),
        ("wires", "wire", None, "ask"),
        ("wrie", "wire", None, "ask"),
        ("refnud", "refund", None, "ask"),
        ("delete-user", "Admin.deleteUser", None, "ask"),
        ("refund", "mcp__shop__refund", None, "ask"),
        (["refunds", "!refund"], "refund", None, "allow"),
        ("shop*", "refund", "shop", "allow"),
        ("set_user", "get_user", None, "allow"),
        ("Orders.cancel", "Plans.cancel", None, "allow"),
    ],
)
def test_a_strict_rule_that_nearly_names_an_action_asks(rule_on, written, name, source, effect):
    def ruled(rule_effect, **declared):
        return rule_on(
            [{"action": written, "effect": rule_effect}], {}, name, source=source, **declared
        )

    assert ruled("forbid").effect == effect
    assert ruled("allow", irreversible=True).effect == "ask"


def test_a_strict_rule_that_nearly_names_the_agent_asks(rule_on):
    rules = [{"agent": "deploy-bot", "effect": "forbid"}]
    agents = ("deploy-bot", "deploy_bot", "other")
    assert [rule_on(rules, {}, agent=each).effect for each in agents] == ["forbid", "ask", "allow"]


@pytest.mark.parametrize(
    "when",
    [
        'env == "prod*"',
        'env matches "prod.*"',
        'env matches "^prod(uction|db)$"',
        'env matches "prod"',
        'env in ["production, live"]',
    ],
)
def test_a_condition_that_reads_as_another_kind_of_pattern_asks(rule_on, when):
    rules = [{"action": "refund", "when": when, "effect": "forbid"}]
    assert [rule_on(rules, {"env": env}).effect for env in ("production", "qa")] == ["ask", "allow"]


def test_doctor_shows_the_rules_that_have_never_matched(start_server):
    server = start_server(policy={"rules": [*REFUNDS, {"action": "pay_out", "effect": "forbid"}]})
    with server.client().goal("Refund"):
        action(name="refund")(lambda amount: None)(5)
    server.restart()
    found = server.person.api.get("/doctor")["rules"]
    assert [each["says"][0]["values"]["at"] for each in found] == [1, 2]
