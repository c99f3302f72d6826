import re

from benchmarks.pages import copy_request
from yourcall.observer import inbox
from yourcall.store.postgres import PostgresConnection
from yourcall.store.sqlite import SqliteConnection


def test_the_inbox_reads_no_more_when_more_are_pending(server, agent, person, goal_id, monkeypatch):
    work, sqlite_rows, postgres_rows = [], SqliteConnection.rows, PostgresConnection.rows

    def counting_steps(db, sql, params=()):
        db._db.set_progress_handler(lambda: work.append(100), 100)
        return sqlite_rows(db, sql, params)

    def counting_rows(db, sql, params=()):
        for (line,) in postgres_rows(db, f"EXPLAIN ANALYZE {sql}", params) if "rank" in sql else ():
            work.extend(map(int, re.findall(r"(?:actual .*rows=|Filter: )(\d+)", line)))
        return postgres_rows(db, sql, params)

    def cost():
        work.clear()
        with monkeypatch.context() as patch:
            patch.setattr(SqliteConnection, "rows", counting_steps)
            patch.setattr(PostgresConnection, "rows", counting_rows)
            for query in ({}, {"query": "zebra"}, {"type": "stuck"}, {"urgency": "critical"}):
                person.api.get("/inbox", **query)
        return sum(work)

    asked = agent.post("/requests", goal_id=goal_id, type="clarification", question="Why?")
    copy_request(server, asked["id"], 1500)
    with_few = cost()
    copy_request(server, asked["id"], 15_000)
    assert 0 < cost() < 1.2 * with_few


def test_filters_and_search_find_every_match_a_window_at_a_time(
    server, agent, goal_id, monkeypatch
):
    monkeypatch.setattr(inbox, "FIRST_WINDOW", 3)
    monkeypatch.setattr(inbox, "LATER_WINDOW", 4)
    ann = server.add_person("Ann")

    def ask(question, **fields):
        agent.post("/requests", goal_id=goal_id, type="clarification", question=question, **fields)

    for number in range(10):
        ask(f"Filler {number}", urgency="high", assignees=["admin"])
    ask("Été à 100% 退款", urgency="low")
    ask('Say "hi" at 1000', urgency="critical", assignees=["ann"])
    agent.post("/actions", goal_id=goal_id, name="pay", arguments={"to": "Zed"}, irreversible=True)

    def found(**query):
        names, cursor = [], None
        while True:
            page = ann.api.get("/inbox", limit=2, cursor=cursor, **query)
            names += [each.get("question", "pay")[:3] for each in page["requests"]]
            assert page["waiting"] == 13
            if (cursor := page["next_cursor"]) is None:
                return names
            assert page["searched_part"] or len(page["requests"]) == 2

    assert found() == ["Say", *["Fil"] * 10, "pay", "Été"]
    assert found(mine=True) == ["Say", "pay", "Été"]
    assert found(urgency="high") == ["Fil"] * 10
    assert found(type="approval_request") == found(query="ZED") == ["pay"]
    assert found(query="éTÉ") == found(query="100%") == found(query="退款 shop") == ["Été"]
    assert found(query='"hi"') == ["Say"]
    assert found(query="filler", urgency="low") == found(query="f_ller") == []
