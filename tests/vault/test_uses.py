"""What an agent can get out of the vault, over plain HTTP."""

import json
import shutil

import pyotp
import pytest
from websockets.sync.client import connect

from tests.support.bakery import CARD, SEED
from tests.support.leaks import MARKER, assert_server_is_clean
from yourcall import Conflict, Forbidden, Invalid, NotFound
from yourcall.client.http import Api
from yourcall.story.catalogue import Words
from yourcall.story.requests import card as card_of
from yourcall.testing import Server, approve, reject

SITE, FRAME = "https://shop.example", "https://pay.example"
LOGIN = {"site": SITE, "username": "ann", "password": MARKER, "totp": SEED}
PAYMENT = {"intervention_type": "payment", "auth_type": "card", "amount": "$42.00"}
PAYMENT["frames"] = {"card_number": FRAME}
on_sqlite = pytest.mark.parametrize("database_url", [None])


@pytest.fixture
def hand_over(agent, goal_id):
    def call(**page):
        need = {"url": f"{SITE}/login", "auth_type": "password", "frames": {"password": SITE}}
        reply = agent.post("/hand-overs", goal_id=goal_id, **need | page)
        return reply["request"] or reply["standing"]

    return call


@pytest.fixture
def fill(agent):
    def call(use, key="first", site=SITE, amount=None, **frames):
        path = f"/vault/uses/{use.get('use_id') or use['id']}/fill"
        return agent.post(path, key=key, site=site, amount=amount, frames=frames)["values"]

    return call


@pytest.fixture
def login(person):
    return person.api.post("/vault/entries", **LOGIN)


@pytest.fixture
def card(person):
    return person.api.post("/vault/entries", kind="card", number=CARD, expiry="04/49")


