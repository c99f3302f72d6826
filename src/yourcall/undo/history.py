"""Finds steps in the stores of all projects, and undoes them."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from yourcall.model.errors import Invalid, NotFound, Unavailable
from yourcall.model.step_ids import short_step_id
from yourcall.undo import journal, limits, planning, scope, statuses, steps
from yourcall.undo.entries import Change
from yourcall.undo.journal import Step
from yourcall.undo.store import Store, is_corrupt

MIN_ID_LENGTH = 4
_MAX_NAMED = 10


class Found(NamedTuple):
    file: str  # of its project's store
    project: bytes
    step: Step
    changes: list[Change]
    staged: dict[bytes, str]
    status: statuses.Status


@contextmanager
def opened(file: str) -> Iterator[Store]:
    try:
        with Store(file, 2 * limits.PATIENT_SECONDS, durable=True) as store:
            yield store
    except sqlite3.Error as error:
        raise Unavailable(
            f"The undo store {file} cannot be used: {error}. If the disk is full, free a little "
            "space and try again.",
            why="undo_store",
            problem=str(error),
        ) from error


def _each_store() -> Iterator[Store]:
    for file in sorted(limits.project_files()):
        if not os.path.getsize(file):  # a process was killed as it made it
            continue
        try:
            store = Store(file, 2 * limits.PATIENT_SECONDS, durable=True)
        except sqlite3.Error as error:
            if is_corrupt(error) or "has format 0" in str(error):
                continue
            raise Unavailable(
                f"The undo store {file} cannot be used: {error}.",
                why="undo_store",
                problem=str(error),
            ) from error
        with store:
            yield store


def by_id(prefix: str) -> Found:
    """By its whole id or its short one, or the start of either."""
    prefix = prefix.strip().lower()
    found = []
    for store in _each_store() if len(prefix) >= MIN_ID_LENGTH else ():
        for step in journal.select(store, "1 ORDER BY number"):
            if any(each.startswith(prefix) for each in _ids(step)):
                found.append(_found(store, step))
    found = [each for each in found if prefix in _ids(each.step)][-1:] or found
    if len(found) > 1:
        ids = ", ".join(short_step_id(each.step.id) for each in found[-_MAX_NAMED:])
        raise Invalid(
            f"Several steps begin with {prefix!r}, such as {ids}.", why="undo_which", ids=ids
        )
    if not found:
        raise NotFound(
            f"This machine has no undo point for the step {prefix!r}. It changed no files, ran "
            "elsewhere, or has expired. See `yourcall undo --list`.",
            why="undo_no_step",
        )
    return found[0]


def _ids(step: Step) -> tuple[str, str]:
    return step.id.lower(), short_step_id(step.id).lower()


def in_folder(folder: str, limit: int, *, between: bool) -> list[Found]:
    """The latest steps that changed files in the folder's project, newest first."""
    project = scope.project_of(folder)
    found: list[Found] = []
    for store in _each_store():
        is_own = scope.is_within(store.root, project)
        if not (is_own or scope.is_within(project, store.root)):
            continue
        is_own |= not scope.is_too_wide(store.root)
        own = []
        for step in journal.select(store, "1 ORDER BY number DESC"):
            is_cut_off = step.kind == journal.UNDO and step.ended_at is None
            if is_cut_off or (step.kind == journal.BETWEEN and not between):
                continue
            each = _found(store, step)
            paths = [*(change.path for change in each.changes), *each.staged]
            if any(is_own or scope.is_within(path, project) for path in paths):
                own.append(each)
            if len(own) == limit:
                break
        found += own
    found.sort(key=lambda each: each.step.began_at, reverse=True)
    return found[:limit]


def _found(store: Store, step: Step) -> Found:
    if step.ended_at is None:  # its agent may have been killed, or may still be at it
        _catch_up(store, step)
    changes, staged = journal.changes_of(store, step), journal.staged_by(store, step)
    return Found(store.path, store.root, step, changes, staged, statuses.of_step(store, step))


def _catch_up(store: Store, step: Step) -> None:
    steps.scan_for(store, step)
    journal.forget_later_steps_work(store, step)


def plan(store: Store, first: Step, *, since: bool) -> planning.Plan:
    """With `since`, every later step in its project is included, whoever's agent made it."""
    chosen = journal.select(store, "number = ?", first.number)
    if not chosen:
        raise NotFound("That step's undo point has expired.", why="undo_no_step")
    if since:
        later = "number > ? AND kind != ? ORDER BY number"
        chosen += journal.select(store, later, first.number, journal.BETWEEN)
    for step in chosen:
        if step.ended_at is None:
            _catch_up(store, step)
    return planning.plan(store, chosen)
