"""The one question that the clock asks of the database."""

from collections.abc import Iterable

from yourcall.model.rows import Row
from yourcall.store.reader import Reader


def any_due(reader: Reader, tables: Iterable[type[Row]]) -> bool:
    """Whether a row of any of these tables has a `due_at` that has passed."""
    sql = " UNION ALL ".join(
        f"SELECT min(due_at) FROM {table.table} WHERE due_at IS NOT NULL" for table in tables
    )
    return any(due is not None and due <= reader.now for (due,) in reader.rows(sql))
