"""Work that release 0.1 left open goes on under the present server and SDK."""

import json
import lzma
from contextlib import closing
from decimal import Decimal

import pytest

from tests.formats import open_work
from tests.formats.open_work import FOLDER, KEY, done, enter
from tests.formats.test_formats import served, still_says
from tests.support.site import Site
from yourcall import Pending, Rejected
from yourcall.client.http import Api
from yourcall.store import database_copy
from yourcall.store.postgres import Postgres
from yourcall.testing import Person, approve


@pytest.fixture
def facts():
    return json.loads(lzma.decompress((FOLDER / "open_work.json.xz").read_bytes()))


@pytest.fixture
def upgraded(tmp_path, database_url, facts):
    stored = tmp_path / ("stored.db" if database_url else "yourcall.db")
    stored.write_bytes(lzma.decompress((FOLDER / "open_work.db.xz").read_bytes()))
    if database_url:  # in format 1, and not marked as a backup
        target = Postgres(database_url).connect(writer=False)
        with database_copy.reading_copy(stored) as copy, closing(target):
            database_copy.copy_in(copy, target)
    done.clear()
    with served(tmp_path, facts, database_url=database_url) as server:
        yield server


def test_every_open_request_is_there_as_it_was_and_has_its_page(upgraded, facts):
    assert len({request["type"] for request in facts["inbox"]}) == 11
    assert still_says(facts["inbox"], upgraded.person.inbox())
    with Site(upgraded.person) as site:
        for request in facts["inbox"]:
            assert site.get(f"/requests/{request['id']}").status_code == 200
    assert upgraded.person.api.get("/audit/verify")["intact"]


def test_waiting_approvals_are_answered_and_run_once(upgraded, facts):
    client, admin = upgraded.client(facts["agent_token"]), upgraded.person
    asked = {request["goal_title"]: request for request in admin.inbox()}
    for name in ("waiting", "method", "waiting with a key", "escalation waiting"):
        assert enter(client, name).request_id == asked[name]["id"]
        admin.decide(asked[name], approve())
    with Api(upgraded.url, admin.api.post("/accounts/Ann/tokens")["token"]) as ann:
        Person(ann).decide(asked["half signed"], approve())
    for _ in range(2):
        outcomes = {name: enter(client, name) for name in open_work.BODIES}
    assert done == [
        (1, Decimal(10), ""),
        (2, Decimal(20), ""),
        (3, Decimal(3), ""),
        50.0,
        "north",
        (5, Decimal("91234.00"), KEY),
        "dropped",
    ]
    assert outcomes["paid with a key"] == {"receipt": 6, "key": KEY}
    assert (type(outcomes["rejected"]), type(outcomes["escalation used"])) == (Rejected, Pending)


def test_an_approved_action_that_was_running_is_not_started_afresh(upgraded, facts):
    upgraded.advance(60, lose_running=True)
    assert upgraded.person.api.get(f"/actions/{facts['migration']}")["reason"] == "outcome_unknown"
