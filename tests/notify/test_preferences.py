import json
import re

import pytest

from tests.notify.standins.chats import Telegram
from tests.support.manual import blocks
from tests.support.ports import free_port
from tests.support.waiting import until
from yourcall import Forbidden, Invalid, NotFound
from yourcall.model.errors import RateLimited
from yourcall.settings import server as settings


def test_agents_cannot_choose_where_anything_is_sent(open_shop, receiver):
    shop = open_shop()
    address = receiver.subscribe(shop.admin).address["id"]
    for method, path in [
        ("GET", "/accounts/admin/notifications"),
        ("PUT", "/accounts/me/notifications"),
        ("POST", "/accounts/admin/addresses"),
        ("PUT", "/accounts/admin/quiet-hours"),
        ("PATCH", f"/addresses/{address}"),
        ("DELETE", f"/addresses/{address}"),
        ("POST", f"/addresses/{address}/test"),
        ("POST", "/me/chat-links"),
        ("GET", f"/requests/{shop.ask()['id']}/deliveries"),
    ]:
        with pytest.raises(Forbidden):
            shop.agent.call(method, path, {})
    with pytest.raises(Invalid, match="notification_channels"):
        shop.ask(notification_channels={"webhook": {"url": receiver.url}})
    with pytest.raises(Invalid, match="only people"):
        receiver.subscribe(shop.admin, "local")


def test_people_manage_only_their_own_addresses(open_shop):
    shop = open_shop()
    ann, address = shop.server.add_person("Ann"), shop.add("email", "admin@example.com")
    with pytest.raises(Forbidden):
        ann.api.get("/accounts/admin/notifications")
    with pytest.raises(NotFound):
        ann.api.call("DELETE", f"/addresses/{address['id']}")
    with pytest.raises(Forbidden, match="Only an admin"):
        shop.add("apprise", f"json://127.0.0.1:{free_port()}/", ann)
    assert shop.add("apprise", "feishu://0a1b", ann)["address"] == "Feishu"


def test_addresses_are_taken_as_people_type_them_or_refused_with_an_example(open_shop):
    shop = open_shop()
    for channel, typed, meant in [
        ("email", " Ann Lee <ann+x@example.com>\n", "ann+x@example.com"),
        ("sms", "+1 (415) 555-0123", "+14155550123"),
        ("sms", "0044 (0)20 7946 0958", "+442079460958"),
        ("phone", "＋86 138 0013 8000", "+8613800138000"),
        ("ntfy", "https://ntfy.sh/my-own-long-topic", "my-own…"),
        ("webhook", "HTTPS://Hooks.example/a/b?c", "https://hooks.example/…"),
    ]:
        assert shop.add(channel, typed)["address"] == meant
    for channel, typed in [
        ("email", "ann@example.com\r\nBcc: eve@example.com"),
        ("email", "ann@example.com, bo@example.com"),
        ("sms", "4155550123"),
        ("ntfy", "a/b?email=x"),
        ("fcm", "#topic"),
        ("webhook", "hooks.example/a"),
        ("webhook", "http://hooks.example:99999"),
        ("apprise", "nothing://known"),
    ]:
        with pytest.raises(Invalid, match=f"The {channel} address must be"):
            shop.add(channel, typed)
    with pytest.raises(Invalid, match="not 'urgent'"):
        shop.add("email", "ann@example.com", for_urgency=[" Low ", "Urgent"])
    with pytest.raises(Invalid, match="linked from the chat"):
        shop.add("telegram", "501")


def test_quiet_hours_are_checked_and_a_bad_document_changes_nothing(open_shop):
    shop = open_shop()
    shop.add("email", "ann@example.com")
    hours = shop.put("quiet-hours", timezone="america/new york", start="10 PM", end="7:30")
    assert [hours["quiet_hours"][key] for key in ("timezone", "start", "end")] == [
        "America/New_York",
        "22:00",
        "07:30",
    ]
    for change, cause in [
        ({"timezone": "Mars/Base"}, "not a time zone"),
        ({"timezone": None}, "need a `timezone`"),
        ({"start": "25:00"}, "not a time of day"),
        ({"start": "8", "end": "08:00"}, "another time"),
        ({"downgrade_urgency": {"critical": "low"}}, "cannot turn critical"),
        ({"downgrade_urgency": {"low": "high"}}, "cannot turn low"),
        ({"form": "22:00"}, "unknown field `form`"),
    ]:
        with pytest.raises(Invalid, match=cause):
            shop.put("notifications", quiet_hours={"timezone": "UTC"} | change)
    with pytest.raises(Invalid, match="has no address"):
        shop.put("notifications", notification_channels={"sms": {"enabled": True}})
    assert shop.admin.api.get("/accounts/me/notifications") == hours


