import asyncio
import ipaddress
import json
import logging
import socket
import ssl
import struct
import threading
from datetime import UTC, datetime, timedelta

import pytest
import uvloop
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.notify.standins import chats
from tests.notify.standins import services as providers
from tests.notify.standins.mail import Mailbox
from tests.support.ports import free_port
from tests.support.waiting import until
from yourcall import Invalid
from yourcall.notify.channels import webhook
from yourcall.notify.channels.http import Http
from yourcall.notify.failures import Failure

GROUP_BOTS = {
    "feishu": "https://open.feishu.cn/open-apis/bot/v2/hook/0a1b-feishu-secret",
    "dingtalk": "https://oapi.dingtalk.com/robot/send?access_token=dingtalksecret",
    "wecom": "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=0a1b-wecom-secret",
}


def send_test(shop, address):
    return shop.admin.api.post(f"/addresses/{address['id']}/test")["problem"]


@pytest.fixture
def tls(tmp_path):
    """A server's context, and the file of its certificate."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=mail")
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
        .add_extension(host, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    (file := tmp_path / "mail.pem").write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context, file


def test_an_email_has_text_and_html_and_agent_text_adds_no_header(open_shop, mailbox):
    shop = open_shop(mailbox)
    shop.add("email", "Ann <ann@example.com>", language="zh")
    encoded = "=?utf-8?q?x=0D=0ABcc:_eve@example.com?="
    request = shop.question(
        f"退款？\r\nBcc: eve@example.com\u2028\x85{encoded}\r\n.\r\n<img src=x>"
    )
    [mail] = mailbox.wait_for(1)
    assert mailbox.recipients == ["ann@example.com"]
    usual = "From To Date Subject Message-ID Auto-Submitted MIME-Version Content-Type"
    assert sorted(mail.keys()) == sorted(usual.split())
    assert mail["Subject"].startswith("local 有一个问题：退款？ Bcc: eve@example.com")
    assert mail["Subject"].isprintable()
    text, page = (mail.get_body(kind).get_content() for kind in ("plain", "html"))
    assert request["url"] in text and "目标：Run the shop" in text
    assert f'href="{request["url"]}"' in page and "&lt;img" in page and "<img" not in page


def test_smtp_tells_passing_refusals_from_permanent_ones(open_shop, mailbox):
    shop = open_shop(mailbox)
    shop.add("email", "ann@example.com")
    mailbox.refusals += ["451 4.7.1 Greylisted", "550 5.1.1 No such user"]
    request = shop.ask()
    assert shop.failed_once(request)["problem"]["detail"] == "SMTP 451 4.7.1"
    shop.server.advance(5)
    assert shop.settled(request, email="failed")["email"]["problem"]["why"] == "refused"


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_smtp_checks_the_certificate_and_signs_in(open_shop, stack, tls, monkeypatch, security):
    passwords = [b"right"]
    options = {"tls_context": tls[0], "require_starttls": True}
    if security == "tls":
        options = {"ssl_context": tls[0], "auth_require_tls": False}

    def authenticate(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password in passwords, handled=False)

    mailbox = stack.enter_context(Mailbox(authenticator=authenticate, **options))
    mailbox.settings |= {"security": security, "username": "shop", "password": "right"}
    monkeypatch.setattr(logging.getLogger("mail.log"), "disabled", True)
    shop = open_shop(mailbox)
    address = shop.add("email", "ann@example.com")
    assert send_test(shop, address)["detail"] == "SSLCertVerificationError"
    monkeypatch.setenv("SSL_CERT_FILE", str(tls[1]))
    assert send_test(shop, address) is None and len(mailbox.mails) == 1
    passwords.clear()
    assert send_test(shop, address) == {"why": "credentials", "detail": "SMTP 535 5.7.8"}


def test_a_configuration_file_with_every_part_works(
    open_shop, mailbox, services, receiver, tmp_path
):
    shop = open_shop(mailbox, services)
    channels = {
        "email": {"enabled": True, "address": "a@example.com", "for_urgency": ["low", "medium"]},
        "push": {"device_tokens": ["a:1", "b-2"], "for_urgency": ["medium", "high", "critical"]},
        "sms": {"enabled": True, "phone": "+1234567890", "for_urgency": ["high", "critical"]},
        "phone": {"enabled": False},
        "webhook": {"enabled": True, "url": f"{receiver.url}/hook", "for_urgency": ["all"]},
    }
    hours = {"timezone": "America/Los_Angeles", "start": "22:00", "end": "08:00"}
    hours["downgrade_urgency"] = {"medium": "low", "high": "low"}
    text = json.dumps({"notification_channels": channels, "quiet_hours": hours}, indent=2)
    text = text.replace('"high": "low"', '"high": "low"\n// 不降级 "critical"').replace(
        "\n", "\r\n"
    )
    (file := tmp_path / "mine.json").write_text(text, "utf-8-sig")
    made = json.loads(shop.cli("notify", "set", file, "--json"))
    receiver.secret = made["addresses"][-1]["secret"]
    assert "whsec_" not in shop.cli("notify", "set", file)
    shop.move_to("2040-01-10T12:00-08:00")
    request = shop.ask("Deploy", "high")
    shop.settled(request, fcm="sent", sms="sent", webhook="sent")
    pushed = services.wait_for("fcm", 2)
    assert {each["token"] for each in pushed} == {"a:1", "b-2"}
    assert pushed[0]["notification"]["title"] == "[High] local asks for approval: Deploy"
    assert pushed[0]["data"] == {"url": request["url"]}
    [sms] = services.got["sms"]
    assert (sms["To"], sms["Body"].split("\n")[-1]) == ("+1234567890", request["url"])
    shop.admin.decide(request, {"decision": "approve"})
    shop.move_to("2040-01-10T23:00-08:00")
    shop.settled(shop.ask("At night", "high"), email="sent", webhook="sent", fcm="held", sms="held")


def test_agent_text_neither_scripts_a_call_nor_mentions_a_group(open_shop, services):
    shop = open_shop(services)
    shop.add("phone", "+14155550123")
    shop.add("ntfy", "anns-topic")
    for url in GROUP_BOTS.values():
        shop.add("apprise", url)
    text = '</Say><Dial>+15005550001</Dial><at user_id="all"></at><@all> @everyone a@all.example &'
    shop.goal_id = shop.agent.post("/goals", title=text + "长" * 1900)["goal_id"]
    request = shop.question(text + "长" * 5000, urgency="critical")
    [call] = services.wait_for("phone")
    assert [element.tag for element in call.iter()] == ["Response", "Say"]
    assert call[0].text.startswith("This is yourcall.") and "+15005550001" in call[0].text
    for name in GROUP_BOTS:
        [said] = services.wait_for(name)
        assert "<" not in said and "@everyone" not in said and "a@all.example" in said
        assert said.endswith(request["url"])
    [push] = services.wait_for("ntfy")
    assert (push["topic"], push["x-click"]) == ("anns-topic", request["url"])
    assert push["x-priority"] == "max"


def test_a_refusal_in_a_reply_of_200_is_a_failure(open_shop, services):
    shop = open_shop(services)
    shop.add("apprise", GROUP_BOTS["wecom"])
    services.script.append((200, {"errcode": 45009, "errmsg": "api freq out of limit"}))
    request = shop.ask()
    assert shop.failed_once(request)["problem"]["detail"] == "error 45009"
    shop.server.advance(5)
    shop.settled(request, apprise="sent")


def test_no_credential_is_logged_shown_or_stored_in_the_clear(
    open_shop, stack, services, receiver, caplog
):
    caplog.set_level(logging.DEBUG)
    telegram, slack = (stack.enter_context(each()) for each in (chats.Telegram, chats.Slack))
    shop = open_shop(services, telegram, slack)
    for chat in (telegram, slack):
        chat.link(shop.admin, "501")
    receiver.subscribe(shop.admin)
    shop.add("webhook", f"http://ann:url-secret@127.0.0.1:{free_port()}/path-secret")
    for channel, address in [("sms", "+14155550123"), ("ntfy", "topic-secret"), ("fcm", "t:1")]:
        shop.add(channel, address)
    for url in GROUP_BOTS.values():
        shop.add("apprise", url)
    secrets = [chats.BOT_TOKEN, chats.SLACK_BOT, chats.SLACK_APP, receiver.secret]
    secrets += [providers.AUTH_TOKEN, providers.NTFY_TOKEN, "-secret", "dingtalksecret"]
    services.script += [(401, {"message": " ".join(secrets), "error": " ".join(secrets)})] * 6
    telegram.script.append((500, {"ok": False, "description": f"at /bot{chats.BOT_TOKEN}/"}))
    request = shop.ask("Deploy", "high")
    until(lambda: sum(each["attempts"] > 0 for each in shop.deliveries(request)) == 10)
    ours = [each for each in caplog.records if not each.name.startswith("websockets.server")]
    seen = "".join(each.getMessage() for each in ours) + str(shop.deliveries(request))
    seen += shop.cli("doctor", status=1) + shop.cli("notify", "show", "--json")
    seen += repr(shop.server.ledger.settings.notify)
    seen += "".join(f.read_bytes().decode("latin-1") for f in shop.server.home.glob("yourcall.db*"))
    assert "HTTP 401" in seen and [secret for secret in secrets if secret in seen] == []


def test_addresses_survive_a_new_key_and_a_lost_one_stops_no_email(open_shop, mailbox, receiver):
    shop = open_shop(mailbox)
    shop.add("email", "ann@example.com")
    receiver.subscribe(shop.admin)
    shop.admin.api.post("/vault/rotate")
    key_file = shop.server.home / "vault.key"
    newest = key_file.read_text().split()[0]
    key_file.unlink()
    request = shop.ask()
    until(lambda: [each["attempts"] > 0 for each in shop.deliveries(request)] == [True, True])
    found = shop.settled(request, email="sent", webhook="queued")
    assert found["webhook"]["problem"]["why"] == "sealed"
    key_file.write_text(newest)
    shop.server.advance(60)
    shop.settled(request, email="sent", webhook="sent")


def test_a_webhook_takes_a_given_secret(open_shop, receiver):
    shop = open_shop()
    receiver.subscribe(shop.admin, secret=webhook.new_secret())
    assert "secret" not in receiver.address and send_test(shop, receiver.address) is None
    assert [each["title"] for each in receiver.told("test")] == ["This is a test from yourcall"]
    with pytest.raises(Invalid, match="24 to 64 bytes"):
        receiver.subscribe(shop.admin, secret="hunter2")


def test_only_an_admin_may_aim_a_webhook_at_the_servers_own_network(
    open_shop, receiver, monkeypatch
):
    shop = open_shop()
    receiver.subscribe(ann := shop.server.add_person("Ann"))
    assert send_test(shop, receiver.address)["why"] == "private" and receiver.calls == []
    receiver.subscribe(shop.admin, "Ann", secret=receiver.secret)
    assert send_test(shop, receiver.address) is None

    async def as_if_public(url):
        return "127.0.0.1"

    monkeypatch.setattr(webhook, "_public_address", as_if_public)
    url = receiver.url.replace("127.0.0.1", "localhost")
    assert send_test(shop, shop.add("webhook", url, ann, secret=receiver.secret)) is None
    assert f"http://{receiver.calls[-1].headers['host']}" == url


@pytest.mark.parametrize("address", ["64:ff9b::a00:1", "2002:7f00:1::", "fec0::1", "224.0.0.1"])
def test_a_webhook_is_held_to_the_same_addresses_as_the_browser(monkeypatch, address):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", (address, 0))])
    with pytest.raises(Failure) as refusal:
        asyncio.run(webhook._public_address("https://hook.test/"))  # which connects to nothing
    assert refusal.value.problem.why == "private"


def test_a_server_that_resets_each_connection_is_unreachable():
    def reset(listener):
        for _ in range(200):
            with listener.accept()[0] as peer:
                peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    async def send(port):
        http = Http()
        for _ in range(200):
            with pytest.raises(Failure, match="unreachable"):
                await http.post(f"http://127.0.0.1:{port}/", b"{}", {})
        await http.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=reset, args=[listener], daemon=True).start()
        uvloop.run(send(listener.getsockname()[1]))
