"""Undo from afar. A person asks here, and the agent's machine, which has the files, does it."""

from typing import Annotated, TypedDict

from msgspec import Meta
from msgspec.structs import replace

from yourcall.model.accounts import Caller
from yourcall.model.clock import millis
from yourcall.model.commands import command
from yourcall.model.errors import Conflict
from yourcall.model.event_types import FilesChanged, UndoChanged, WorkDiscarded
from yourcall.model.file_changes import (
    MAX_LISTED,
    ChangedFile,
    Counts,
    FileChanges,
    FileChangesView,
    OnConflict,
    UndoRequest,
    UndoResult,
    UndoStatus,
    covered_paths,
    file_changes_view,
    is_recovered,
    queue_of,
)
from yourcall.model.goals import Goal
from yourcall.model.values import Body, Id, Json, Name, Title, new_id
from yourcall.store import actions, file_changes
from yourcall.store.transaction import Transaction

_NAMED_IN_A_SENTENCE = 3
_MAX_UNTOLD = 100


class OfAction(Body, frozen=True):
    action_id: Id


class Changes(OfAction, frozen=True):
    machine_id: Id
    machine: Name
    project: Title
    keep_seconds: Annotated[float, Meta(ge=0, le=1e10)]
    counts: Counts
    files: Annotated[list[ChangedFile], Meta(max_length=MAX_LISTED)]


class Undo(OfAction, frozen=True):
    """`since` takes back all later steps in its project too. `redo` takes back its undo."""

    since: bool = False
    redo: bool = False
    on_conflict: OnConflict = "stop"


class OfMachine(Body, frozen=True):
    machine_id: Id


class AwaitUndo(OfMachine, frozen=True):
    wait: float = 0


class Report(OfMachine, frozen=True):
    """`undone` and `redone` list the actions whose changes are now taken back, or made again."""

    result: UndoResult
    action_id: Id | None = None  # with `request_id`, if it was asked for here
    request_id: Id | None = None
    undone: Annotated[list[Id], Meta(max_length=5000)] = []
    redone: Annotated[list[Id], Meta(max_length=5000)] = []


class NextUndo(TypedDict):
    request: UndoRequest | None


@command("record_file_changes", "POST /actions/{action_id}/file-changes", "agent")
def record_file_changes(tx: Transaction, caller: Caller, body: Changes) -> Json:
    """Record which files an action changed, and that its machine can put them back."""
    goal, action = actions.get_authorized(tx, caller, body.action_id)
    if tx.get(FileChanges, action.id, within=goal):
        return {}
    counts = body.counts
    row = FileChanges(
        id=action.id,
        goal_id=goal.id,
        number=action.number,
        queue=queue_of(goal.agent_id, body.machine_id),
        machine=body.machine,
        project=body.project,
        expires_at=tx.now + millis(body.keep_seconds),
        counts=counts,
        files=body.files,
        has_discarded=counts.discarded > 0,
        is_untold=counts.discarded > 0,
    )
    tx.insert(row)
    changed = FilesChanged(
        action_id=action.id, removed=counts.removed, changed=counts.changed, created=counts.created
    )
    tx.append_event(goal, action.id, changed)
    if row.has_discarded:
        tx.append_event(goal, action.id, WorkDiscarded(action_id=action.id, **_discarded([row])))
    return {}


def _discarded(rows: list[FileChanges]) -> Json:
    files = (file for row in rows for file in row.files if file.discarded_lines is not None)
    paths = [*dict.fromkeys(file.path for file in files)]
    is_cut = len(paths) > _NAMED_IN_A_SENTENCE
    return {
        "count": sum(row.counts.discarded for row in rows),
        "lines": sum(row.counts.discarded_lines for row in rows),
        "paths": ", ".join(paths[:_NAMED_IN_A_SENTENCE] + ["…"] * is_cut),
    }


def closing_news(tx: Transaction, goal: Goal) -> Json:
    """For a closing notice: the work that was discarded since the last one, and is still gone."""
    untold = [row for row in file_changes.discarding(tx, goal, _MAX_UNTOLD) if row.is_untold]
    for row in untold:
        tx.update(row, is_untold=False)
    gone = [row for row in untold if not is_recovered(row.status, row.files, row.undo)]
    return {"discarded": _discarded(gone)} if gone else {}