def test_the_command_line_adds_tests_and_removes(open_shop, mailbox):
    shop = open_shop(mailbox)
    assert "will not hear" in shop.cli("notify", "test", status=1)
    added = shop.cli("notify", "add", "Email", "ann@example.com", "--for", "High, critical")
    assert "Not tried yet · High, Critical" in added
    assert "Working" in shop.cli("notify", "test") and len(mailbox.mails) == 1
    mailbox.refusals.append("550 5.1.1 No such user")
    assert "SMTP 550 5.1.1" in shop.cli("notify", "test", added[:8], status=1)
    with pytest.raises(RateLimited):
        for _ in range(4):
            shop.admin.api.post(f"/addresses/{added[:8]}/test")
    shop.cli("notify", "remove", added[:8])
    assert "will not hear" in shop.cli("notify", "show")
    assert "[notify.slack]" in shop.cli("notify", "link", "slack", status=1)


def test_doctor_names_what_is_wrong(open_shop, mailbox, stack):
    telegram = stack.enter_context(Telegram())
    shop = open_shop(mailbox, telegram)
    until(lambda: "Telegram is connected" in shop.cli("doctor"))
    assert "https://t.me/shop_bot?start=" in shop.cli("notify", "link", "telegram")
    assert re.search(r"warning +People .*: admin\.", shop.cli("doctor"))
    shop.add("email", "ann@example.com")
    shop.add("sms", "+14155550123")
    mailbox.refusals.append("550 5.1.1 No such user")
    request = shop.ask("Drop it", "critical")
    until(lambda: len(shop.deliveries(request)) == 2)
    said = shop.cli("doctor", status=1)
    for part in ("a critical request", "SMTP 550", "[notify.twilio]", "only on this machine"):
        assert part in said
    assert "服务商拒收了消息" in shop.cli("doctor", status=1, YOURCALL_LANG="zh")
    assert "need an admin" in shop.cli("doctor", YOURCALL_TOKEN="")
    (shop.server.home / "yourcall.toml").write_text("[notify.smpt]")
    down = f"http://127.0.0.1:{free_port()}"
    found = json.loads(shop.cli("doctor", "--json", status=1, YOURCALL_URL=down))["findings"]
    failed = {each["check"]: each["message"] for each in found if each["verdict"] == "failed"}
    assert "smpt" in failed["settings"] and "yourcall serve" in failed["server"]


def test_doctor_finds_a_wrong_bot_token(open_shop, stack):
    telegram = stack.enter_context(Telegram())
    telegram.settings["telegram"]["bot_token"] = "1:wrong"
    shop = open_shop(telegram)
    until(lambda: shop.admin.api.get("/doctor")["chats"][0]["verdict"] == "failed")
    assert "do not work. The provider refused the credentials" in shop.cli("doctor", status=1)


def test_the_examples_of_the_manual_are_accepted(open_shop, tmp_path, monkeypatch):
    (tmp_path / "yourcall.toml").write_text(blocks("docs/notifications.md", "toml")[0])
    monkeypatch.setenv("YOURCALL_SMTP_PASSWORD", "from the environment")
    assert settings.load(tmp_path).notify.smtp.password == "from the environment"
    monkeypatch.setenv("YOURCALL_TELEGRAM_BOT_TOKEN", "12:sec ret")
    with pytest.raises(Invalid, match="`bot_token` must be ASCII") as refusal:
        settings.load(tmp_path)
    assert "sec ret" not in str(refusal.value)
    document = json.loads(blocks("docs/notifications.md", "json")[0])
    assert len(open_shop().put("notifications", **document)["addresses"]) > 5
