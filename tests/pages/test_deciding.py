"""Every type of request, decided in Chromium by the keyboard alone."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.asking import one_of_each
from tests.support.chromium import DESKTOP, PHONE, assert_usable, sign_in
from tests.support.codes import enrol
from yourcall.story.catalogue import Words
from yourcall.story.requests import CARD_BUILDERS


def ways_to_answer(_, code):
    """By the request's name: what to press, or a label and what to type; and the decision."""
    return {
        "approval": ([_("choice.approve")], {"decision": "approve"}),
        "edit": (
            [_("choice.edit"), ("Amount", "32"), _("choice.modify")],
            {"decision": "modify", "arguments": {"amount": 32}},
        ),
        "rejection": (
            [(_("page.note"), "太贵了"), _("choice.reject")],
            {"decision": "reject", "rationale": "太贵了"},
        ),
        "critical": (
            [
                (_("request.confirm", word=(word := _("request.confirm_word"))), word),
                _("choice.approve"),
            ],
            {"decision": "approve", "confirmed": True},
        ),
        "options": (["coffee"], {"answer": "coffee"}),
        "form": ([("Seats", "4"), _("choice.send")], {"answer": {"seats": 4}}),
        "unknown": ([_("choice.retry")], {"decision": "retry"}),
        "information": ([("key", "s3cret-value"), _("choice.send")], {"decision": "provided"}),
        "stuck": ([_("choice.option", name="b")], {"answer": "b"}),
        "review": (
            [_("review.edit"), (_("review.draft"), "Better"), _("choice.modify")],
            {"decision": "modify", "arguments": {"content": "Better"}},
        ),
        "authorization": ([_("hand_over.use_login", name="work")], {"decision": "approve"}),
        "captcha": ([_("hand_over.done")], {"decision": "done"}),
        "budget": (
            [(_("choice.new_max_tokens"), "500"), _("choice.increase_budget")],
            {"decision": "increase_budget"},
        ),
        "boundary": (
            [(_("codes.to_approve"), code), _("choice.approve")],
            {"decision": "approve", "otp_verified": True},
        ),
        "hand_off": (
            [_("choice.not_yet"), (_("choice.feedback"), "Brighter"), _("choice.request_changes")],
            {"decision": "request_changes", "answer": "Brighter"},
        ),
    }


def tab_to(page, target):
    element = target.element_handle()
    for _ in range(60):
        page.keyboard.press("Tab")
        if element.evaluate("it => it === document.activeElement"):
            return
    raise AssertionError(f"The keyboard does not reach {target}.")


def perform(page, step):
    if isinstance(step, str):
        pressable = page.locator("#answer").locator("button:visible, summary")
        tab_to(page, pressable.filter(has_text=re.compile(rf"^\s*{re.escape(step)}")).first)
        page.keyboard.press("Enter")
    else:
        label, text = step
        tab_to(page, page.get_by_label(label, exact=True).locator("visible=true"))
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type(text() if callable(text) else text)


@pytest.mark.parametrize(
    ("size", "language", "scheme", "scripts"),
    [
        (DESKTOP, "en", "light", True),
        (PHONE, "zh", "dark", True),
        (PHONE, "en", "light", False),
        (DESKTOP, "zh", "light", False),
    ],
    ids=["desktop-en", "phone-zh", "phone-en-no-scripts", "desktop-zh-no-scripts"],
)
@pytest.mark.timeout(300)
def test_every_type_is_decided_by_keyboard(browser, server, agent, size, language, scheme, scripts):
    ann, words = server.add_person("Ann", ["officer"]), Words(language)
    ways, made = ways_to_answer(words, enrol(server, ann)), one_of_each(agent, ann)
    assert {request["type"] for request in ann.inbox()} == set(CARD_BUILDERS)
    looks = {"viewport": size, "locale": language, "color_scheme": scheme}
    with browser.new_context(java_script_enabled=scripts, **looks) as context:
        sign_in(page := context.new_page(), ann)
        for index, (name, request_id) in enumerate(made.items()):
            if index:
                page.goto(f"{server.url}/requests/{request_id}")
            else:
                tab_to(page, page.locator(f"#open-{request_id}"))
                page.keyboard.press("Enter")
                page.wait_for_url(f"**/{request_id}")
            page.keyboard.press("Tab")
            page.keyboard.press("Enter")  # on the link that skips the navigation
            steps, expected = ways[name]
            for step in steps[:-1]:
                perform(page, step)
            if scripts:  # axe is a script
                assert_usable(page)
            with page.expect_navigation():
                perform(page, steps[-1])
            expect(page.get_by_role("link", name=words("deciding.next"))).to_be_visible()
            assert "s3cret" not in page.content()
            [decision] = ann.api.get(f"/requests/{request_id}")["decisions"]
            assert decision.items() >= (expected | {"by": "Ann"}).items(), name
    assert ann.inbox() == []


def test_enter_in_a_field_decides_nothing(tab, agent, person, goal_id):
    fields = {"name": "pay", "arguments": {"amount": 80}, "risk": "critical", "approval": True}
    tab.goto(agent.post("/actions", goal_id=goal_id, **fields)["url"])
    tab.keyboard.press("a")
    expect(tab.get_by_role("button", name="Approve", exact=True)).to_be_focused()
    tab.get_by_label("This is critical").fill("aprove")
    tab.keyboard.press("Enter")
    tab.get_by_label("Reason or note").fill("Kept")
    tab.get_by_role("button", name="Approve", exact=True).click()
    expect(tab.get_by_role("alert")).to_contain_text("confirmation word")
    expect(tab.get_by_label("Reason or note")).to_have_value("Kept")
    assert len(person.inbox()) == 1
