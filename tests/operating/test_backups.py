import json
import shutil
import threading

import pytest

from tests.support import databases, shop, specimens
from tests.support.codes import enrol
from tests.support.events import recorded
from tests.support.notices import Receiver
from tests.support.shop import pay_approved, try_to_pay
from tests.support.site import Site
from tests.support.waiting import in_background, until
from yourcall import Conflict, Unauthorized
from yourcall.client.http import Api
from yourcall.testing import Server, approve

DAY = 86400


@pytest.fixture
def new_database(request, database_url):
    return database_url and request.getfixturevalue("cluster").new_database()


@pytest.fixture
def back_up(server, at_home, database_url, tmp_path):
    def run(name="backup.db"):
        at_home("backup", tmp_path / name, database=database_url)
        return tmp_path / name

    return run


@pytest.fixture
def restored(server, at_home, new_database, tmp_path):
    """Restores a backup into a new home folder, with the old keys, and serves it."""

    def start(path):
        (home := tmp_path / "new").mkdir()
        for name in ("vault.key", "local-agent.json", "withdrawn.jsonl"):
            if (server.home / name).exists():
                shutil.copy(server.home / name, home)
        at_home("restore", path, home="new", database=new_database)
        return Server(home=home, database_url=new_database, admin_token=server.admin_token)

    return start


def concerns(request):
    return [concern["kind"] for concern in request.get("concerns", ())]


def test_an_approval_spent_since_the_backup_asks_and_says_why(server, back_up, restored, paid):
    pay_approved(server, "rent", 20)
    backup = back_up()
    assert try_to_pay(server.client(), "rent", 20) == "receipt 20"
    with restored(backup) as again:
        assert try_to_pay(again.client(), "rent", 20) is None
        [request] = again.person.inbox()
        assert concerns(request) == ["restored"]
        with Site(again.person) as site:
            page = site.get(request["url"]).text
        assert "It may already have happened" in page
        assert "The backup is from" in page
        again.person.decide(request, {"decision": "happened", "result": "receipt 20"})
        assert try_to_pay(again.client(), "rent", 20) == "receipt 20"
    assert paid == [20]


def test_whatever_may_have_run_since_the_backup_says_so(server, back_up, restored, paid):
    try_to_pay(server.client(), "was waiting", 1)
    [waiting] = server.person.inbox()
    with Api(server.url, server.agent_token) as agent:
        agent.post("/goals", title="Pay 2", key="had not got that far")
    with restored(back_up()) as again:
        with pytest.raises(Conflict):  # a page that was already open shows no warning
            again.person.decide(waiting, approve())
        try_to_pay(again.client(), "not in the backup", 3)
        try_to_pay(again.client(), None, 4)
        again.advance(2 * DAY)
        try_to_pay(again.client(), "had not got that far", 2)
        try_to_pay(again.client(), "much later", 5)
        try_to_pay(again.client(), "was waiting", 6, run="a later message")
        asked = {r["arguments"]["amount"]: concerns(r) for r in again.person.inbox()}
    assert asked == {1: ["restored"], 2: ["restored"], 3: ["restored"], 4: [], 5: [], 6: []}
    assert paid == []


def set_password(server, name, password):
    link = server.person.api.post(f"/accounts/{name}/links")["url"]
    server.person.api.post("/links/use", secret=link.rpartition("/")[2], password=password)


