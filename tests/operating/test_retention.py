import sqlite3
from contextlib import closing

import pytest

from tests.support import databases, shop
from tests.support.shop import pay_approved, try_to_pay
from tests.support.tables import everything
from tests.support.waiting import until
from yourcall import GoalFinished, NotFound
from yourcall.operating.retention import remove_old
from yourcall.store.retention import TABLES_OF_GOALS

DAY = 86400


def sweep(server):
    return server.run(remove_old(server.ledger.store, 30))


def test_every_table_that_names_a_goal_is_swept_by_an_index(sqlite_server):
    path = sqlite_server.home / "yourcall.db"
    naming = {table for table, names in databases.columns(path).items() if "goal_id" in names}
    order = [row.table for row in TABLES_OF_GOALS]
    assert set(order) == naming - {"events"}
    with closing(sqlite3.connect(path)) as db:
        for table in set(order) - {"notices"}:  # a queue, which is empty but for a moment
            sql = f"EXPLAIN QUERY PLAN SELECT id FROM {table} WHERE goal_id IN ('a', 'b')"
            assert "SCAN" not in str(db.execute(sql).fetchall()), table
        for table in databases.columns(path):
            for _, _, parent, *_ in db.execute(f"PRAGMA foreign_key_list({table})"):
                if parent in (*order, "goals"):
                    assert table in order
                    assert parent == "goals" or order.index(table) < order.index(parent)


def test_an_old_goal_goes_whole_and_the_log_still_verifies(server, at_home, database_url, tmp_path):
    old = shop.fill(server, tmp_path)
    at_home("audit", "export", "-o", export := tmp_path / "log.jsonl", database=database_url)
    server.advance(29 * DAY)
    assert sweep(server) == 0
    with server.client().goal("Recent") as recent:
        pass
    server.advance(2 * DAY)
    assert sweep(server) == 1
    with pytest.raises(NotFound):
        server.person.api.get(f"/goals/{old}/status")
    for trace in ("月末结账", "The books balance", "The deploy key", "report.txt"):
        assert trace not in everything(server)
    assert server.person.api.get(f"/goals/{recent.id}/status")
    assert len(server.person.inbox()) == 1
    printed = at_home("audit", "verify", "--against", export, database=database_url)
    assert "Retention has removed 1 goal" in printed
    databases.execute(
        server.home, database_url, f"DELETE FROM events WHERE goal_id = '{recent.id}'"
    )
    assert "missing" in at_home("audit", "verify", database=database_url, status=1)


def test_the_key_of_a_removed_goal_never_runs_its_work_again(server, client, paid):
    for key, amount, run in [("rent", 1, None), ("chat", 2, "first")]:
        pay_approved(server, key, amount, run)
        try_to_pay(client, key, amount, run)
    server.advance(31 * DAY)
    assert sweep(server) == 2
    with pytest.raises(GoalFinished, match="retention"):
        try_to_pay(client, "rent", 1)
    pay_approved(server, "chat", 3, run="second")
    try_to_pay(client, "chat", 3, run="second")
    with pytest.raises(GoalFinished, match="retention"):
        try_to_pay(client, "chat", 2, run="first")
    server.advance(31 * DAY)
    assert sweep(server) == 1
    assert paid == [1, 2, 3]


def test_a_goal_whose_action_still_runs_is_kept(server, agent, goal_id):
    agent.post("/actions", goal_id=goal_id, name="copy", lease="mine")
    agent.post(f"/goals/{goal_id}/control", action="cancel")
    server.advance(31 * DAY)
    assert sweep(server) == 0


def test_the_setting_is_all_it_takes(start_server):
    server = start_server(retention_days=30)
    client = server.client()
    for _ in range(60):
        with client.goal("Old"):
            pass
    server.restart(after_seconds=31 * DAY)
    until(lambda: server.person.api.get("/audit/verify")["removed_goals"] == 60)
    assert server.person.api.get("/audit/verify")["intact"]
