"""The query that tells the timers when to wake."""

from collections.abc import Iterable

from yourcall.model.rows import Row
from yourcall.store.reader import Reader


def next_due(reader: Reader, tables: Iterable[type[Row]]) -> float:
    """The earliest `due_at` in any of these tables, or infinity."""
    sql = " UNION ALL ".join(
        f"SELECT min(due_at) FROM {table.table} WHERE due_at IS NOT NULL" for table in tables
    )
    return min((due for (due,) in reader.rows(sql) if due is not None), default=float("inf"))
