import sqlite3
import time
from collections import Counter
from contextlib import closing
from email.utils import formatdate

import pytest

from tests.support.notices import Receiver
from tests.support.processes import kill
from tests.support.waiting import until
from yourcall.client.http import Api
from yourcall.model.clock import DAY, HOUR, from_iso
from yourcall.notify.channels import mail
from yourcall.testing import approve, reject


def rows(shop, table):
    with closing(sqlite3.connect(shop.server.home / "yourcall.db")) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_webhook_gets_a_signed_request_once(open_shop, receiver, database_url):
    shop = open_shop(database_url=database_url)
    receiver.subscribe(shop.admin)
    request = shop.ask("Refund order 7", irreversible=True)
    [told] = receiver.wait_for("asked")
    assert told["title"] == "local asks for approval: Refund order 7"
    assert "This cannot be undone." in told["text"] and "4 hours left" in told["text"]
    assert (told["url"], told["request"]["id"]) == (request["url"], request["id"])
    assert shop.settled(request, webhook="sent")["webhook"]["attempts"] == 1
    assert len(receiver.calls) == 1


def test_a_hanging_mail_server_delays_nothing_and_is_tried_again(
    open_shop, mailbox, receiver, monkeypatch
):
    shop = open_shop(mailbox)
    shop.add("email", "ann@example.com")
    receiver.subscribe(shop.admin)
    mailbox.hangs = True
    first = shop.ask("First")
    until(lambda: mailbox.arrivals)
    second = shop.ask("Second")
    receiver.wait_for("asked", 2)
    assert shop.admin.decide(first, approve())["status"] == "answered"
    monkeypatch.setattr(mail, "TIMEOUT_SECONDS", 0.2)
    shop.server.restart(after_seconds=20)  # so as not to sit out the first timeout
    assert shop.settled(second, email="queued", webhook="sent")
    until(lambda: any(each["problem"] for each in shop.deliveries(second)))
    assert [d["problem"]["why"] for d in shop.deliveries(second) if d["problem"]] == ["timeout"]
    monkeypatch.undo()
    mailbox.hangs = False
    shop.server.advance(60)
    shop.settled(second, email="sent", webhook="sent")
    assert [each["Subject"] for each in mailbox.mails][-1].endswith("Second")


def test_a_passing_failure_backs_off_and_keeps_its_id(open_shop, receiver, database_url):
    shop = open_shop(database_url=database_url)
    receiver.subscribe(shop.admin).script += [(503, {})] * 3
    request = shop.ask()
    for attempt, pause in enumerate([5, 15, 60], 1):
        delivery = shop.failed_once(request, attempt)
        if delivery["attempts"] == attempt:  # a busy machine may have let a pause pass
            assert from_iso(delivery["next_at"]) - from_iso(delivery["tried_at"]) >= pause * 1000
        shop.server.advance(pause)
    shop.settled(request, webhook="sent")
    assert len({call.headers["webhook-id"] for call in receiver.calls}) == 1


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_back_the_whole_address(open_shop, receiver, as_date):
    shop = open_shop()
    wait = formatdate(time.time() + 600, usegmt=True) if as_date else "600"
    receiver.subscribe(shop.admin).script.append((429, {}, {"retry-after": wait}))
    delivery = shop.failed_once(first := shop.ask("First"))
    assert 500_000 < from_iso(delivery["next_at"]) - from_iso(delivery["tried_at"]) <= 600_000
    second = shop.settled(shop.ask("Second"), webhook="queued")["webhook"]
    assert second["next_at"] == delivery["next_at"] and len(receiver.calls) == 1
    shop.server.advance(600)
    assert len(receiver.wait_for("asked", 2)) == 2
    shop.settled(first, webhook="sent")


@pytest.mark.parametrize(("status", "stays_on"), [(404, True), (302, True), (410, False)])
def test_a_permanent_failure_is_not_repeated(open_shop, receiver, status, stays_on):
    shop = open_shop()
    receiver.subscribe(shop.admin).script.append((status, {}, {"location": receiver.url}))
    delivery = shop.settled(shop.ask(), webhook="failed")["webhook"]
    assert (delivery["next_at"], delivery["problem"]["detail"]) == (None, f"HTTP {status}")
    [address] = shop.admin.api.get("/accounts/me/notifications")["addresses"]
    assert address["enabled"] is stays_on and len(receiver.calls) == 1


