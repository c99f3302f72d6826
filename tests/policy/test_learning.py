"""What suggestions make of a history. The commands around them are in `test_suggestions.py`."""

from random import Random

import pytest

from benchmarks.suggestions import score
from tests.support.histories import KINDS
from yourcall.model.actions import Definition
from yourcall.model.precedents import Case
from yourcall.policy import gate
from yourcall.policy.learning.precedent import precedent
from yourcall.policy.learning.suggestions import suggest
from yourcall.policy.site import Site
from yourcall.settings.policy import Policy

IRREVERSIBLE = Definition(irreversible=True)
SHELL = Definition(judged_by={"command": "shell"})


def history(approved=(), rejected=(), edited=(), definition=IRREVERSIBLE, is_grave=False):
    said = {"approve": approved, "reject": rejected, "modify": edited}
    return [
        Case(0, "bot", verdict, 0, 1000, is_grave, definition, arguments)
        for verdict, given in said.items()
        for arguments in given
    ]


def learnt(*said, **options):
    cases = history(*said, **options)
    return [each.candidate.rule for each in suggest(lambda _: gate.AgentPolicy(), "act", cases)]


def effect(rules, definition=IRREVERSIBLE, **arguments):
    given = gate.AgentPolicy(Policy(rules=tuple(rules)))
    return gate.judge_by(given, "act", definition, arguments).effect


@pytest.mark.parametrize("kind", KINDS)
def test_most_needless_questions_go_and_nothing_that_the_hidden_rule_rejects_passes(kind):
    for seed in range(2):
        found = score(kind, seed, noise=0.02)
        assert (found.removed >= 0.7, found.passed, found.forbidden) == (True, 0, 0), found


def test_names_are_allowed_only_in_pairs_that_were_approved():
    pairs = ("docs", "production"), ("docs", "staging"), ("api", "staging")
    rules = learnt([{"service": service, "env": env} for service, env in pairs * 10])
    assert [effect(rules, service=service, env=env) for service, env in pairs] == ["allow"] * 3
    assert effect(rules, service="api", env="production") == "ask"


def test_a_statement_is_no_prose_and_a_port_is_no_quantity():
    assert learnt([{"db": "prod", "text": f"ALTER TABLE a ADD c{n} int"} for n in range(20)]) == []
    rules = learnt([{"port": port} for port in (80, 443, 8080) * 5])
    assert [effect(rules, port=port) for port in (443, 5432)] == ["allow", "ask"]


def test_precedent_compares_only_like_statements_and_reads_an_amount_with_its_sign():
    sql = Definition(judged_by={"query": "sql"})
    cases = history([{"query": f"DELETE FROM a WHERE id = {n}"} for n in range(9)], definition=sql)
    for query, count in (("delete from a where id = 70", 9), ("DELETE FROM a", 0)):
        assert precedent(Site(), sql, {"query": query}, cases)["approved"] == count
    cases = history([{"amount": f"${n}.00"} for n in range(5, 40)])
    [oddity] = precedent(Site(), IRREVERSIBLE, {"amount": "$9,000.00"}, cases)["unusual"]
    assert (oddity["kind"], oddity["value"]) == ("above", "9000")


def test_precedent_notices_another_kind_of_command_in_a_plain_argument():
    cases = history([{"cmd": f"docker restart worker-{n}"} for n in range(9)])
    for command, count in (("docker restart worker-70", 0), ("rm -rf /srv", 1)):
        assert len(precedent(Site(), IRREVERSIBLE, {"cmd": command}, cases)["unusual"]) == count


def test_a_rule_for_a_program_does_not_cover_its_namesake_in_another_folder():
    rules = learnt([{"command": "pip install rich"}] * 9, definition=SHELL)
    commands = "pip install rich", "./other/pip install rich"
    assert [effect(rules, SHELL, command=each) for each in commands] == ["allow", "ask"]


def test_ids_that_never_come_again_are_not_forbidden():
    assert learnt([], [{"plan": "big", "account_id": f"a{n}"} for n in range(12)]) == []


