import json

from tests.support import shop
from yourcall.testing import Server


def verdicts(cli, status):
    findings = json.loads(cli("doctor", "--json", status=status))["findings"]
    return {each["check"]: each["verdict"] for each in findings}


def test_it_finds_a_lost_key_and_a_database_that_does_not_sync(cli, server, database_url, tmp_path):
    shop.run_a_full_goal(server, tmp_path)
    found = verdicts(cli, status=int(bool(database_url)))  # the tests' PostgreSQL has fsync off
    assert (found["vault"], found["deadlines"]) == ("ok", "ok")
    assert (found["database"] == "failed") == bool(database_url)
    assert "encryption" not in found
    (server.home / "vault.key").unlink()
    assert verdicts(cli, status=1)["vault"] == "failed"


def test_it_warns_of_plain_http_beyond_this_machine():
    with Server(public_url="http://yourcall.test") as server:
        assert server.person.api.get("/doctor")["encryption"][0]["verdict"] == "warning"