def test_nothing_is_sent_about_a_request_that_has_ended(open_shop, receiver):
    shop = open_shop()
    receiver.subscribe(shop.admin).script.append((503, {}, {"retry-after": "600"}))
    shop.failed_once(ended := shop.ask("Ended"))
    shop.admin.decide(ended, reject())
    still_open = shop.ask("Open")
    shop.server.advance(600)
    shop.settled(still_open, webhook="sent")
    assert [each["request"]["id"] for each in receiver.told()] == [still_open["id"]]
    shop.settled(ended, webhook="dropped")


def test_a_burst_becomes_a_digest_and_what_is_critical_does_not_wait(open_shop, mailbox):
    shop = open_shop(mailbox)
    shop.add("email", "ann@example.com")
    for number in range(3):
        shop.settled(shop.ask(f"Early {number}"), email="sent")
    later = [shop.ask(f"Later {number}") for number in range(13)]
    shop.admin.decide(later[0], approve())
    shop.settled(shop.ask("Drop the database", "critical"), email="sent")
    assert mailbox.mails[3]["Subject"] == "[Critical] local asks for approval: Drop the database"
    shop.server.advance(60)
    shop.settled(later[-1], email="sent")
    [digest] = mailbox.mails[4:]
    text = digest.get_body("plain").get_content()
    assert digest["Subject"] == "12 things for you to see"
    assert "Later 1" in text and "And 2 more." in text and "Later 0" not in text


def test_an_address_that_stays_down_is_given_up_and_old_records_go(open_shop, receiver):
    shop = open_shop()
    receiver.subscribe(shop.admin).script += [(503, {})] * 20
    shop.failed_once(request := shop.ask(timeout_seconds=100 * DAY))
    shop.server.advance(3 * DAY + HOUR)
    shop.settled(request, webhook="failed")
    shop.server.advance(30 * DAY)
    until(lambda: shop.deliveries(request) == [])


def test_with_no_address_nothing_is_queued_but_the_critical_is_said_loudly(open_shop, caplog):
    shop = open_shop()
    shop.ask("Ordinary", "high")
    assert rows(shop, "notices") == 0
    critical = shop.ask("Drop the database", "critical")
    until(lambda: f"NOBODY COULD BE NOTIFIED: {critical['url']}" in caplog.text)
    assert [each["status"] for each in shop.deliveries(critical)] == ["nowhere"]
    assert (rows(shop, "notices"), rows(shop, "deliveries")) == (0, 1)


def test_killing_the_server_in_the_middle_of_delivery_loses_nothing(machine, receiver):
    machine.serve(YOURCALL_LEASE_SECONDS=1)
    receiver.subscribe(machine.person).flowing.clear()
    with Api(machine.url, machine.person.api.post("/agents", name="shop")["token"]) as agent:
        fields = {"goal_id": agent.post("/goals", title="Shop")["goal_id"], "type": "clarification"}
        asked = {agent.post("/requests", question=f"{n}?", **fields)["id"] for n in range(12)}
    until(lambda: receiver.calls)
    kill(machine.server)
    receiver.script += [(500, {})] * len(lost := receiver.calls.copy())
    receiver.flowing.set()
    until(lambda: not receiver.script)
    machine.serve()
    until(lambda: {each["request"]["id"] for each in receiver.told()} == asked)

    def tries():
        return Counter(call.headers["webhook-id"] for call in receiver.calls.copy())

    until(lambda: all(tries()[call.headers["webhook-id"]] > 1 for call in lost))
    assert len(tries()) == 12


def test_two_servers_on_one_database_send_each_message_once(open_shop, cluster, stack):
    url, receiver = cluster.new_database(), stack.enter_context(Receiver())
    shops = [open_shop(database_url=url, admin_token="the-same-admin-token") for _ in range(2)]
    receiver.subscribe(shops[0].admin)
    asked = [shops[number % 2].ask(f"Refund {number}") for number in range(20)]
    for request in asked:
        shops[0].settled(request, webhook="sent")
    assert len(receiver.calls) == 20
