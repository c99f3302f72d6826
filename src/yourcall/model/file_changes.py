"""What a step did to files on its agent's machine, and how an undo of it stands.

The contents never leave that machine. The ledger has only names and counts.
"""

from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from yourcall.model.clock import iso
from yourcall.model.rows import Row
from yourcall.model.values import Body, Count, Id, Title, derived_id

MAX_LISTED = 50
# available: nobody has asked. requested: its machine has yet to act. blocked: files have changed
# since, so nothing was done. failed: nothing could be put back. partial: only some of it is back.
UndoStatus = Literal["available", "requested", "blocked", "failed", "partial", "undone"]
FilesStatus = Literal["available", "partial", "undone"]  # how much is back, whatever is asked for
OnConflict = Literal["stop", "overwrite", "keep"]


class ChangedFile(Body, frozen=True, omit_defaults=False):
    path: Title  # from the project's folder, if it lies there. A folder's ends with a slash
    kind: Literal["removed", "changed", "created"]
    discarded_lines: Count | None = None  # set if unsaved work was thrown away. 0 if it is not text
    is_lost: bool = False  # the undo point could not hold it


class Counts(Body, frozen=True, omit_defaults=False):
    """Of files, except for `discarded_lines`."""

    removed: Count = 0
    changed: Count = 0
    created: Count = 0
    discarded: Count = 0
    discarded_lines: Count = 0
    lost: Count = 0


class StagedFile(Body, frozen=True, omit_defaults=False):
    """A version that only git's index held. Git keeps `blob` until it next prunes."""

    path: Title
    blob: Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}$(?!\n)")]


class GitChanges(Body, frozen=True, omit_defaults=False):
    """What a step did in the project's `.git`, which no undo takes back."""

    head_move: Annotated[list[Title], Meta(min_length=2, max_length=2)] | None = None  # from, to
    staged: Annotated[list[StagedFile], Meta(max_length=MAX_LISTED)] = []  # that it discarded
    staged_count: Count = 0


class ConflictingFile(Body, frozen=True, omit_defaults=False):
    """One that is put back only if a person insists."""

    path: Title
    why: Literal["changed", "moved", "only_copy"] = "changed"
    step_id: Id | None = None  # the later step that changed it


class SkippedFile(Body, frozen=True, omit_defaults=False):
    """One that the undo could not, or would not, put back."""

    path: Title
    why: Literal[
        "failed",
        "lost",
        "moved_in",
        "only_copy",
        "replaced",
        "repository",
        "unregistered",
        "unsaved",
        "worktree",
    ]
    error: Annotated[str, Meta(max_length=2000)] = ""


class UndoResult(Body, frozen=True, omit_defaults=False):
    """What a machine says of an undo. It can be taken back by undoing `undo_id`."""

    undo_id: Id | None = None
    restored: Count = 0
    conflicts: Annotated[list[ConflictingFile], Meta(max_length=MAX_LISTED)] = []
    conflict_count: Count = 0
    conflict_digest: Id | None = None  # so that insisting covers only what the person was shown
    skipped: Annotated[list[SkippedFile], Meta(max_length=MAX_LISTED)] = []
    skipped_count: Count = 0
    error: Title | None = None


class UndoRequest(Body, frozen=True, omit_defaults=False):
    id: Id
    action_id: Id
    step_id: Id  # as its machine knows it
    by: str
    was: FilesStatus = "available"  # to go back to, if this is withdrawn
    since: bool = False
    on_conflict: OnConflict = "stop"
    conflict_digest: Id | None = None


class FileChanges(Row, frozen=True, kw_only=True):
    """Its id is its action's."""

    table = "file_changes"
    goal_id: str
    number: int
    queue: str  # see `queue_of`
    machine: str
    project: str
    expires_at: int
    counts: Counts
    files: list[ChangedFile]  # the first `MAX_LISTED`, gravest first
    git: GitChanges
    has_discarded: bool
    is_untold: bool  # no closing notice has yet mentioned what it discarded
    status: UndoStatus = "available"
    request: UndoRequest | None = None  # the latest
    undo: UndoResult | None = None  # the latest
    undone_by: str | None = None  # who undid it, if that is known


def covered_paths(files: list[ChangedFile], undo: UndoResult | None) -> list[str]:
    """Those that an undo reaches. The others were kept as they are, or could not be saved."""
    undo = undo or UndoResult()
    left = [*(file.path for file in undo.conflicts), *(file.path for file in undo.skipped)]
    folders = tuple(f"{path}/" for path in left)
    return [it.path for it in files if not (it.is_lost or f"{it.path}/".startswith(folders))]


def is_recovered(changes: "FileChangesView") -> bool:
    """Whether the work that a step discarded is back."""
    files, undo = changes["files"], changes["undo"] or UndoResult()
    if changes["status"] != "partial":
        return changes["status"] == "undone"
    has_unnamed = max(undo.conflict_count, undo.skipped_count) > MAX_LISTED
    discarded = {file.path for file in files if file.discarded_lines is not None}
    return not (has_unnamed or changes["git"].staged) and discarded <= {*covered_paths(files, undo)}


def queue_of(agent_id: str | None, machine_id: str) -> str:
    """The undos that one agent's processes on one machine may carry out."""
    return derived_id("undo", agent_id, machine_id)


class FileChangesView(TypedDict):
    action_id: str
    goal_id: str
    number: int
    machine: str
    project: str
    expires_at: str
    is_expired: bool
    counts: Counts
    files: list[ChangedFile]
    git: GitChanges
    status: UndoStatus
    request: UndoRequest | None
    undo: UndoResult | None
    by: str | None


def file_changes_view(row: FileChanges, now: int) -> FileChangesView:
    return {
        "action_id": row.id,
        "goal_id": row.goal_id,
        "number": row.number,
        "machine": row.machine,
        "project": row.project,
        "expires_at": iso(row.expires_at),
        "is_expired": row.expires_at <= now,
        "counts": row.counts,
        "files": row.files,
        "git": row.git,
        "status": row.status,
        "request": row.request,
        "undo": row.undo,
        "by": row.undone_by,
    }