def test_an_approval_with_conditions_is_no_ground_for_a_rule():
    cases = history([{"amount": 10 + n} for n in range(30)])
    cases = [case._replace(has_conditions=True) for case in cases]
    assert [*suggest(lambda _: gate.AgentPolicy(), "act", cases)] == []


def test_a_number_is_bounded_by_what_was_approved_and_an_identifier_never_is():
    approved = [{"order_id": 100 + n, "amount": 10 + n} for n in range(30)]
    [rule] = learnt([*approved, {"order_id": 7, "amount": 4000}])
    assert rule.when == ("amount >= 10", "amount <= 39")
    assert learnt([{"order_id": n} for n in range(50)]) == []
    early, late = ([{"order_id": n, "amount": 5} for n in range(at, at + 30)] for at in (0, 30))
    assert learnt(early, late) == []


@pytest.mark.parametrize(
    "name", ["email", "paypal_email", "card_number", "phone", "手机号", "driver_id", "user_id"]
)
def test_who_is_paid_is_never_left_open(name):
    assert learnt([{name: f"p{n}@gmail.com", "amount": 10 + n} for n in range(30)]) == []


def test_a_start_that_all_sellers_share_and_an_ip_address_are_no_pattern():
    assert learnt([{"seller": f"seller_{n}", "amount": 10 + n} for n in range(30)]) == []
    assert learnt([{"ip": f"10.20.0.{n}", "port": 22} for n in range(30)]) == []


def test_a_customer_who_was_always_refused_stays_out_of_a_rule():
    approved = [{"order_id": n, "customer_id": n, "amount": 10 + n} for n in range(40)]
    rejected = [{"order_id": 50 + n, "customer_id": 666, "amount": 60 + n} for n in range(3)]
    rules = learnt(approved, rejected)
    effects = [effect(rules, order_id=99, customer_id=it, amount=20) for it in (667, 666)]
    assert effects == ["allow", "ask"]


def test_an_order_that_was_refused_once_does_not_pass_at_another_amount():
    approved = [{"order_id": n, "amount": 10 + n} for n in range(40)]
    rules = learnt(approved, [{"order_id": 666, "amount": 33.9}])
    assert [effect(rules, order_id=it, amount=30) for it in (667, 666)] == ["allow", "ask"]


def test_a_pattern_of_dated_names_passes_no_glob_and_no_way_out():
    rules = learnt([{"path": f"exports/2026-{n}.csv"} for n in range(30)])
    paths = ("exports/2026-31.csv", "exports/2026-*", "exports/2026-1/../all.csv")
    assert [effect(rules, path=it) for it in paths] == ["allow", "ask", "ask"]


def test_an_amount_in_text_is_never_left_open_and_has_its_precedent():
    approved = [{"order_id": n, "amount": f"{n}.25"} for n in range(5, 45)]
    assert learnt(approved) == []
    assert unusual({"order_id": 50, "amount": "90000.00"}, approved)


def test_many_cheap_items_and_a_few_dear_ones_do_not_pass_many_dear_ones():
    cheap = [{"quantity": 80 + n, "unit_price": 2 + n % 3} for n in range(12)]
    dear = [{"quantity": 1 + n % 2, "unit_price": 400 + n} for n in range(10)]
    rules = learnt(cheap + dear)
    assert effect(rules, quantity=85, unit_price=3) == "allow"
    assert effect(rules, quantity=85, unit_price=405) == "ask"
    for price in (49_700, "49700"):
        [found] = unusual({"quantity": 1, "unit_price": price}, cheap + dear)
        assert (found["kind"], found["name"]) == ("above", "unit_price")


def test_a_rule_from_single_files_passes_no_whole_folder():
    rules = learnt([{"path": f"reports/{name}.csv"} for name in "abcdefghijkl"])
    paths = "reports/x.csv", "reports/", "reports/*"
    assert [effect(rules, path=each) for each in paths] == ["allow", "ask", "ask"]


def test_a_chinese_name_tells_an_identifier_too():
    [rule] = learnt([{"订单号": 100 + n, "金额": 10 + n} for n in range(30)])
    assert rule.when == ("金额 >= 10", "金额 <= 39")


