"""Pages that keep up with the ledger, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.stories import finish, propose, start
from yourcall.testing import answer, approve


@pytest.fixture
def ask(agent, goal_id):
    return lambda question, **fields: agent.post(
        "/requests", goal_id=goal_id, type="clarification", question=question, **fields
    )


def test_the_inbox_is_live_and_moves_no_row_under_the_pointer(tab, ask, person):
    rows = tab.locator("#requests li strong")
    tab.mouse.move(0, 0)
    first = ask("Soon?", urgency="high", timeout_seconds=600)
    ask("Later?", urgency="low")
    expect(rows).to_have_text(["Soon?", "Later?"])
    expect(tab).to_have_title("(2) Inbox · yourcall")
    countdown = tab.locator("[data-until]").first
    expect(countdown).to_have_text(re.compile(r"\d min \d\d s left"))
    expect(countdown).not_to_have_text(countdown.inner_text())

    tab.get_by_role("searchbox").fill("half a wor")
    rows.last.hover()
    place = rows.last.bounding_box()
    person.decide(first, answer("Yes"))
    ask("Now?", urgency="critical")
    expect(rows).to_have_text(["Soon?", "Later?", "Now?"])
    expect(tab.locator(".gone")).to_contain_text("Soon?")
    assert rows.nth(1).bounding_box() == place
    tab.mouse.move(0, 0)
    expect(rows).to_have_text(["Now?", "Later?"])
    expect(tab.get_by_role("searchbox")).to_have_value("half a wor")


def test_keys_search_select_and_decide_several_at_once(tab, ask, agent, person, goal_id):
    for order in (1, 2, 3):
        propose(agent, goal_id, "refund", {"order": order}, intent="Refund {order}", approval=True)
    ask("Unrelated?")
    tab.keyboard.press("/")
    tab.keyboard.type("refund\n")
    tab.wait_for_url(re.compile("query=refund"))
    expect(tab.locator("#requests li")).to_have_count(3)
    tab.keyboard.type("jxjjx")
    ask("Another refund?", urgency="low")  # an update keeps the ticks and the focus
    expect(tab.locator("#requests li")).to_have_count(4)
    tab.keyboard.type("e")
    expect(tab.locator("article h2")).to_have_text(["Refund 1", "Refund 3"])
    tab.get_by_role("button", name="Approve those ticked").press("Enter")
    expect(tab.get_by_text("All that you ticked are approved.")).to_be_visible()
    assert [each["arguments"] for each in person.inbox() if "arguments" in each] == [{"order": 2}]


@pytest.mark.parametrize("size", [(1280, 1400), (375, 600)])
def test_an_update_keeps_what_is_typed_and_where_the_buttons_are(tab, server, agent, goal_id, size):
    tab.set_viewport_size({"width": size[0], "height": size[1]})
    ben, cat = server.add_person("Ben", ["legal"]), server.add_person("Cat", ["admin"])
    asked = propose(agent, goal_id, "pay", approval=True, required_approvals=["admin", "legal"])
    tab.goto(asked["url"])
    note, button = tab.get_by_label("Reason or note"), tab.get_by_role("button", name="Reject")
    note.fill("Not before")
    button.scroll_into_view_if_needed()
    place = button.bounding_box()

    ben.decide(asked["request_id"], approve(rationale="Fine by me.\n" * 5))
    expect(tab.get_by_text("Approved by Ben")).to_be_visible()
    assert button.bounding_box() == pytest.approx(place, abs=1)
    tab.keyboard.type(" Monday")
    cat.decide(asked["request_id"], approve())
    expect(tab.get_by_role("heading", name="Approved by Cat")).to_be_visible()
    expect(button).to_be_disabled()
    assert button.bounding_box() == pytest.approx(place, abs=1)
    expect(note).to_have_value("Not before Monday")

    finish(agent, asked)
    expect(tab.locator(".milestones .happened")).to_be_visible()


def test_the_goal_page_follows_the_work_and_keeps_a_step_open(tab, server, agent, goal_id):
    action = start(agent, propose(agent, goal_id, "email.send", outcome="Sent to {result} people"))
    tab.goto(f"{server.url}/goals/{goal_id}")
    expect(tab.locator("#stage")).to_contain_text("The agent is working on one step.")
    tab.locator("#history summary").click()
    finish(agent, action, result=12)
    expect(tab.locator(".explanation").get_by_text("Sent to 12 people")).to_be_visible()
    expect(tab.locator("#structure")).to_contain_text("Email send Done")
    tab.get_by_role("button", name="Forget").click()
    expect(tab.get_by_text("Nothing from this goal is remembered.")).to_be_visible()
