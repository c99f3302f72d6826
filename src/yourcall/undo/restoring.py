"""Carries out a planned undo, as a step that can itself be undone."""

from dataclasses import dataclass, field
from typing import Literal

from yourcall.undo import journal, statuses
from yourcall.undo.entries import Change
from yourcall.undo.journal import Step
from yourcall.undo.planning import Plan, scan_paths, sparing
from yourcall.undo.store import Store
from yourcall.undo.writing import Writer

# What to do about a file that has changed since the step.
OnConflict = Literal["stop", "overwrite", "keep"]


@dataclass
class Outcome:
    step: Step | None = None  # the undo's own, by which it can be undone
    done: list[Change] = field(default_factory=list)
    failed: dict[bytes, str] = field(default_factory=dict)  # with the system's words
    not_removed: list[bytes] = field(default_factory=list)  # because another has failed


def apply(store: Store, planned: Plan, on_conflict: OnConflict) -> Outcome:
    """Each file is replaced at one stroke. After a kill, the same undo does the rest."""
    kept = [] if on_conflict == "overwrite" else [*planned.conflicts]
    changes = sparing(planned.changes, kept, planned.moves)
    outcome = _write(store, planned, changes) if changes else Outcome()
    done = {change.path for change in outcome.done}
    remaining = {*planned.skipped, *kept, *outcome.failed, *outcome.not_removed}
    for step in planned.steps:
        paths = {change.path for change in journal.changes_of(store, step)}
        is_whole = paths.isdisjoint(remaining) if len(planned.steps) > 1 else not remaining
        is_whole &= not journal.staged_by(store, step)
        if is_whole or not paths.isdisjoint(done):
            statuses.mark(store, step, outcome.step, is_whole=is_whole)
    return outcome


def _write(store: Store, planned: Plan, changes: list[Change]) -> Outcome:
    paths = {change.path for change in changes}
    for undone in planned.steps:
        if undone.ended_at is None:  # or it would take the undo for its own work
            journal.end(store, undone)
    first = planned.steps[0]
    step = journal.begin(store, journal.UNDO, [*paths], [], None, first.session, first.title)
    for undone in planned.steps:  # as it stands if this process is killed
        statuses.mark(store, undone, step, is_whole=False)
    store.commit()
    writer = Writer(store, changes, planned.in_place)
    writer.write({origin: path for origin, path in planned.moves.items() if origin in paths})
    scan_paths(store, paths)
    has_changed = journal.end(store, step)
    statuses.unmark(store, step)
    missing = {*writer.failed, *writer.not_removed}
    done = [change for change in changes if change.path not in missing]
    return Outcome(step if has_changed else None, done, writer.failed, writer.not_removed)
