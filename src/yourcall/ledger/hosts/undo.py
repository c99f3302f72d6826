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
    FilesStatus,
    GitChanges,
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
    git: GitChanges = GitChanges()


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
    """`statuses` says, by action, how much of its changes is now taken back."""

    result: UndoResult
    action_id: Id | None = None  # with `request_id`, if it was asked for here
    request_id: Id | None = None
    statuses: Annotated[dict[Id, FilesStatus], Meta(max_length=5000)] = {}


class NextUndo(TypedDict):
    request: UndoRequest | None


@command("record_file_changes", "POST /actions/{action_id}/file-changes", "agent")
def record_file_changes(tx: Transaction, caller: Caller, body: Changes) -> Json:
    """Record which files an action changed, and that its machine can put them back."""
    goal, action = actions.get_authorized(tx, caller, body.action_id)
    if tx.get(FileChanges, action.id, within=goal):
        return {}
    counts = body.counts
    has_discarded = counts.discarded + body.git.staged_count > 0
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
        git=body.git,
        has_discarded=has_discarded,
        is_untold=has_discarded,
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
    paths = [file.path for row in rows for file in row.files if file.discarded_lines is not None]
    staged = [file.path for row in rows for file in row.git.staged]
    count = sum(row.counts.discarded + row.git.staged_count for row in rows)
    return {
        "count": count - len({*paths} & {*staged}),
        "lines": sum(row.counts.discarded_lines for row in rows),
        "paths": _in_a_sentence([*dict.fromkeys(paths + staged)]),
    }


def _in_a_sentence(paths: list[str]) -> str:
    return ", ".join(paths[:_NAMED_IN_A_SENTENCE] + ["…"] * (len(paths) > _NAMED_IN_A_SENTENCE))


def closing_news(tx: Transaction, goal: Goal) -> Json:
    """For a closing notice: the work that was discarded since the last one, and is still gone."""
    untold = [row for row in file_changes.discarding(tx, goal, _MAX_UNTOLD) if row.is_untold]
    for row in untold:
        tx.update(row, is_untold=False)
    gone = [row for row in untold if not is_recovered(file_changes_view(row, tx.now))]
    return {"discarded": _discarded(gone)} if gone else {}


@command("request_undo", "POST /actions/{action_id}/undo", "person")
def request_undo(tx: Transaction, caller: Caller, body: Undo) -> FileChangesView:
    """Have the agent's machine put back the files that an action changed."""
    goal, row = _get(tx, caller, body)
    last = row.undo or UndoResult()
    can_redo = last.undo_id is not None and row.status != "available"
    is_done = not can_redo if body.redo else row.status == "undone" and not body.since
    if row.status == "requested" or is_done:
        return file_changes_view(row, tx.now)
    if row.expires_at <= tx.now:
        raise Conflict("This step's undo point has expired.", why="undo_expired")
    request = UndoRequest(
        id=new_id(),
        action_id=row.id,
        step_id=last.undo_id if body.redo and last.undo_id else row.id,
        by=caller.name,
        was=_files_status(row),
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
        _move(tx, goal, row, _files_status(row), caller.name, "withdrawn")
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
    result = _with_known_steps(tx, body.result)
    asked = _asked_for(tx, caller, body)
    by = asked.request.by if asked and asked.request else caller.name if caller.is_person else None
    tx.load_all(FileChanges, [*body.statuses])
    for action_id, status in body.statuses.items():
        if (row := tx.get(FileChanges, action_id)) is None:
            continue
        goal = tx.get_or_raise(Goal, row.goal_id)
        is_own = row.queue == queue_of(goal.agent_id, body.machine_id)
        is_news = row.status != status or (status == "partial" and row.undo != result)
        is_untouched = status == _files_status(row) == "available"
        if is_own and caller.may_see(goal) and is_news and not is_untouched:
            tx.update(row, undo=result, undone_by=by)
            _move(tx, goal, row, status, by, "redone" if status == "available" else "undone")
    if asked and asked.status == "requested":
        _record_no_progress(tx, asked, result, by)
    return {}


def _with_known_steps(tx: Transaction, result: UndoResult) -> UndoResult:
    """An undo has no page to link to. Nor has a step that ran while the server was away."""
    conflicts = [
        file if file.step_id and tx.get(FileChanges, file.step_id) else replace(file, step_id=None)
        for file in result.conflicts
    ]
    return replace(result, conflicts=conflicts)


def _record_no_progress(
    tx: Transaction, row: FileChanges, result: UndoResult, by: str | None
) -> None:
    """What an earlier undo has put back is still back, and can still be redone."""
    last = row.undo or UndoResult()
    result = replace(result, undo_id=last.undo_id)
    goal = tx.get_or_raise(Goal, row.goal_id)
    if result.conflict_count and not result.error:
        tx.update(row, undo=replace(result, skipped=last.skipped, skipped_count=last.skipped_count))
        _move(tx, goal, row, "blocked", by)
    else:
        tx.update(row, undo=result)
        _move(
            tx, goal, row, "partial" if _files_status(row) == "partial" else "failed", by, "failed"
        )


def _asked_for(tx: Transaction, caller: Caller, body: Report) -> FileChanges | None:
    row = tx.get(FileChanges, body.action_id) if body.action_id else None
    if row and row.request and row.queue == queue_of(caller.id, body.machine_id):
        return row if row.request.id == body.request_id else None
    return None


def _files_status(row: FileChanges) -> FilesStatus:
    match row.status:
        case "available" | "partial" | "undone":
            return row.status
    return row.request.was if row.request else "available"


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
    event = UndoChanged(action_id=row.id, kind=kind or to, by=by, paths=_in_a_sentence(paths))
    tx.append_event(goal, row.queue if to == "requested" else row.id, event)
