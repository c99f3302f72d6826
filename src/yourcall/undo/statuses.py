"""Whether a step is undone: wholly, partly or not. The list and the page both say it from here."""

from typing import Literal

from yourcall.undo import journal
from yourcall.undo.journal import Step
from yourcall.undo.store import Store

Status = Literal["available", "partial", "undone"]
_NO_UNDO = 0  # its files were found to be back already


def of_step(store: Store, step: Step) -> Status:
    return _standing(store, step.number)[0]


def latest_undo(store: Store, step: Step) -> Step | None:
    """The latest one that has not been taken back."""
    return next(iter(journal.select(store, "number = ?", _standing(store, step.number)[1])), None)


def _standing(store: Store, number: int) -> tuple[Status, int]:
    """Later steps first, since an undo may itself be undone, any number of times."""
    query = "SELECT step, undo, is_whole FROM undos WHERE step >= ? ORDER BY step DESC, rowid"
    found: dict[int, tuple[Status, int]] = {}
    for step, undo, is_whole in store.db.execute(query, [number]):
        taken_back = found.get(undo, ("available", _NO_UNDO))[0]
        if taken_back != "undone":
            found[step] = "undone" if is_whole and taken_back == "available" else "partial", undo
        elif step in found and found[step][0] == "undone":  # what an earlier one left was redone
            del found[step]
    return found.get(number, ("available", _NO_UNDO))


def mark(store: Store, step: Step, undo: Step | None, *, is_whole: bool) -> None:
    """`undo` is None if there was nothing to write."""
    number = undo.number if undo else _standing(store, step.number)[1]
    store.db.execute("INSERT INTO undos VALUES (?, ?, ?)", [step.number, number, is_whole])


def unmark(store: Store, undo: Step) -> None:
    store.db.execute("DELETE FROM undos WHERE undo = ?", [undo.number])


def affected_by(store: Store, steps: list[Step]) -> list[Step]:
    """These steps, and those behind each undo among them, which may itself have undone an undo."""
    found = {step.number: step for step in steps}
    queue = [*steps]
    for undo in queue:
        where = "number IN (SELECT step FROM undos WHERE undo = ?)"
        behind = journal.select(store, where, undo.number) if undo.kind == journal.UNDO else []
        queue += [step for step in behind if found.setdefault(step.number, step) is step]
    return [step for step in found.values() if step.kind != journal.UNDO]
