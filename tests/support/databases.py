"""A server's database, opened behind its back."""

import sqlite3
from contextlib import closing

import psycopg


def execute(home, database_url, *statements):
    """The rows of the last statement."""
    if database_url:
        db = psycopg.connect(database_url, autocommit=True)
    else:
        db = sqlite3.connect(home / "yourcall.db", isolation_level=None)
    with closing(db):
        for sql in statements:
            cursor = db.execute(sql)
        return cursor.fetchall() if cursor.description else []


def columns(path):
    """Of every table in a SQLite file."""
    sql = "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c"
    found = {}
    with closing(sqlite3.connect(path)) as db:
        for table, column in db.execute(f"{sql} WHERE m.type = 'table'"):
            found.setdefault(table, []).append(column)
    return found


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        return {t: sorted(db.execute(f"SELECT * FROM {t}"), key=repr) for t in columns(path)}
