import json
import re

import httpx2
import pytest
import segno

from tests.support.site import Page, Site
from yourcall import Unauthorized
from yourcall.client.http import Api


@pytest.fixture
def stranger(server):
    with httpx2.Client(
        base_url=server.url, follow_redirects=True, verify=False, timeout=60
    ) as http:
        yield http


def secret_on(reply):
    return re.search(r'id="secret">([^<]+)', reply.text)[1]


def test_a_person_is_invited_reset_and_disabled(site, person, stranger):
    link = secret_on(site.submit("/settings/people", name=" Ann ", roles="finance， Legal, legal"))
    [ann] = [each for each in person.api.get("/people")["people"] if each["name"] == "Ann"]
    assert ann["roles"] == ["finance", "legal"]
    assert [t["kind"] for t in person.api.get("/accounts/ann/tokens")["tokens"]] == ["password"]
    assert "Welcome, Ann" in stranger.get(link).text
    assert stranger.post(link, data={"password": "short"}).status_code == 422
    assert stranger.post(link, data={"password": "correct horse"}).url.path == "/"
    assert stranger.post(link, data={"password": "somebody else"}).status_code == 401
    assert stranger.get("/settings/people").status_code == 403
    assert stranger.get(f"/settings/people/{person.api.get('/me')['id']}").status_code == 403
    assert "is taken" in site.submit("/settings/people", name="ANN").text

    path = f"/settings/people/{ann['id']}"
    site.submit(path, do="roles", roles="", admin="on")
    assert stranger.get("/settings/people").status_code == 200
    assert "Choose a password" in stranger.get(secret_on(site.submit(path, do="link"))).text
    site.submit(path, do="disable")
    assert stranger.get("/goals").url.path == "/login"


def test_an_agent_gets_a_token_that_is_shown_once_and_can_be_revoked(server, site):
    token = secret_on(site.submit("/settings/agents", name="deployer")).rpartition("=")[2]
    with Api(server.url, token) as agent:
        path = f"/settings/agents/{agent.get('/me')['id']}"
        shown = site.get(path)
        assert token not in shown.text
        [token_id] = [v for v in Page(shown).values("input", "value") if len(v) == 40]
        assert "Revoked." in site.submit(path, do="revoke", token_id=token_id).text
        with pytest.raises(Unauthorized):
            agent.get("/me")


def test_language_and_time_zone_follow_the_person_or_else_the_browser(server, agent, goal_id):
    with Site(server.add_person("Mei"), "zh-CN,zh;q=0.9,en;q=0.8") as site:

        def time_shown():
            return re.search(r"<time[^>]*>([^<]+)", site.get("/goals").text)[1]

        assert re.fullmatch(r"\d+年\d+月\d+日 \d\d:\d\d UTC", in_utc := time_shown())
        site.cookies["yourcall_zone"] = "..%2F..%2Fnowhere"
        assert time_shown() == in_utc
        site.cookies["yourcall_zone"] = "Asia%2FKolkata"
        assert (int(time_shown()[-2:]) - int(in_utc[-6:-4])) % 60 == 30
        assert "不是有效的时区" in site.submit("/settings", timezone="Atlantis").text
        assert "Saved." in site.submit("/settings", language="en", timezone="asia/kathmandu").text
        assert (int(time_shown()[-2:]) - int(in_utc[-6:-4])) % 60 == 45


def test_pairing_signs_a_phone_in_once(server, cli, site, stranger):
    printed = cli("pair")
    link = re.search(r"http\S+", printed)[0]
    rows = [row for row in printed.splitlines() if row[0] in "█▀▄"]
    drawn = [[int(cell not in light) for cell in row] for row in rows for light in ("█▀", "█▄")]
    assert [row[4:-4] for row in drawn[4:-5]] == [[*row] for row in segno.make_qr(link).matrix]
    assert "cannot reach this address" in printed
    assert "Welcome, admin" in stranger.get(link).text
    assert stranger.get("/").url.path == "/login"  # looking did not sign in
    assert stranger.post(link).url.path == "/"
    assert stranger.post(link).status_code == 401

    link = json.loads(cli("pair", "--json"))["url"]
    server.advance(15 * 60)
    assert stranger.post(link).status_code == 401
    assert Page(site.submit("/settings/pair")).values("img", "src")[-1].startswith("data:image/svg")


def test_signing_in_leads_back_to_the_page_and_never_off_the_site(person, stranger):
    def arrive(wanted):
        link = person.api.post("/accounts/admin/links", kind="signin")["url"]
        return stranger.post(link, params={"next": wanted}, follow_redirects=False)

    assert stranger.get("/goals").url.params["next"] == "/goals"
    assert arrive("/goals").headers["location"] == "/goals"
    for elsewhere in ("//other.example", "https://other.example", "/\\other.example"):
        assert arrive(elsewhere).headers["location"] == "/"
