"""Steps, and what changed while each was open."""

import os
import time

from yourcall.undo import scope
from yourcall.undo.entries import Change, Entry, is_same, unpack
from yourcall.undo.store import Store

# A step's kind. An edit replaces only text that it quotes. `between` is whatever changed while no
# step was open: a person's work, or that of a process which an earlier step left running.
COMMAND, WRITE, EDIT, UNDO, BETWEEN = "command", "write", "edit", "undo", "between"
_COLUMNS = "number, id, kind, session, title, paths, missed, began_at, ended_at"
_MAX_TITLE_LENGTH = 200


class Step:
    def __init__(
        self,
        number: int,
        id_: str,
        kind: str,
        session: str,
        title: str,
        paths: bytes,
        missed: bytes,
        began_at: float,
        ended_at: float | None,
    ) -> None:
        self.number = number
        self.id = id_  # its action's, if the server gave one
        self.kind = kind
        self.session = session
        self.title = title
        self.paths = set(paths.split(b"\0")) - {b""}  # that it names
        self.missed = set(missed.split(b"\0")) - {b""}  # that its undo point did not list
        self.began_at = began_at
        self.ended_at = ended_at

    def covers(self, path: bytes, project: bytes) -> bool:
        if self.kind == COMMAND and scope.is_within(path, project):
            return True
        return not self.paths.isdisjoint(scope.lineage(path))

    def has_missed(self, path: bytes) -> bool:
        for each in scope.lineage(path):
            if each in self.missed or each in self.paths:
                return each in self.missed
        return False


def select(store: Store, where: str, *values: object) -> list[Step]:
    rows = store.db.execute(f"SELECT {_COLUMNS} FROM steps WHERE {where}", values)
    return [Step(*row) for row in rows]


def open_steps(store: Store) -> list[Step]:
    return select(store, "ended_at IS NULL")


def begin(
    store: Store,
    kind: str,
    paths: list[bytes],
    missed: list[bytes],
    id_: str | None = None,
    session: str = "",
    title: str = "",
) -> Step:
    title = title[:_MAX_TITLE_LENGTH].encode(errors="replace").decode()
    values = [id_ or os.urandom(10).hex(), kind, session, title, b"\0".join(paths)]
    values.append(b"\0".join(missed))
    insert = f"INSERT INTO steps ({_COLUMNS}) VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL)"
    return select(store, "number = ?", store.db.execute(insert, [*values, time.time()]).lastrowid)[
        0
    ]


def record(
    store: Store, step: Step, path: bytes, before: Entry | None, after: Entry | None
) -> None:
    """The first `before` and the last `after` are kept."""
    store.db.execute(
        "INSERT INTO changes VALUES (?, ?, ?, ?) "
        "ON CONFLICT (step, path) DO UPDATE SET after = excluded.after",
        [step.number, path, before and before.packed(), after and after.packed()],
    )


def changes_of(store: Store, step: Step) -> list[Change]:
    """In order of path. A `.git` is git's to change, so it counts only if it was removed whole.

    A part of it that the call names, such as `.git/hooks/pre-commit`, counts too.
    """
    query = "SELECT path, before, after FROM changes WHERE step = ? ORDER BY path"
    changes = {
        path: Change(path, before and unpack(before), after and unpack(after))
        for path, before, after in store.db.execute(query, [step.number])
    }

    def counts(change: Change) -> bool:
        if git := scope.git_folder_of(change.path):
            is_removed = git in changes and not (changes[git].after and changes[git].is_of_folder)
            if not (is_removed and changes[git].before) and not _is_named_part(step, change, git):
                return False
        if change.before is None and step.has_missed(change.path):
            return False  # it may have been there all along
        return not is_same(change.before, change.after)

    return [*filter(counts, changes.values())]


def staged_by(store: Store, step: Step) -> dict[bytes, str]:
    """The staged versions that it discarded: git's id for each, by path."""
    query = "SELECT path, blob FROM staged WHERE step = ? ORDER BY path"
    return dict(store.db.execute(query, [step.number])) if step.kind == COMMAND else {}


def has_created(store: Store, step: Step, path: bytes) -> bool:
    """Also for a `.git`, which `changes_of` leaves out."""
    query = "SELECT 1 FROM changes WHERE step = ? AND path = ? AND before IS NULL"
    return store.db.execute(query, [step.number, path]).fetchone() is not None


def _is_named_part(step: Step, change: Change, git: bytes) -> bool:
    """A lock that came back would only stop git."""
    parts = (each for each in scope.lineage(change.path) if len(each) > len(git))
    return not (step.paths.isdisjoint(parts) or change.path.endswith(b".lock"))


def end(store: Store, step: Step, *, is_reported: bool = True) -> list[Change]:
    """Close a step that has just been scanned. One that changed nothing is forgotten."""
    if not is_reported:
        forget_later_steps_work(store, step)
    elif step.kind != COMMAND:  # it named these files, so a command beside it did not change them
        for other in open_steps(store):
            store.db.execute(
                "DELETE FROM changes WHERE step = ?1 AND step != ?2 AND EXISTS (SELECT 1 FROM "
                "changes AS own WHERE own.step = ?2 AND own.path = changes.path "
                "AND own.before IS changes.before)",
                [other.number, step.number],
            )
    step.ended_at = time.time()
    update = "UPDATE steps SET ended_at = ?, id = ?, kind = ? WHERE number = ?"
    store.db.execute(update, [step.ended_at, step.id, step.kind, step.number])
    if not (changes := changes_of(store, step)) and not staged_by(store, step):
        delete(store, step)
    return changes


def forget_later_steps_work(store: Store, step: Step) -> None:
    """A step whose end nobody reported has collected what the steps after it did."""
    later = "FROM changes AS its JOIN steps ON its.step = number WHERE its.step > ?1 "
    later += "AND its.path = changes.path AND ended_at IS NOT NULL"
    store.db.execute(
        f"UPDATE changes SET after = (SELECT its.before {later} ORDER BY its.step LIMIT 1) "
        f"WHERE step = ?1 AND EXISTS (SELECT 1 {later})",
        [step.number],
    )


def forget_edits(store: Store, step: Step, start: float, end: float) -> None:
    """What was written in this time, when its call was not running, is not the step's doing."""
    changes = changes_of(store, step)
    moved = {change.before.inode for change in changes if change.before and not change.after}
    for change in changes:
        after = change.after
        is_written = after and after.is_file and after.inode not in moved
        if after and is_written and start < after.mtime / 1e9 < end:
            query = "DELETE FROM changes WHERE step = ? AND path = ?"
            store.db.execute(query, [step.number, change.path])


def delete(store: Store, step: Step) -> None:
    for table in ("changes", "undos", "heads", "staged"):
        store.db.execute(f"DELETE FROM {table} WHERE step = ?", [step.number])
    store.db.execute("DELETE FROM steps WHERE number = ?", [step.number])


def is_sessions_own(store: Store, step: Step, change: Change) -> bool:
    """Whether the step's session created this file, and nobody else has changed it since.

    Putting back what it had removed, stashed or moved away is no creation.
    """
    rows = store.db.execute(
        "SELECT before, after, session FROM changes JOIN steps ON step = number "
        "WHERE path = ? AND step < ? ORDER BY step DESC",
        [change.path, step.number],
    )
    expected = change.before
    for before, after, session in rows:
        if session != step.session or not is_same(after and unpack(after), expected):
            break
        expected = before and unpack(before)
    return expected is None and change.before is not None
