"""Entries, and importing them, by the API, the command line and the pages."""

import json
from base64 import b64encode

import pytest

from tests.support.bakery import CARD, SEED
from tests.support.leaks import MARKER, assert_no_secret, assert_server_is_clean
from tests.support.site import Page, Site
from yourcall import Forbidden, Invalid, NotFound, TooLarge

LOGIN = {"site": "Example.com/login?next=1", "username": "ann.lee@example.com", "password": MARKER}
CHROME = f"""name,url,username,password,note
example.com,https://example.com/login,ann,{MARKER},
"Café, 北京",https://bücher.example:443/,bo,"a ""quoted"", one ","two
lines"
An app,android://abc==@com.example/,cy,secret,
No password,https://none.example/,di,,
"""
BITWARDEN = f"""\
folder,favorite,type,name,notes,fields,reprompt,login_uri,login_username,login_password,login_totp
Work,1,login,Mail,,,0,"https://mail.example/a,mail2.example,androidapp://x",ann,{MARKER},{SEED}
,,note,A note,hello,,0,,,,
,,login,Steam,,,0,https://steam.example,ann,{MARKER},steam://ABC
"""
on_sqlite = pytest.mark.parametrize("database_url", [None])


def entries(person, **query):
    return person.api.get("/vault/entries", **query)["entries"]


def imported(person, content):
    content = content if isinstance(content, bytes) else content.encode()
    return person.api.post("/vault/import", content=b64encode(content).decode())


def test_an_entry_is_its_owners_alone_and_no_reply_holds_its_secrets(server, person, agent):
    ann = server.add_person("ann")
    login = ann.api.post("/vault/entries", **LOGIN, totp=SEED, tags=["Work", "work ", "50%"])
    card = ann.api.post("/vault/entries", kind="card", number=" ".join(CARD), expiry="2049-4")
    assert (login["origin"], login["hint"]) == ("https://example.com", "an•••e@example.com")
    assert (card["hint"], card["expires_at"][:10]) == ("•••• 5556", "2049-04-30")
    assert entries(ann) == [card, login]
    for query in ({"tag": "WORK"}, {"search": "example 50%"}, {"kind": "login"}):
        assert entries(ann, **query) == [login]
    assert entries(ann, search="5_%") == entries(person) == []
    first = ann.api.get("/vault/entries", limit=1)
    assert entries(ann, cursor=first["next_cursor"]) == [login]
    path = f"/vault/entries/{login['id']}"
    for method in ("GET", "PATCH", "DELETE"):
        with pytest.raises(NotFound):
            person.api.call(method, path)
        with pytest.raises(Forbidden):
            agent.call(method, path)
    changed = ann.api.call("PATCH", path, {"totp": "", "name": "Mail", "expires": "2020-1-2"})
    assert (changed["has_totp"], changed["name"], changed["expired"]) == (False, "Mail", True)
    assert_no_secret(login, card, changed)
    assert_server_is_clean(server)
    ann.api.call("DELETE", path)
    assert entries(ann) == [card]
    assert person.api.post("/vault/rotate")["secrets"] == 1


@on_sqlite
def test_what_does_not_fit_is_refused_without_being_repeated(person):
    card = {"kind": "card", "number": CARD, "expiry": "04/49"}
    for body, why in [
        (LOGIN | {"site": "javascript:alert(1)"}, "bad_site"),
        (LOGIN | {"password": ""}, "needs_password"),
        (LOGIN | {"totp": "123456"}, "bad_totp"),
        (LOGIN | {"totp": f"otpauth://hotp/x?secret={SEED}&counter=1"}, "bad_totp"),
        (LOGIN | {"totp": f"otpauth://totp/x?secret={SEED}&period=0"}, "bad_totp"),
        (LOGIN | {"expires": "01/02/2030"}, "bad_day"),
        (card | {"number": CARD[:-1] + "7"}, "bad_card_number"),
        (card | {"expiry": "13/30"}, "bad_expiry"),
        (card | {"cvc": MARKER}, "bad_cvc"),
        ({"kind": "wallet", "provider": "abandon " * 12}, "wallet_key"),
        ({"kind": "state", "site": "a.example", "state": {"cookies": [MARKER]}}, "needs_state"),
    ]:
        with pytest.raises(Invalid) as refused:
            person.api.post("/vault/entries", **body)
        assert refused.value.details["why"] == why
        assert_no_secret(refused.value)
    assert entries(person) == []


