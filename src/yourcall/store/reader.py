"""Reading rows. Queries by subject are written against this, for readers and commands alike."""

from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any, TypeVar

from yourcall.model.errors import Invalid
from yourcall.model.rows import Row
from yourcall.model.values import ID_LENGTH, MAX_PAYLOAD
from yourcall.settings.server import Settings
from yourcall.store import columns
from yourcall.store.database import Connection, Values

R = TypeVar("R", bound=Row)


def placeholders(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))


def count_that_fits(sizes: Sequence[int], limit: int) -> int:
    """How many make a page, which ends early once it holds a full payload."""
    return sum(total <= MAX_PAYLOAD for total in accumulate(sizes[:limit])) or min(1, len(sizes))


class Reader:
    """One consistent view of the database, at the time `now`."""

    def __init__(self, db: Connection, settings: Settings, now: int) -> None:
        self.db = db
        self.settings = settings
        self.now = now

    def rows(self, sql: str, *params: object) -> list[Any]:
        return self.db.rows(sql, params)

    def select(self, table: type[R], rest: str, *params: object) -> list[R]:
        """Whole rows. `rest` is the SQL that follows the table's name."""
        found = self.rows(f"{columns.select_from(table)} {rest}", *params)
        return [self._load(table, values) for values in found]

    def get(self, table: type[R], id_: str) -> R | None:
        found = self.db.rows(f"{columns.select_from(table)} WHERE id = ?", [id_])
        return self._load(table, found[0]) if found else None

    def by_ids(self, table: type[R], ids: Collection[str], rest: str = "") -> dict[str, R]:
        """Those of the rows that exist, in one query. `rest` may narrow it: `AND ...`."""
        found = self.select(table, f"WHERE id IN ({placeholders(ids)}) {rest}", *ids) if ids else []
        return {row.id: row for row in found}

    def get_or_raise(self, table: type[R], id_: str | None) -> R:
        """A row that another row refers to, and that therefore exists."""
        row = None if id_ is None else self.get(table, id_)
        assert row is not None, f"{table.table} has no row {id_}"
        return row

    def by_prefix(self, table: type[R], prefix: str) -> R | None:
        """The row whose id is, or alone begins with, `prefix`."""
        prefix = prefix.strip().lower()
        if len(prefix) >= ID_LENGTH or not prefix:
            return self.get(table, prefix)
        found = self.select(table, "WHERE id >= ? AND id < ? LIMIT 2", prefix, prefix + "~")
        if len(found) > 1:
            raise Invalid(f"Several {table.table} begin with {prefix!r}. Give more of the id.")
        return found[0] if found else None

    def _load(self, table: type[R], values: Values) -> R:
        return columns.load(table, values)
