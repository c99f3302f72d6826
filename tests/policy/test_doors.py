"""Policy as people meet it: `yourcall check`, and the pages in Chromium."""

import json

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from tests.support.chromium import sign_in
from yourcall.cli import main

expect.set_options(timeout=30_000)


@pytest.fixture
def database_url():
    """These are doors, to which the database makes no difference."""


def check(*arguments, **options):
    result = CliRunner().invoke(main, ["check", *arguments], catch_exceptions=False, **options)
    return result.exit_code, result.output


def test_check_says_what_would_happen_and_exits_accordingly():
    assert check("ls -l") == (0, "Runs without asking\n")
    assert check("rm", "-r", "my photos") == (
        3,
        "Needs approval · critical risk · deleting\nIt deletes “my photos” and everything in it.\n",
    )
    assert check("yourcall approve 1")[0] == 4
    assert check("--file", "Gemfile", "gem 'pg'")[0] == 3
    assert (
        "需要审批"
        in check("--sql", input=b"\xef\xbb\xbfDROP TABLE a", env={"YOURCALL_LANG": "zh"})[1]
    )
    assert json.loads(check("npm i zod", "--json")[1])["categories"] == ["add_dependency"]
    for encoding in ("utf-16", "utf-16-le"):
        assert "not UTF-8" in check("--sql", input="DROP TABLE a".encode(encoding))[1]


def test_check_applies_the_operators_rules(tmp_path):
    (tmp_path / "home").mkdir()
    rule = '[[policy.rules]]\naction = "pay"\nwhen = "sum > 9"\neffect = "ask"\nroles = ["finance"]'
    (tmp_path / "home" / "yourcall.toml").write_text(rule)
    assert check("--action", "pay", "--arguments", '{"sum": 9}')[0] == 0
    assert "Must agree: finance" in check("--action", "pay", "--arguments", '{"sum": 10}')[1]


def test_the_page_says_why_in_the_readers_language(agent, goal_id, person, browser):
    fields = {"arguments": {"command": "rm -r '<b>photos'"}, "judged_by": {"command": "shell"}}
    url = agent.post("/actions", goal_id=goal_id, name="run", **fields)["url"]
    with browser.new_context(locale="zh-CN") as context:
        sign_in(page := context.new_page(), person)
        page.goto(url)
        expect(page.locator("main")).to_contain_text("它会删除“<b>photos”及其中的全部内容。")
        assert not page.get_by_text("以后也允许类似操作").count()


def test_a_person_grants_while_approving_and_revokes_later(agent, goal_id, person, page):
    def refund(order_id, amount):
        fields = {"arguments": {"order_id": order_id, "amount": amount}, "irreversible": True}
        return agent.post("/actions", goal_id=goal_id, name="refund", lease="a", **fields)

    sign_in(page, person)
    page.goto(refund(1, 20)["url"])
    page.get_by_text("Allow more like this").click()
    page.locator("#grant-0").select_option("any")
    page.get_by_label("Limit for “Amount”").fill("1,000")
    page.get_by_role("button", name="allow in this goal").click()
    expect(page.get_by_role("alert")).to_contain_text("must be a number")
    assert len(person.inbox()) == 1
    page.get_by_label("Limit for “Amount”").fill("50")
    page.get_by_role("button", name="allow in this goal").click()
    expect(page.get_by_text("Amount is at most 50")).to_be_visible()
    assert (refund(2, 50)["status"], refund(2, 51)["status"]) == ("running", "waiting")
    page.goto(f"{person.api.url}/settings/grants")
    expect(page.get_by_text("Used once")).to_be_visible()
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("No grants are in force")).to_be_visible()
    assert refund(3, 1)["status"] == "waiting"
