"""What the server is told of a step: names and counts, and never a file's contents."""

import os

from yourcall.undo import discards, git_state, journal, limits, scope
from yourcall.undo.entries import Change, is_same
from yourcall.undo.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_LISTED = 50
_MAX_PATH_LENGTH = 500


def of_step(store: Store, step: journal.Step, changes: list[Change]) -> "dict[str, Any]":
    """The body of `record_file_changes`, with the gravest changes listed first."""
    discarded = discards.unsaved_lines(store, step, changes)
    listed = for_people(changes)
    lost = _lost(listed)
    listed.sort(key=lambda c: (c.path not in discarded, c.path not in lost, c.kind == "created"))
    staged = journal.staged_by(store, step)
    kinds = [change.kind for change in listed]
    return {
        "action_id": step.id,
        "machine_id": limits.machine_id(),
        "machine": os.uname().nodename[:100] or "?",
        "project": _text(store.root, b"/nowhere"),
        "keep_seconds": limits.max_age_seconds(),
        "counts": {
            **{kind: kinds.count(kind) for kind in ("removed", "changed", "created")},
            "discarded": len(discarded),
            "discarded_lines": sum(discarded.values()),
            "lost": len(lost),
        },
        "files": [
            {
                "path": _text(change.path, store.root) + "/" * change.is_of_folder,
                "kind": change.kind,
                "discarded_lines": discarded.get(change.path),
                "is_lost": change.path in lost,
            }
            for change in listed[:MAX_LISTED]
        ],
        "git": {
            "head_move": git_state.head_move(store, [step]),
            "staged": [
                {"path": _text(path, store.root), "blob": blob}
                for path, blob in [*staged.items()][:MAX_LISTED]
            ],
            "staged_count": len(staged),
        },
    }


def for_people(changes: list[Change]) -> list[Change]:
    """A folder that came or went with its contents is not listed beside them. Nor is a `.git`'s."""
    paths = {change.path for change in changes}
    parents = {os.path.dirname(path) for path in paths}

    def is_listed(change: Change) -> bool:
        if (git := scope.git_folder_of(change.path)) in paths:
            return change.path == git
        return not (change.is_of_folder and change.kind != "changed" and change.path in parents)

    return [*filter(is_listed, changes)]


def _lost(changes: list[Change]) -> set[bytes]:
    """Where the undo point could not hold what was there, unless that was only moved."""
    present = {change.after.inode: change.after for change in changes if change.after}
    return {
        change.path
        for change in changes
        if (before := change.before) and before.problem
        if change.after or not is_same(before, present.get(before.inode))
    }


def _text(path: bytes, project: bytes) -> str:
    text = scope.shown(path, project)
    return text if len(text) <= _MAX_PATH_LENGTH else "…" + text[1 - _MAX_PATH_LENGTH :]
