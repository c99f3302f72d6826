"""What a command works with: rows remembered between batches, and changes written together."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any, TypeVar

from msgspec.structs import astuple, force_setattr

from yourcall.model.events import Event, chain
from yourcall.model.goals import Goal
from yourcall.model.rows import Row
from yourcall.model.values import Json, encode
from yourcall.settings.server import Settings
from yourcall.store import columns
from yourcall.store.database import Connection, Head, Values, Write
from yourcall.store.reader import Reader

R = TypeVar("R", bound=Row)
_MEMORY_BYTES = 16 * 2**20
_ROW_OVERHEAD = 1024


class Memory:
    """Rows as they stood at `head`. Forgotten whole when that no longer holds, or when full."""

    def __init__(self, head: Head | None = None) -> None:
        self.head = head
        self.rows: defaultdict[type[Row], dict[str, Any]] = defaultdict(dict)
        self.whole_goals: set[str] = set()  # all their rows are here, so a miss needs no query
        self.size = 0

    def holds_at(self, head: Head) -> bool:
        return head == self.head and self.size < _MEMORY_BYTES


class Transaction(Reader):
    """Shared by one batch of commands. A row has one object, which `update` changes in place."""

    def __init__(
        self, db: Connection, settings: Settings, now: int, head: Head, memory: Memory
    ) -> None:
        super().__init__(db, settings, now)
        self.last_event, self.chain = head.last_event, head.chain
        self.events: list[Event] = []
        self.followed: deque[Event] = deque()  # events that the ledger has yet to react to
        self.changes = 0
        self.watched: tuple[str, ...] = ()
        self._memory = memory
        self._new: defaultdict[type[Row], dict[str, Row]] = defaultdict(dict)
        self._changed: defaultdict[type[Row], dict[str, Row]] = defaultdict(dict)
        self._changed_columns: defaultdict[type[Row], set[str]] = defaultdict(set)
        self._events_written = 0

    def begin_command(self) -> None:
        self.watched = ()

    def get(self, table: type[R], id_: str, *, within: Goal | None = None) -> R | None:
        """The row with this id. Name its goal, if you know it: that can save a query."""
        row: R | None = self._memory.rows[table].get(id_)
        if row is not None or (within is not None and within.id in self._memory.whole_goals):
            return row
        return super().get(table, id_)

    def load_all(self, table: type[Row], ids: Iterable[str]) -> None:
        """Fetch in one query the rows that are about to be asked for one by one."""
        self.by_ids(table, {id_ for id_ in ids if id_ not in self._memory.rows[table]})

    def rows(self, sql: str, *params: object) -> list[Any]:
        self.db.write(self.take_writes())
        return super().rows(sql, *params)

    def insert(self, row: R) -> R:
        self.changes += 1
        self._new[type(row)][row.id] = self._memory.rows[type(row)][row.id] = row
        self._memory.size += _ROW_OVERHEAD
        if isinstance(row, Goal):
            self._memory.whole_goals.add(row.id)
        return row

    def update(self, row: Row, **fields: Any) -> None:
        self.changes += 1
        for name, value in fields.items():
            force_setattr(row, name, value)
        table = type(row)
        if row.id not in self._new[table]:
            self._changed[table][row.id] = row
            self._changed_columns[table].update(fields)

    def delete(self, table: type[Row], where: str, *params: object) -> int:
        """Delete the rows that match, and count them."""
        self.changes += 1
        gone = self.rows(f"SELECT id FROM {table.table} WHERE {where}", *params)
        if gone:  # in two statements, since SQLite has RETURNING only from 3.35
            self.rows(f"DELETE FROM {table.table} WHERE {where}", *params)
        for (id_,) in gone:
            self._memory.rows[table].pop(id_, None)
        return len(gone)

    @property
    def next_number(self) -> int:
        """For a row whose creation the next event records: unique, and in order of creation."""
        return self.last_event + 1

    def record(
        self, goal: Goal | None, name: str, subject: str, data: Json, node_id: str | None = None
    ) -> None:
        """Append an event. It should name payloads by their digest, not hold them."""
        self.changes += 1
        self.last_event += 1
        owner = (goal.id, goal.number, goal.agent_id) if goal else (None, None, None)
        fields: list[Any] = [self.last_event, self.now, name, subject, *owner, node_id]
        fields.append(encode(data).decode())
        fields.append(link := chain(goal.chain if goal else self.chain, *fields))
        self.events.append(Event(*fields))
        if goal:
            self.update(goal, chain=link, updated_at=self.now)
            if goal.has_jobs or goal.submitted_by:
                self.followed.append(self.events[-1])
        else:
            self.chain = link

    def watch(self, *subjects: str) -> None:
        """Say that the caller is waiting, and is to be woken by an event about any of these."""
        self.watched = subjects

    def take_writes(self) -> list[Write]:
        """The changes not yet written. A table is inserted into before those that refer to it."""
        writes = [
            self._write(False, table, (*sorted(self._changed_columns[table]), "id"), rows)
            for table, rows in self._changed.items()
        ]
        writes += [
            self._write(True, table, table.__struct_fields__, rows)
            for table, rows in sorted(self._new.items(), key=lambda item: item[0].depth)
            if rows
        ]
        if events := self.events[self._events_written :]:
            writes.append(Write(True, "events", Event.__struct_fields__, [*map(astuple, events)]))
        self._events_written = len(self.events)
        for pending in (self._new, self._changed, self._changed_columns):
            pending.clear()
        return writes

    def _write(
        self, inserts: bool, table: type[Row], names: tuple[str, ...], rows: dict[str, Row]
    ) -> Write:
        values, sizes = zip(*map(columns.dumper(table, names), rows.values()), strict=True)
        self._memory.size += 2 * sum(sizes)
        return Write(inserts, table.table, names, list(values))

    def _load(self, table: type[R], values: Values) -> R:
        known = self._memory.rows[table]
        if values[0] not in known:
            known[values[0]] = super()._load(table, values)
            texts = (len(value) for value in values if isinstance(value, str))
            self._memory.size += _ROW_OVERHEAD + 2 * sum(texts)
        row: R = known[values[0]]
        return row
