import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.notify.standins.chats import Telegram
from tests.support.chromium import sign_in

expect.set_options(timeout=30_000)


def test_a_person_sets_up_their_notifications(open_shop, mailbox, receiver, stack, page):
    telegram = stack.enter_context(Telegram())
    shop = open_shop(mailbox, telegram)
    sign_in(page, shop.admin)
    page.goto(f"{shop.server.url}/settings/notifications")

    def add(channel, address):
        page.get_by_label("Channel").select_option(channel)
        page.get_by_label("Address", exact=True).fill(address)
        page.get_by_role("button", name="Add", exact=True).click()

    add("email", "ann at example.com")
    expect(page.get_by_role("alert")).to_contain_text("not an email address")
    add("email", "ann@example.com")
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_text("The test was sent.")).to_be_visible()
    assert mailbox.recipients == ["ann@example.com"]

    page.locator("summary").click()
    page.get_by_label("Critical", exact=True).check()
    page.locator(".addresses").get_by_role("button", name="Save").click()
    expect(page.get_by_text("Low · Medium · Critical")).to_be_visible()

    add("webhook", f"{receiver.url}/path-secret")
    receiver.secret = page.locator(".to-copy").inner_text()
    receiver.script.append((404, {}))
    page.get_by_role("button", name="Send a test").last.click()
    expect(page.get_by_role("alert")).to_contain_text("HTTP 404")
    assert receiver.secret not in page.content() and "path-secret" not in page.content()

    page.get_by_role("button", name="Link Telegram").click()
    url = page.get_by_role("link", name="Open Telegram").get_attribute("href")
    assert Axe().run(page).violations_count == 0
    telegram.say("501", telegram.opening({"url": url}))
    telegram.find("now linked to admin")

    page.get_by_label("Keep quiet hours").check()
    page.get_by_label("Time zone").fill("Asia/Shanghai")
    page.get_by_role("button", name="Save").last.click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    page.locator("summary").last.click()
    page.get_by_role("button", name="Remove").last.click()
    expect(page.get_by_text("Removed.")).to_be_visible()
    saved = shop.admin.api.get("/accounts/me/notifications")
    assert [each["channel"] for each in saved["addresses"]] == ["email", "telegram"]
    assert saved["quiet_hours"]["enabled"] and saved["quiet_hours"]["timezone"] == "Asia/Shanghai"


def test_a_failure_shows_on_the_request_page(open_shop, mailbox, page):
    shop = open_shop(mailbox)
    shop.add("email", "ann@example.com")
    mailbox.refusals.append("550 5.1.1 No such user")
    shop.settled(request := shop.ask(), email="failed")
    sign_in(page, shop.admin)
    page.goto(request["url"])
    for text in ("have not reached anybody", "admin · Email", "Failed", "SMTP 550 5.1.1"):
        expect(page.locator("#deliveries")).to_contain_text(text)


def test_a_scanner_that_opens_every_link_changes_nothing(open_shop, mailbox, receiver, page):
    shop = open_shop(mailbox)
    shop.add("email", "ann@example.com", for_urgency=["all"])
    receiver.subscribe(shop.admin)
    asked = [shop.ask(), shop.question("Which?", options=["a", "b"], default="a")]
    texts = [part.get_content() for mail in mailbox.wait_for(2) for part in mail.iter_parts()]
    texts += [each["url"] for each in receiver.wait_for("asked", 2)]
    links = set(re.findall(r'http://[^\s"<]+', " ".join(texts)))
    assert links == {request["url"] for request in asked}
    for is_signed_in in (False, True):
        if is_signed_in:
            sign_in(page, shop.admin)
        events = shop.server.ledger.feed.last
        for link in links:
            assert page.request.head(link).ok and page.goto(link).ok
            page.wait_for_load_state("load")
            assert ("/login" in page.url) != is_signed_in
        assert shop.server.ledger.feed.last == events
    assert [shop.status(request)["status"] for request in asked] == ["pending"] * 2