def test_money_goes_only_to_accounts_that_it_went_to_before():
    known = [{"account": 1001 + n % 2, "amount": n} for n in range(1, 30)]
    rules = learnt(known)
    assert [effect(rules, account=it, amount=5) for it in (1001, 1003)] == ["allow", "ask"]
    assert learnt([{"account_id": f"DE{n}", "amount": n} for n in range(1, 30)]) == []


@pytest.mark.parametrize("name", ["currency", "market"])
def test_numbers_on_another_scale_are_no_precedent(name):
    approved = [{"amount": n, name: "USD"} for n in range(30, 60)]
    approved += [{"amount": 700 * n, name: "JPY"} for n in range(1, 12)]
    rules = learnt(approved)
    calls = [{"amount": n, name: unit} for n, unit in ((7000, "USD"), (7000, "JPY"), (50, "USD"))]
    assert [effect(rules, **call) for call in calls] == ["ask", "allow", "allow"]
    assert [bool(unusual(call, approved)) for call in calls] == [True, False, False]


def unusual(arguments, approved, rejected=()):
    found = precedent(Site((), (), None, ()), IRREVERSIBLE, arguments, history(approved, rejected))
    return found["unusual"]


@pytest.mark.parametrize(("change", "names"), [({"amount": 5}, []), ({"iban": "DE2"}, ["iban"])])
def test_an_edit_counts_only_against_what_it_changed(change, names):
    proposed = {"iban": "DE1", "amount": 10}
    [case] = history([proposed], ())
    cases = [case._replace(verdict="modify", edited=proposed | change)]
    found = precedent(Site((), (), None, ()), IRREVERSIBLE, proposed | {"amount": 7}, cases)
    assert [each["name"] for each in found["unusual"]] == names


def test_values_that_were_always_refused_together_are_unusual():
    approved = [{"env": "prod", "skip": False}, {"env": "test", "skip": True}] * 6
    both = {"env": "prod", "skip": True}
    [found] = unusual(both | {"version": "3"}, approved, [both | {"version": v} for v in "12"])
    assert (found["kind"], found["value"], found["count"]) == ("together", ["prod", True], 2)


def test_a_call_with_an_argument_that_nobody_has_seen_asks():
    rules = learnt([{"order": {"id": n, "total": 10 + n}} for n in range(20)])
    usual = {"id": 99, "total": 15}
    assert effect(rules, order=usual) == "allow"
    assert effect(rules, order=usual, payout_iban="DE89") == "ask"
    assert effect(rules, order=usual | {"payout_iban": "DE89"}) == "ask"


def test_a_boundary_between_two_numbers_is_not_crossed_at_a_corner():
    for seed in range(12):
        random = Random(seed)
        calls = [
            {"price": random.randint(50, 500), "discount": random.randint(1, 100)}
            for _ in range(420)
        ]
        fine = [call for call in calls if 4 * call["discount"] <= call["price"]]
        seen = calls[:120]
        rules = learnt([it for it in seen if it in fine], [it for it in seen if it not in fine])
        assert any(rule.effect == "allow" for rule in rules)
        for call in calls[120:]:
            assert effect(rules, **call) != ("forbid" if call in fine else "allow"), (seed, call)


def test_an_edit_counts_against_a_rule_and_a_stray_refusal_is_left_out():
    approved = [{"amount": n} for n in range(1, 61) if n != 30]
    [rule] = learnt(approved, rejected=[{"amount": 30}], edited=[{"amount": 61}, {"amount": 70}])
    assert rule.when == ("amount >= 1", "amount <= 57", "amount not in [30]")
    assert learnt([{"amount": 5}] * 30, rejected=[{"amount": 5}]) == []


def test_what_is_grave_or_insists_on_approval_is_never_allowed():
    same = [{"table": "tmp"}] * 20
    assert learnt(same, is_grave=True) == []
    assert learnt(same, definition=Definition(approval=True)) == []
    assert learnt([{"command": "rm -rf /srv/data"}] * 20, definition=SHELL) == []
    [rule] = learnt(rejected=same, is_grave=True)
    assert (rule.effect, rule.when) == ("forbid", ('table == "tmp"',))


