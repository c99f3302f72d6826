"""What a step did to files, and how an undo of it stands, in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from yourcall.model.file_changes import (
    ChangedFile,
    ConflictingFile,
    Counts,
    FileChangesView,
    SkippedFile,
    StagedFile,
    UndoResult,
    covered_paths,
    is_recovered,
)
from yourcall.model.step_ids import short_step_id
from yourcall.model.templates import escape_invisible, shorten
from yourcall.model.values import Json
from yourcall.story.catalogue import Words


class FileLine(NamedTuple):
    path: str
    kind: str
    note: str


class NotedPath(NamedTuple):
    path: str
    note: str = ""
    step_id: str | None = None  # that the note speaks of


@dataclass
class UndoPanel:
    action_id: str
    status: str  # the undo's, or `expired`
    summary: str
    discarded: str
    standing: str
    command: str  # that does the same on the agent's machine
    is_since: bool  # the latest request covered later steps too
    is_redo: bool  # it was to take the undo back
    can_redo: bool
    can_continue: bool  # what an undo left may yet be put back
    is_recovered: bool  # what it discarded is back
    has_rest: bool  # that could be put back beside the files that have changed since
    files: list[FileLine] = field(default_factory=list)
    more_files: str = ""
    conflicts: list[NotedPath] = field(default_factory=list)
    skipped: list[NotedPath] = field(default_factory=list)
    head_moved: str = ""
    staged_discarded: str = ""
    staged: list[StagedFile] = field(default_factory=list)


def panel(words: Words, changes: FileChangesView) -> UndoPanel:
    counts, request = changes["counts"], changes["request"]
    undo = changes["undo"] or UndoResult()
    status, git = changes["status"], changes["git"]
    is_redo = request is not None and request.step_id != changes["action_id"]
    is_asked = status in ("requested", "blocked", "failed")
    step_id = request.step_id if request and is_asked else changes["action_id"]
    is_since = bool(request and request.since and is_asked)
    unlisted = counts.removed + counts.changed + counts.created - len(changes["files"])
    retriable = [file for file in undo.skipped if file.why not in ("lost", "unregistered")]
    may_have_rest = is_since or unlisted > 0 or covered_paths(changes["files"], undo)
    return UndoPanel(
        action_id=changes["action_id"],
        status="expired" if changes["is_expired"] and status != "undone" else status,
        summary=summary(words, counts),
        discarded=discarded(words, counts.discarded, counts.discarded_lines),
        standing=standing(words, changes),
        command=f"yourcall undo {'--since ' * is_since}{_plain(short_step_id(step_id))}",
        is_since=is_since,
        is_redo=is_redo and is_asked,
        can_redo=undo.undo_id is not None and not changes["is_expired"],
        can_continue=bool(undo.conflicts or retriable or undo.error),
        is_recovered=is_recovered(changes),
        has_rest=bool(may_have_rest and not (request and request.on_conflict == "keep")),
        files=[file_line(words, file) for file in changes["files"]],
        more_files=words("notice.and_more", count=unlisted) if unlisted > 0 else "",
        conflicts=_first([_conflict(words, it) for it in undo.conflicts], undo.conflict_count),
        skipped=_first([_skipped(words, it) for it in undo.skipped], undo.skipped_count),
        head_moved=head_moved(words, git.head_move) if git.head_move else "",
        staged_discarded=words("files.staged_discarded", count=git.staged_count) * bool(git.staged),
        staged=[StagedFile(_plain(file.path), file.blob) for file in git.staged],
    )


def _first(paths: list[NotedPath], count: int) -> list[NotedPath]:
    return paths + [NotedPath("…")] * (count > len(paths))


def _conflict(words: Words, file: ConflictingFile) -> NotedPath:
    if file.step_id is None:
        return NotedPath(_plain(file.path), words(f"undo_conflict.{file.why}"))
    note = words("files.changed_by", id=_plain(short_step_id(file.step_id)))
    return NotedPath(_plain(file.path), note, file.step_id)


def _skipped(words: Words, file: SkippedFile) -> NotedPath:
    return NotedPath(_plain(file.path), words(f"undo_skipped.{file.why}", error=_plain(file.error)))


def head_moved(words: Words, move: Sequence[str]) -> str:
    before, after = map(_plain, move)
    return words("files.head_moved", before=before, after=after)


def summary(words: Words, counts: Counts) -> str:
    kinds = {"removed": counts.removed, "changed": counts.changed, "created": counts.created}
    return words.listed(words(f"files.count_{kind}", count=n) for kind, n in kinds.items() if n)


def discarded(words: Words, count: int, lines: int) -> str:
    if not count:
        return ""
    what = words("files.in_files", count=count)
    if lines:
        what = words("files.with_lines", what=what, lines=words("files.lines", count=lines))
    return words("files.discarded", what=what)


def file_line(words: Words, file: ChangedFile) -> FileLine:
    notes = []
    if file.discarded_lines is not None:
        lines = file.discarded_lines
        notes.append(words("files.unsaved_lines", count=lines) if lines else words("files.unsaved"))
    if file.is_lost:
        notes.append(words("files.is_lost"))
    return FileLine(_plain(file.path), words(f"files.{file.kind}"), words.listed(notes))


def standing(words: Words, changes: FileChangesView) -> str:
    """Whether it can be undone, or what has come of the undo."""
    status, request = changes["status"], changes["request"]
    undo = changes["undo"] or UndoResult()
    machine = _plain(changes["machine"])
    lost = words("files.lost", count=count) if (count := changes["counts"].lost) else ""
    if status == "undone":
        by = _plain(changes["by"] or "")
        return words("files.undone_by", by=by) if by else words("files.undone", machine=machine)
    expired = words("files.expired") if changes["is_expired"] else ""
    failed = words("files.failed", machine=machine, error=_plain(undo.error)) if undo.error else ""
    if status == "partial":
        kept = words("files.kept", count=undo.conflict_count) if undo.conflict_count else ""
        told = words("files.partial", machine=machine)
        return words.sentences([told, kept, lost, expired or failed])
    if expired:
        return expired
    if status == "requested":
        return words("files.requested", by=_plain(request.by if request else ""), machine=machine)
    if status == "blocked":
        return words("files.blocked", count=undo.conflict_count)
    if status == "failed":
        return failed or words("files.nothing_back", machine=machine)
    if not changes["files"]:
        return words("error.nothing_to_undo")
    return words.sentences([words("files.available", day=words.day(changes["expires_at"])), lost])


def in_a_notice(words: Words, news: Json) -> str:
    told = discarded(words, news["count"], news["lines"])
    return words("files.notice", told=told, paths=_plain(shorten(news["paths"], 200)))


def _plain(text: str) -> str:
    return escape_invisible(text, lines=False)