def test_chromes_and_bitwardens_exports_are_imported_once(server, person):
    remarks = [{"line": 5, "cause": "no_site"}, {"line": 6, "cause": "no_password"}]
    assert imported(person, CHROME) == {"added": 2, "known": 0, "remarks": remarks}
    as_saved = "\ufeff" + CHROME.replace("name,url,username", "Name, URL,UserName")
    assert imported(person, as_saved.replace("\n", "\r\n"))["known"] == 2
    semicolons = f"url;username;password\n\nexample.com;ann;{MARKER}\n;;\nexample.com;ann;newer"
    assert imported(person, semicolons) == {"added": 1, "known": 1, "remarks": []}
    assert imported(person, "url, username, password\nexample.com, ann, newer")["known"] == 1
    report = imported(person, BITWARDEN)
    assert [it["cause"] for it in report["remarks"]] == ["not_a_login", "bad_totp"]
    assert [(it["origin"], it["has_totp"], it["tags"]) for it in entries(person)][::-1] == [
        ("https://example.com", False, []),
        ("https://xn--bcher-kva.example", False, []),
        ("https://example.com", False, []),
        ("https://mail.example", True, ["work"]),
        ("https://mail2.example", True, ["work"]),
        ("https://steam.example", False, []),
    ]
    assert_server_is_clean(server)


@on_sqlite
def test_a_file_that_cannot_be_read_imports_nothing(person):
    for content, message in [
        (CHROME + f'x,https://x.example,x,"{MARKER}', "Line 7 is not valid CSV"),
        (CHROME.encode("utf-16"), "not in UTF-8"),
        (CHROME.partition("\n")[2], "not a CSV export"),
        (CHROME + "x,,x,,\n" * 20_000, "at most 20000"),
    ]:
        with pytest.raises((Invalid, TooLarge), match=message) as refused:
            imported(person, content)
        assert_no_secret(refused.value)
    assert entries(person) == []


@on_sqlite
def test_the_command_line(cli, tmp_path):
    add = ("vault", "add", "login", "example.com", "--username", "ann", "--tag", "work")
    short = cli(*add, input=f"{MARKER}\n{SEED}\n").split()[0]
    assert "•••• 5556" in cli("vault", "add", "card", input=f"{CARD}\n04/49\n")
    (export := tmp_path / "chrome.csv").write_text(CHROME, "utf-8")
    report = cli("vault", "import", export)
    assert "Added 1 login.\n1 was already there." in report and "password: line 6." in report
    cli("vault", "change", short, "--name", "Mail\x1b[2J", "--set", "password", input="newer\n")
    assert cli("vault", "list", "--tag", "work") == (
        f"{short}  Mail⟨U+001B⟩[2J  Login · example.com · a••• · one-time codes · #work\n"
    )
    consent = cli("vault", "allow", short, "local", "--days", 7).split()[0]
    assert "local may use" in cli("vault", "consents")
    cli("vault", "revoke", consent)
    assert "每次使用都会先询问你" in cli("vault", "consents", YOURCALL_LANG="zh")
    assert json.loads(cli("vault", "log", "--json")) == {"uses": []}
    cli("vault", "remove", short)
    assert len(json.loads(cli("vault", "list", "--json"))["entries"]) == 2


@on_sqlite
def test_the_pages(server, person):
    with Site(person) as site:
        refused = site.submit("/settings/vault/new", **LOGIN, totp="1", name="<b>Mail</b>")
        assert refused.status_code == 422 and "<b>Mail</b>" in Page(refused).values(
            "input", "value"
        )
        listed = site.submit("/settings/vault/new", **LOGIN, tags="a, b", name="<b>Mail</b>")
        assert "<b>Mail</b> Login · example.com" in Page(listed).text
        path = f"/settings/vault/{entries(person)[0]['id']}"
        allowed = site.submit(path, do="allow", agent="local", days="30")
        (revoke,) = [it for it in Page(allowed).values("form", "action") if it.endswith("revoke")]
        assert "The next use will ask" in Page(site.submit(revoke)).text
        changed = site.submit(path, name="Post", password="", tags="", expires="2020-01-01")
        assert "expired on 2020-01-01" in Page(changed).text
        report = site.submit(
            "/settings/vault/import", content=b64encode(BITWARDEN.encode()).decode()
        )
        assert "Added 3 logins." in Page(report).text
        assert_no_secret(*(each.text for each in (refused, listed, allowed, changed, report)))
        site.submit(path, do="remove")
        assert site.get(path).status_code == 404