def test_each_secret_is_released_once_and_only_after_its_owner_agreed(
    server, person, agent, login, hand_over, fill
):
    request = hand_over()
    assert hand_over()["id"] == request["id"]
    with pytest.raises(NotFound):
        fill(request, password=SITE)
    with pytest.raises(Forbidden):
        agent.post(f"/requests/{request['id']}/decision", decision="approve")
    with pytest.raises(Forbidden):
        server.add_person("bo", roles=["admin"]).decide(request, approve())
    server.advance(120)
    person.decide(request, approve())
    with Api(server.url, server.add_agent("other")) as other, pytest.raises(NotFound):
        other.post(f"/vault/uses/{request['id']}/fill", key="k", site=SITE)
    assert fill(request, password=SITE) == fill(request, password=SITE) == {"password": MARKER}
    code = fill(request, "code", otp=SITE)["otp"]
    assert pyotp.TOTP(SEED).verify(code, for_time=server.clock.now() // 1000, valid_window=1)
    server.advance(90)
    assert fill(request, "code", otp=SITE) == {"otp": code}
    for slot in ("password", "otp"):
        with pytest.raises(Conflict, match="has been used"):
            fill(request, "second", **{slot: SITE})
    assert hand_over()["id"] != request["id"]
    assert_server_is_clean(server)


@on_sqlite
@pytest.mark.parametrize(
    "change",
    [{"site": "http://shop.example"}, {"card_number": f"{FRAME}:8443"}, {"amount": "$420.00"}],
)
def test_a_page_that_has_changed_voids_the_authorisation(person, card, hand_over, fill, change):
    person.decide(request := hand_over(**PAYMENT), approve())
    agreed = {"amount": "$42.00", "card_number": FRAME}
    for page in (agreed | change, agreed):
        with pytest.raises(Conflict):
            fill(request, **page)
    assert person.api.get("/vault/uses")["uses"][0]["outcome"] == "void"


@on_sqlite
def test_an_authorisation_lapses_waits_out_a_pause_and_dies_with_its_entry(
    server, person, goal_id, login, hand_over, fill
):
    person.decide(request := hand_over(), approve(resume=False))
    assert fill(request, password=SITE) is None
    person.api.post(f"/goals/{goal_id}/control", action="resume")
    server.advance(301)
    with pytest.raises(Conflict, match="lapsed"):
        fill(request, password=SITE)
    person.decide(request := hand_over(), approve())
    person.api.call("DELETE", f"/vault/entries/{login['id']}")
    with pytest.raises(Conflict, match="has gone"):
        fill(request, password=SITE)


@on_sqlite
def test_a_login_is_offered_only_at_its_exact_origin_and_says_why_not(
    server, person, login, hand_over
):
    for near in ("http://shop.example", "https://www.shop.example", f"{SITE}@evil.example"):
        assert hand_over(url=near, frames={"password": near})["lack"] == "empty"
    assert hand_over(frames={"password": FRAME})["lack"] == "empty"
    server.add_person("bo")
    assert hand_over(user_id="bo")["lack"] == "empty"
    with pytest.raises(NotFound, match="no person 'cy'"):
        hand_over(user_id="cy")
    person.decide(hand_over(tried=[login["id"]], user_id="admin"), {"decision": "done"})
    (key := server.home / "vault.key").rename(away := server.home / "away")
    down = hand_over(user_id="admin")
    assert (down["type"], down["lack"]) == ("ask_human", "down")
    person.decide(down, {"decision": "done"})
    away.rename(key)
    person.api.call("PATCH", f"/vault/entries/{login['id']}", {"expires": "2020-01-01"})
    assert hand_over(user_id="admin")["lack"] == "expired"


@on_sqlite
def test_among_several_peoples_accounts_each_may_choose_only_their_own(
    server, person, login, hand_over, fill
):
    bo = server.add_person("bo")
    own = bo.api.post("/vault/entries", **LOGIN | {"password": "that of bo"})
    request = hand_over()
    with pytest.raises(Invalid, match="must say which"):
        bo.decide(request, approve())
    with pytest.raises(Forbidden, match="Only its owner"):
        bo.decide(request, {"answer": login["id"]})
    bo.decide(request, {"answer": own["id"]})
    assert fill(request, password=SITE) == {"password": "that of bo"}


def test_a_standing_consent_is_for_one_agent_login_and_origin_until_it_ends(
    server, person, login, card, hand_over, fill
):
    def allow(entry):
        return person.api.post(f"/vault/entries/{entry['id']}/consents", agent="local", days=7)

    with pytest.raises(Invalid, match="never a card"):
        allow(card)
    with pytest.raises(Invalid, match="never a card"):
        person.decide(hand_over(**PAYMENT), approve(values={"standing_days": 7}))
    consent = allow(login)
    assert fill(hand_over(), password=SITE) == {"password": MARKER}
    assert hand_over(url="https://framing.example")["status"] == "pending"
    with Api(server.url, server.add_agent("other")) as other:
        goal_id = other.post("/goals", title="Other")["goal_id"]
        assert other.post("/hand-overs", goal_id=goal_id, url=SITE)["standing"] is None
    begun = hand_over()
    person.api.call("DELETE", f"/vault/consents/{consent['id']}")
    with pytest.raises(Conflict, match="revoked"):
        fill(begun, password=SITE)
    allow(login)
    server.advance(7 * 86400)
    person.decide(request := hand_over(), reject())
    allow(login)
    assert hand_over()["id"] == request["id"]


@on_sqlite
def test_an_agent_saves_to_a_vault_only_what_the_person_asked_to_save(person, agent, hand_over):
    def save(request):
        return agent.post(f"/requests/{request['id']}/entered", entry=LOGIN)

    person.decide(request := hand_over(), {"decision": "done", "values": {"save": ["state"]}})
    with pytest.raises(Forbidden):
        save(request)
    person.decide(request := hand_over(), {"decision": "done", "values": {"save": ["entered"]}})
    assert save(request) == save(request)
    assert len(person.api.get("/vault/entries")["entries"]) == 1


@on_sqlite
def test_both_types_can_be_filed_directly_and_a_payment_shows_its_site_and_amount(
    agent, goal_id, card
):
    asking = {"goal_id": goal_id, "url": "http://shop.example/pay"}
    payment = agent.post("/requests", type="request_authorization", **asking | PAYMENT)
    shown = card_of(Words("zh"), payment)
    assert shown.headline == "在 http://shop.example 支付 $42.00"
    assert "未加密" in shown.blocks[0].text
    assert [fact.value for fact in shown.blocks[1].facts[:3]] == [
        "http://shop.example",
        "$42.00",
        "pay.example",
    ]
    with pytest.raises(Conflict, match="offers nothing"):
        agent.post("/requests", type="request_authorization", **asking)
    assert agent.post("/requests", type="ask_human", **asking)["lack"] == "empty"


def test_a_browser_that_is_not_on_this_server_is_said_to_be_so(server, database_url, hand_over):
    path = f"/api/v1/requests/{hand_over()['id']}/take-over"
    headers = {"authorization": f"Bearer {server.admin_token}"}
    with connect(f"ws{server.url[4:]}{path}", additional_headers=headers, proxy=None) as line:
        assert json.loads(line.recv(30)) == {"state": "elsewhere" if database_url else "away"}


@on_sqlite
def test_a_restore_ends_all_leave_and_doubts_every_payment(
    server, person, cli, tmp_path, goal_id, login, card, hand_over
):
    person.decide(approved := hand_over(**PAYMENT), approve())
    hand_over(**PAYMENT | {"amount": "$7.00"})
    person.api.post(f"/vault/entries/{login['id']}/consents", agent="local")
    cli("backup", tmp_path / "backup.db")
    (home := tmp_path / "new").mkdir()
    shutil.copy(server.home / "vault.key", home)
    cli("restore", tmp_path / "backup.db", YOURCALL_HOME=str(home))
    with Server(home=home) as again, Api(again.url, again.agent_token) as agent:
        assert again.person.api.get("/vault/consents") == {"consents": []}
        with pytest.raises(Conflict, match="lapsed"):
            agent.post(f"/vault/uses/{approved['id']}/fill", key="k", site=SITE, amount="$42.00")
        agent.post("/hand-overs", goal_id=goal_id, url=SITE, **PAYMENT)
        warnings = [card_of(Words("en"), it).blocks[0].text for it in again.person.inbox()]
        assert ["may already have been made" in each for each in warnings] == [True, True]