@command("request_undo", "POST /actions/{action_id}/undo", "person")
def request_undo(tx: Transaction, caller: Caller, body: Undo) -> FileChangesView:
    """Have the agent's machine put back the files that an action changed."""
    goal, row = _get(tx, caller, body)
    last = row.undo or UndoResult()
    can_redo = last.undo_id is not None and row.status != "available"
    is_undone = row.status == "undone" and not last.conflict_count
    is_done = not can_redo if body.redo else is_undone and not body.since
    if row.status == "requested" or is_done:
        return file_changes_view(row, tx.now)
    if row.expires_at <= tx.now:
        raise Conflict("This step's undo point has expired.", why="undo_expired")
    request = UndoRequest(
        id=new_id(),
        action_id=row.id,
        step_id=last.undo_id if body.redo and last.undo_id else row.id,
        by=caller.name,
        since=body.since and not body.redo,
        on_conflict=body.on_conflict,
        conflict_digest=last.conflict_digest,
    )
    tx.update(row, request=request)
    _move(tx, goal, row, "requested", caller.name)
    return file_changes_view(row, tx.now)


@command("withdraw_undo", "POST /actions/{action_id}/undo/withdraw", "person")
def withdraw_undo(tx: Transaction, caller: Caller, body: OfAction) -> FileChangesView:
    """Take back a request for an undo. If its machine has begun, the result is still recorded."""
    goal, row = _get(tx, caller, body)
    if row.status in ("requested", "blocked"):
        is_redo = row.request is not None and row.request.step_id != row.id
        _move(tx, goal, row, "undone" if is_redo else "available", caller.name, "withdrawn")
    return file_changes_view(row, tx.now)


@command("next_undo", "POST /undos/next", "agent")
def next_undo(tx: Transaction, caller: Caller, body: AwaitUndo) -> NextUndo:
    """Give an undo that people have asked of this machine. `wait` holds on for one."""
    queue = queue_of(caller.id, body.machine_id)
    row = file_changes.next_requested(tx, queue)
    if row is None:
        tx.watch(queue)
    return {"request": row.request if row else None}


@command("report_undo", "POST /undos/report", "anyone")
def report_undo(tx: Transaction, caller: Caller, body: Report) -> Json:
    """Record how an undo went, whether it was asked for here or made in a terminal."""
    result = body.result
    asked = _asked_for(tx, caller, body)
    by = asked.request.by if asked and asked.request else caller.name if caller.is_person else None
    tx.load_all(FileChanges, [*body.undone, *body.redone])
    for action_id in (*body.undone, *body.redone):
        if (row := tx.get(FileChanges, action_id)) is None:
            continue
        goal = tx.get_or_raise(Goal, row.goal_id)
        status: UndoStatus = "undone" if action_id in body.undone else "available"
        is_own = row.queue == queue_of(goal.agent_id, body.machine_id)
        is_reached = len(row.files) == MAX_LISTED or covered_paths(row.files, result)
        was_partial = row.undo and row.undo.conflict_count > result.conflict_count
        if is_own and caller.may_see(goal) and is_reached and (row.status != status or was_partial):
            tx.update(row, undo=result, undone_by=by)
            _move(tx, goal, row, status, by, "undone" if status == "undone" else "redone")
    if asked and asked.status == "requested":
        status = "blocked" if result.conflict_count and not result.error else "failed"
        tx.update(asked, undo=replace(result, undo_id=asked.undo.undo_id if asked.undo else None))
        _move(tx, tx.get_or_raise(Goal, asked.goal_id), asked, status, by)
    return {}


def _asked_for(tx: Transaction, caller: Caller, body: Report) -> FileChanges | None:
    row = tx.get(FileChanges, body.action_id) if body.action_id else None
    if row and row.request and row.queue == queue_of(caller.id, body.machine_id):
        return row if row.request.id == body.request_id else None
    return None


def _get(tx: Transaction, caller: Caller, body: OfAction) -> tuple[Goal, FileChanges]:
    goal, action = actions.get_authorized(tx, caller, body.action_id)
    if (row := tx.get(FileChanges, action.id, within=goal)) is None:
        raise Conflict("This step changed no files that could be put back.", why="nothing_to_undo")
    return goal, row


def _move(
    tx: Transaction, goal: Goal, row: FileChanges, to: UndoStatus, by: str | None, kind: str = ""
) -> None:
    tx.update(row, status=to)
    is_result = kind in ("undone", "redone")
    paths = covered_paths(row.files, row.undo) if is_result else [file.path for file in row.files]
    paths = paths[:_NAMED_IN_A_SENTENCE] + ["…"] * (len(paths) > _NAMED_IN_A_SENTENCE)
    event = UndoChanged(action_id=row.id, kind=kind or to, by=by, paths=", ".join(paths))
    tx.append_event(goal, row.queue if to == "requested" else row.id, event)