def test_a_pattern_reaches_no_further_than_its_folder_or_domain():
    rules = learnt([{"path": f"reports/{n}x.csv", "to": f"p{n}@shop.example"} for n in range(20)])
    for path, to, wanted in (
        ("reports/new.csv", "ann@shop.example", "allow"),
        ("reports/../keys", "ann@shop.example", "ask"),
        ("reports/new.csv", "eve@else.example,ann@shop.example", "ask"),
    ):
        assert effect(rules, path=path, to=to) == wanted


def test_a_command_pattern_has_only_the_words_and_options_that_were_approved():
    approved = [{"command": f"pip install {name}"} for name in ("rich", "httpx") * 6]
    [rule] = learnt(approved, [{"command": "pip install rcih"}], definition=SHELL)
    assert rule.command == "pip install httpx|rich"
    for command in ("pip install rich evil", "pip install rich --index-url http://x.example"):
        assert effect([rule], SHELL, command=command) == "ask"


def test_no_history_of_odd_values_yields_a_rule_that_passes_a_refusal():
    values = [
        None,
        True,
        1,
        1.0,
        -2.5,
        10**30,
        "",
        "a",
        "A ",
        'q"\\',
        "*",
        "退款",
        [],
        [1],
        {"b": 1},
    ]
    for seed in range(40):
        random = Random(seed)
        names = random.sample(["n", "a.b", "id", "and", "名称", "two words", "note"], 2)
        pool = random.sample(values, 3)
        calls = [{name: random.choice(pool) for name in names} for _ in range(120)]
        refused = [call for call in calls if call[names[0]] is pool[0]]
        rules = learnt([call for call in calls if call[names[0]] is not pool[0]], refused)
        assert all(effect(rules, **call) != "allow" for call in refused), rules


def scripts(*commands, times=10):
    return [{"command": command} for command in commands] * times


@pytest.mark.parametrize(
    ("approved", "others"),
    [
        (
            "RAILS_ENV=staging rails db:migrate",
            ["RAILS_ENV=eu rails db:migrate", "rails db:migrate"],
        ),
        ("export DB=a; alembic upgrade head", ["export DB=b; alembic upgrade head"]),
        ("cd eu && terraform apply", ["cd us && terraform apply", "terraform apply"]),
        ("kubectl apply -f a.yaml", ["kubectl config use-context eu && kubectl apply -f a.yaml"]),
        ("kubectl apply -f a.yaml", ["KUBECONFIG=eu; kubectl apply -f a.yaml"]),
        ("pip install rich", ["sudo pip install rich", "docker exec api pip install rich"]),
        ("pip install rich", ["env PIP_INDEX_URL=a pip install rich", "pip install rich < a"]),
    ],
)
def test_a_command_is_allowed_only_in_the_context_in_which_it_was_approved(approved, others):
    rules = learnt(scripts(approved), definition=SHELL)
    assert effect(rules, SHELL, command=approved) == "allow"
    assert effect(rules, SHELL, command=f"{approved} | tail -3") == "allow"
    assert {effect(rules, SHELL, command=other) for other in others} == {"ask"}


def test_a_command_is_forbidden_only_in_the_context_in_which_it_was_rejected():
    rules = learnt([], scripts("STAGE=prod npx serverless deploy"), definition=SHELL)
    stages = [f"STAGE={stage} npx serverless deploy" for stage in ("prod", "dev")]
    assert [effect(rules, SHELL, command=each) for each in stages] == ["forbid", "allow"]


def test_rules_for_calls_with_other_arguments_leave_each_other_alone():
    plain = [{"amount": 10 + n} for n in range(20)]
    rules = learnt([*plain, *({**each, "shipping": 5} for each in plain)])
    assert [effect(rules, amount=15), effect(rules, amount=15, shipping=5)] == ["allow"] * 2
    rules = learnt(plain, [{**each, "shipping": 5} for each in plain])
    assert effect(rules, amount=15) == "allow"


def test_words_that_were_never_approved_together_are_not_combined():
    rules = learnt(scripts("git push origin main", "git push mirror master"), definition=SHELL)
    pushes = [f"git push {each}" for each in ("origin main", "mirror master", "origin master")]
    assert [effect(rules, SHELL, command=each) for each in pushes] == ["allow", "allow", "ask"]