def test_access_that_was_withdrawn_since_the_backup_stays_withdrawn(server, back_up, restored):
    person = server.add_person("Ann", ["finance", "legal"])
    admin, ann = server.person.api, person.api
    leaked, dismissed = admin.post("/accounts/Ann/tokens"), server.add_agent("old")
    set_password(server, "Ann", "the old password")
    enrol(server, person)
    address = ann.post("/accounts/me/addresses", channel="webhook", address="http://127.0.0.1:1/")
    backup = back_up()
    admin.call("DELETE", f"/tokens/{leaked['id']}")
    with (server.home / "withdrawn.jsonl").open("ab") as file:
        file.write(b'\n{"id":12,"at"')  # cut short by a crash
    admin.call("PATCH", "/accounts/old", {"disabled": True})
    admin.call("PATCH", "/accounts/Ann", {"roles": ["Legal", "admin"]})
    admin.call("DELETE", "/accounts/Ann/otp")
    admin.call("DELETE", f"/addresses/{address['id']}")
    ann.post("/me/password", old_password="the old password", new_password="the new password")
    with restored(backup) as again, Api(again.url, ann.token) as hers:
        for token in (leaked["token"], dismissed):
            with Api(again.url, token) as api, pytest.raises(Unauthorized):
                api.get("/me")
        with pytest.raises(Unauthorized):
            hers.post("/login", name="Ann", password="the old password")
        assert hers.get("/me")["roles"] == ["legal"]
        assert not hers.get("/me/otp")["enrolled"]
        assert hers.get("/accounts/me/notifications")["addresses"] == []
        set_password(again, "Ann", "a third password")
        again.restart()
        assert hers.post("/login", name="Ann", password="a third password")["token"]
        assert again.person.api.get("/audit/verify")["intact"]


def test_a_restore_ends_sessions_and_never_reuses_an_event_id(server, back_up, restored):
    link = server.person.api.post("/accounts/admin/links", kind="signin")["url"]
    backup = back_up()
    pay_approved(server, "rent", 20)
    seen = server.ledger.feed.last
    with restored(backup) as again:
        until(lambda: again.ledger.feed.last > seen)
        assert again.person.api.get("/audit/verify")["intact"]
        with pytest.raises(Unauthorized):
            again.person.api.post("/links/read", secret=link.rpartition("/")[2])
        again.restart()
        assert [name for name, _ in recorded(again)].count("backup_restored") == 1


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_every_row_survives_the_way_to_postgres_and_back(
    server, back_up, at_home, cluster, tmp_path
):
    shop.fill(server, tmp_path)
    first, url = back_up(), cluster.new_database()
    at_home("restore", first, database=url)
    at_home("backup", second := tmp_path / "second.db", database=url)
    before, after = databases.contents(first), databases.contents(second)
    assert before.pop("head")[0][1:] == after.pop("head")[0][1:]
    assert before == after
    assert "in use" in at_home("restore", first, database=url, status=1)


def test_a_backup_taken_under_load_is_one_moment(server, back_up, at_home, agent):
    stop = threading.Event()

    def work():
        while not stop.is_set():
            goal_id = agent.post("/goals", title="Busy")["goal_id"]
            agent.post("/actions", goal_id=goal_id, name="pay", irreversible=True)

    acknowledged = agent.post("/goals", title="Before")["goal_id"]
    working = in_background(work)
    try:
        backups = [back_up(f"{number}.db") for number in range(3)]
    finally:
        stop.set()
        working.result()
    for path in backups:
        assert "intact" in at_home("audit", "verify", "--backup", path)
        assert acknowledged in at_home("audit", "export", "--backup", path)
        assert path.stat().st_mode & 0o077 == 0


def test_a_restore_needs_the_vaults_key(server, at_home, database_url, new_database, tmp_path):
    shop.run_a_full_goal(server, tmp_path)
    printed = at_home("backup", backup := tmp_path / "backup.db", database=database_url)
    key = (server.home / "vault.key").read_text().strip()
    assert "vault key" in printed
    assert key.encode() not in backup.read_bytes()
    assert shop.SECRET.encode() not in backup.read_bytes()
    refusal = at_home("restore", backup, home="new", database=new_database, status=1)
    assert "need the vault key" in refusal
    at_home("restore", backup, home="new", database=new_database, YOURCALL_VAULT_KEY=key)


def test_a_database_put_back_by_other_tools_can_be_made_safe(at_home, database_url, tmp_path, paid):
    with Server(home=tmp_path / "home", database_url=database_url) as server:
        pay_approved(server, "rent", 20)
    at_home("restore", "--in-place", database=database_url)
    with Server(home=tmp_path / "home", database_url=database_url) as server:
        assert try_to_pay(server.client(), "rent", 20) is None
        assert concerns(server.person.next_request()) == ["restored"]


