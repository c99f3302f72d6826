"""What a later format may need to do, tried with one that is made up."""

import shutil
from contextlib import closing

import pytest

from tests.support import databases
from tests.support.stories import propose
from yourcall import Conflict, Unavailable
from yourcall.settings.server import build
from yourcall.store import database_copy, migrate
from yourcall.store import postgres as postgres  # before FORMAT is patched, since it keeps a copy
from yourcall.store.store import database_of

NEXT = migrate.FORMAT + 1
TEAMS = {
    "1_teams.sql": """
        -- A comment may say TEXT, and hold a semicolon;
        CREATE TABLE guilds (id TEXT PRIMARY KEY, note TEXT);
        INSERT INTO guilds VALUES ('default', 'TEXT;\n');
        ALTER TABLE accounts ADD COLUMN team_id TEXT REFERENCES guilds (id);
        UPDATE accounts SET team_id = 'default';
    """,
    "2_rebuild.sqlite.sql": """
        CREATE TABLE new_goals AS SELECT * FROM goals;
        DROP TABLE goals;
        ALTER TABLE new_goals RENAME TO goals;
        CREATE UNIQUE INDEX goals_by_id ON goals (id);
    """,
    "2_rebuild.postgres.sql": "ALTER TABLE goals ALTER COLUMN title DROP NOT NULL;",
    "3_rename.py": """
from yourcall.store.migrate import rewrite_json

def migrate(db):
    rewrite_json(db, "actions", "definition", lambda old: {"final": old["irreversible"]})
""",
}


@pytest.fixture
def upgrade(server, agent, goal_id, tmp_path, monkeypatch):
    """Migrates the database of a server that is running, to a format with these files."""
    propose(agent, goal_id, "pay", irreversible=True)

    def upgrade(files):
        shutil.copytree(migrate.MIGRATIONS, folder := tmp_path / "migrations")
        (folder / str(NEXT)).mkdir()
        for name, text in files.items():
            (folder / str(NEXT) / name).write_text(text)
        monkeypatch.setattr(migrate, "MIGRATIONS", folder)
        monkeypatch.setattr(migrate, "FORMAT", NEXT)
        with closing(server.ledger.store._database.connect(writer=True)) as db:
            migrate.migrate(db, NEXT)

    return upgrade


def test_a_format_may_rebuild_a_table_rewrite_json_and_refer_to_a_later_table(
    server, upgrade, database_url, tmp_path, cluster
):
    upgrade(TEAMS)
    copy, other = tmp_path / "copy.db", cluster.new_database()
    if database_url:
        with database_copy.reading(server.ledger.settings) as source:
            database_copy.copy_out(source, copy)
    else:
        database_copy.copy_file(server.home / "yourcall.db", copy)
    target = database_of(build(tmp_path, {"database_url": other})).connect(writer=False)
    with database_copy.reading_copy(copy) as source, closing(target):
        database_copy.copy_in(source, target)
    tables = "actions, goals, accounts JOIN guilds ON guilds.id = team_id"
    sql = f"SELECT DISTINCT note, definition FROM {tables}"
    assert databases.execute(None, other, sql) == [("TEXT;\n", '{"final":true}')]


@pytest.mark.parametrize("database_url", [None])
def test_a_migration_that_breaks_a_reference_changes_nothing(server, upgrade):
    with pytest.raises(Conflict, match="refers to no row of goals"):
        upgrade({"1.sql": "DELETE FROM goals;"})
    assert databases.execute(server.home, None, "SELECT count(*) FROM goals") == [(1,)]


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_a_server_that_is_left_running_through_an_upgrade_stops_writing(agent, upgrade):
    upgrade({})
    with pytest.raises(Unavailable, match="upgrade this server"):
        agent.post("/goals", title="Too late")
