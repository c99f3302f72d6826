import sqlite3
from contextlib import closing

import pytest

from tests.support import databases
from yourcall import Conflict, action
from yourcall.model.rows import Row
from yourcall.store.sqlite import SqliteConnection
from yourcall.testing import Server, approve


def test_the_migrations_make_exactly_the_columns_of_the_rows(sqlite_server):
    with closing(sqlite3.connect(sqlite_server.home / "yourcall.db")) as db:
        for row in Row.__subclasses__():
            columns = {column[1] for column in db.execute(f"PRAGMA table_info({row.table})")}
            assert columns == set(row.__struct_fields__), row


def test_no_query_of_an_approval_cycle_reads_a_whole_table(sqlite_server, monkeypatch):
    server, queries, run = sqlite_server, {}, SqliteConnection.rows

    def noting(db, sql, params=()):
        queries[sql] = params
        return run(db, sql, params)

    monkeypatch.setattr(SqliteConnection, "rows", noting)
    with server.client().goal("Pay", key="pay") as goal:
        server.restart()
        server.person.will(approve())
        action(irreversible=True, name="pay")(lambda: None)()
        server.advance(60)
        server.person.api.get(f"/goals/{goal.id}/status")
    selects = [(sql, params) for sql, params in queries.copy().items() if sql.startswith("SELECT")]
    assert len(selects) > 10
    with closing(sqlite3.connect(server.home / "yourcall.db")) as db:
        for sql, params in selects:
            for *_, step in db.execute(f"EXPLAIN QUERY PLAN {sql}", params):
                grows = any(f" {t}" in step for t in ("goals", "actions", "requests", "events"))
                assert not (grows and step.startswith("SCAN") and "INDEX" not in step), sql


def test_a_database_from_a_newer_version_is_refused(tmp_path, database_url):
    with Server(home=tmp_path, database_url=database_url):
        pass
    databases.execute(tmp_path, database_url, "UPDATE format SET version = 999")
    with (
        pytest.raises(Conflict, match="format 999"),
        Server(home=tmp_path, database_url=database_url),
    ):
        pass