def test_a_backup_that_is_only_copied_into_place_is_just_as_safe(sqlite_server, at_home, tmp_path):
    pay_approved(sqlite_server, "rent", 20)
    (home := tmp_path / "new").mkdir()
    at_home("backup", home / "yourcall.db")
    with Server(home=home) as again:
        assert concerns(again.person.next_request()) == ["restored"]


def test_nothing_is_overwritten(at_home, tmp_path):
    backup = tmp_path / "backup.db"
    assert "There is no" in at_home("backup", backup, status=1)
    with Server(home=tmp_path / "home") as server:
        at_home("backup", backup)
        try_to_pay(server.client(), "later", 7)
        assert "exists" in at_home("backup", backup, status=1)
        assert "Cannot write" in at_home("backup", tmp_path / "no" / "folder.db", status=1)
        assert "Another server" in at_home("restore", backup, "--replace", status=1)
    assert "--replace" in at_home("restore", backup, status=1)
    aside = json.loads(at_home("restore", backup, "--replace", "--json"))["set_aside"]
    assert len(databases.contents(aside)["goals"]) == 1
    assert databases.contents(tmp_path / "home/yourcall.db")["goals"] == []


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b"text"])
def test_a_damaged_backup_is_refused(sqlite_server, at_home, tmp_path, damage):
    at_home("backup", backup := tmp_path / "backup.db")
    backup.write_bytes(damage(backup.read_bytes()))
    assert str(backup) in at_home("restore", backup, home="new", status=1)
    assert not (tmp_path / "new").exists()


def test_a_newer_database_or_backup_is_refused_untouched(at_home, tmp_path):
    with Server(home=(home := tmp_path / "home")):
        pass
    databases.execute(home, None, "UPDATE format SET version = 999")
    before = (home / "yourcall.db").read_bytes()
    with pytest.raises(Conflict, match="format 999"), Server(home=home):
        pass
    assert "format 999" in at_home("backup", tmp_path / "backup.db", status=1)
    assert "format 999" in at_home("restore", "--in-place", status=1)
    assert "format 999" in at_home("restore", home / "yourcall.db", home="new", status=1)
    assert (home / "yourcall.db").read_bytes() == before


def test_a_grant_is_void_and_no_rule_lets_a_doubted_action_through(at_home, database_url, tmp_path):
    allow_small = {"rules": [{"action": "pay", "when": "amount < 10", "effect": "allow"}]}
    settings = {"home": tmp_path / "home", "database_url": database_url, "policy": allow_small}
    with Server(**settings) as server, Api(server.url, server.agent_token) as agent:
        server.person.api.post("/grants", action="pay", agent="local", seconds=3600)
        agent.post("/goals", title="Pay 5", key="small")
    at_home("restore", "--in-place", database=database_url)
    with Server(**settings) as server:
        assert server.person.api.get("/grants")["grants"] == []
        assert try_to_pay(server.client(), "small", 5) is None
        assert try_to_pay(server.client(), None, 50) is None
        assert try_to_pay(server.client(), None, 6) == "receipt 6"


def test_a_standing_consent_and_an_unused_authorisation_are_void(at_home, tmp_path):
    with Receiver() as receiver, Server(home=tmp_path / "home") as server:
        ids = specimens.make(server, receiver, tmp_path)
    at_home("restore", "--in-place")
    with Server(home=tmp_path / "home") as server, Api(server.url, server.agent_token) as agent:
        page = {"goal_id": ids["goal_id"], "url": "https://shop.test/login", "user_id": "Ann"}
        assert agent.post("/hand-overs", **page)["request"]["status"] == "pending"
        with pytest.raises(Conflict, match="lapsed"):
            agent.post(f"/vault/uses/{ids['use_id']}/fill", key="k", site="https://shop.test")
