"""What a door does around a call that may change files.

    evidence, point = steps.look(judged_by, arguments)  # to propose it, and again after any wait
    point.begin(session, key, action_id, title)         # once it is allowed, if there is a point
    report = steps.finish(session, key)                 # once it has run

A failure of the store never stops a call: it only leaves the call uncovered, so that policy asks.
"""

import os
import time

from yourcall.undo import limits, markers, scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any, TypeVar

    from yourcall.undo.journal import Step
    from yourcall.undo.store import Store

    Json = dict[str, Any]
    T = TypeVar("T")

_MAX_INCIDENTAL_REPOSITORY_SIZE = 64 * 2**20
_PATH_WORDS = ("path", "file", "source", "destination", "dir", "folder")
_HOOK_SECONDS = 2  # that may pass between a call's end and our hearing of it


class Point:
    """An undo point. `unsaved` is as `evidence` takes it, and None if nothing could be saved."""

    def __init__(self, project: bytes, paths: list[bytes], kind: str, is_destructive: bool) -> None:
        self.project = project
        self.unsaved: dict[str, str] | None = None
        self._paths = paths
        self._kind = kind
        self._is_destructive = is_destructive
        self._missed: list[bytes] = []
        self._held: list[bytes] = []

    def _save(self, store: "Store", deadline: float) -> dict[str, str]:
        from yourcall.undo.scanning import Scan

        scan = Scan(store, deadline).run(self._paths, project=self._kind == "command")
        if "no_space" in scan.unsaved.values() and _make_room(store):
            scan = Scan(store, deadline).run(self._paths, project=self._kind == "command")
        self._missed = scan.missed
        saved = [*self._paths, self.project] if self._kind == "command" else self._paths
        self._held = [*filter(store.has_path, saved)]
        below_a_gap = {
            path: "" for path in saved if any(map(scan.unsaved.get, scope.lineage(path)))
        }
        return {os.fsdecode(path): why for path, why in (below_a_gap | scan.unsaved).items()}

    def _was_pruned(self, store: "Store") -> bool:
        """Until its step is open, another process may drop what a point has saved."""
        return not all(map(store.has_path, self._held))

    def begin(
        self, session: str, key: str, action_id: str | None, title: str, signature: bytes = b""
    ) -> bool:
        """Open the step, which `finish` finds by `key`. False if undo will not cover it."""
        if self.unsaved is None:
            return False
        from yourcall.undo import git_state, journal

        def begin(store: "Store") -> bool:
            if self._was_pruned(store):
                self._save(store, time.monotonic() + limits.PATIENT_SECONDS)
            step = journal.begin(
                store, self._kind, self._paths, self._missed, action_id, session, title
            )
            if step.kind == journal.COMMAND:
                git_state.save(store, step)
            markers.write(session, key, signature, step.number, self.project)
            return True

        if earlier := markers.take(session, key):  # a host's own prompt has held the call up
            _close(earlier, is_reported=False)
        seconds = limits.PATIENT_SECONDS if self._is_destructive else limits.QUICK_SECONDS / 2
        return bool(_in_store(self.project, seconds, self._is_destructive, begin))


def look(
    judged_by: dict[str, str],
    arguments: "Json",
    plan: "Callable[[Json], Json] | None" = None,
    started_in: str | None = None,
    *,
    always_asks: bool = False,
) -> "tuple[Json | None, Point | None]":
    """The evidence to send with a call, and its undo point if it may change files.

    `plan` and `always_asks` are for `gather`, and `started_in` for `scope.project_of`.
    """
    if not judged_by:
        paths = paths_in(arguments)
        return None, save(os.curdir, paths, ["path"], started_in=started_in) if paths else None
    from yourcall.evidence import gather

    found = gather(judged_by, arguments, plan, always_asks=always_asks)
    if not found.writes:
        return found.evidence(), None
    point = save(
        found.directory,
        found.paths,
        judged_by.values(),
        is_destructive=found.destructive,
        started_in=started_in,
    )
    return found.evidence(point.unsaved), point


def paths_in(arguments: "Json") -> list[str]:
    """The absolute paths that a tool's arguments seem to name, when nothing says what they are."""
    named = [it for name, it in arguments.items() if any(w in name.lower() for w in _PATH_WORDS)]
    values = [each for it in named for each in (it if isinstance(it, list) else [it])]
    texts = [each for each in values if isinstance(each, str) and each.isprintable()]
    return [os.path.expanduser(text) for text in texts if text.startswith(("/", "~/"))]


def title_of(name: str, judged_by: dict[str, str], arguments: "Json") -> str:
    """For `yourcall undo`: the command, or the tool and its file."""
    subject = next((each for each in judged_by if judged_by[each] in ("shell", "path")), "")
    text = str(arguments.get(subject, ""))
    return text if judged_by.get(subject) == "shell" else f"{name} {text}".strip()


def save(
    folder: str,
    paths: list[str],
    meanings: "Collection[str]",
    *,
    is_destructive: bool = False,
    started_in: str | None = None,
) -> Point:
    """Save the paths that a call names. For a command, which can reach further, save the project.

    `meanings` are the values of the action's `judged_by`.
    """
    is_command = "path" not in meanings or not {"shell", "patch", "unknown"}.isdisjoint(meanings)
    kind = "command" if is_command else "edit" if "replaces" in meanings else "write"
    project = scope.project_of(folder, started_in)
    named = scope.resolved(paths)
    if is_destructive and _may_remove_repository(project, named):
        named.append(os.path.join(project, scope.GIT))
    point = Point(project, named, kind, is_destructive)
    if limits.max_store_size() and os.name == "posix":
        seconds = limits.PATIENT_SECONDS if is_destructive else limits.QUICK_SECONDS
        deadline = time.monotonic() + seconds
        point.unsaved = _in_store(
            project, seconds, is_destructive, lambda s: point._save(s, deadline)
        )
    return point


def _may_remove_repository(project: bytes, paths: list[bytes]) -> bool:
    """As `rm -rf .` would. Since `git checkout .` names the same path, a large one is left out."""
    if not any(scope.is_within(project, path) for path in paths):
        return False
    try:
        with os.scandir(os.path.join(project, b".git/objects/pack")) as packs:
            return sum(pack.stat().st_size for pack in packs) <= _MAX_INCIDENTAL_REPOSITORY_SIZE
    except OSError:
        return False


def finish(
    session: str, key: str, action_id: str | None = None, seconds: float | None = None
) -> "Json | None":
    """Close the step, if one is open. Returns a report for the server if it changed files.

    `seconds` is how long the call itself ran, if its host says.
    """
    if (marker := markers.take(session, key)) is None:
        return None
    ran_from = time.time() - seconds - _HOOK_SECONDS if seconds is not None else None
    return _close(marker, is_reported=True, action_id=action_id, ran_from=ran_from)


def settle(
    session: str, ended_at: "Callable[[str], float | None]", *, only_background: bool = False
) -> "list[Json]":
    """Close the session's steps whose end nobody reported. `ended_at` may know it, by their key."""
    keys = [m.key for m in markers.of_session(session) if m.is_in_background or not only_background]
    taken = (markers.take(session, key) for key in keys)
    reports = [
        _close(it, is_reported=False, ran_until=None if it.is_in_background else ended_at(it.key))
        for it in taken
        if it
    ]
    return [report for report in reports if report]


def _close(
    marker: markers.Marker,
    *,
    is_reported: bool,
    action_id: str | None = None,
    ran_from: float | None = None,
    ran_until: float | None = None,
) -> "Json | None":
    from yourcall.undo import git_state, journal

    def close(store: "Store") -> "Json | None":
        found = journal.select(store, "number = ? AND ended_at IS NULL", marker.number)
        if not found:
            return None
        [step] = found
        scan_for(store, step)
        git_state.drop_index_copy(store, step)
        step.id = action_id or step.id
        if marker.is_held and not is_reported:  # it was refused, so the changes are a person's
            step.kind, step.id = journal.BETWEEN, os.urandom(10).hex()
        elif marker.is_held and ran_from:
            journal.forget_edits(store, step, step.began_at, ran_from)
        elif ran_until:
            journal.forget_edits(store, step, ran_until + _HOOK_SECONDS, time.time())
        changes = journal.end(store, step, is_reported=is_reported)
        store.commit()
        if not (changes or journal.staged_by(store, step)) or step.kind == journal.BETWEEN:
            return None
        from yourcall.undo import pruning, reports

        report = reports.of_step(store, step, changes)
        pruning.prune_if_due(store)
        return report

    return _in_store(marker.project, limits.PATIENT_SECONDS, False, close)


def scan_for(store: "Store", step: "Step") -> None:
    """Record what an open step has changed so far."""
    from yourcall.undo import git_state
    from yourcall.undo.scanning import Scan

    scan = Scan(store, time.monotonic() + limits.PATIENT_SECONDS, after=step)
    replaced = {path for path in step.paths if _is_new_repository(path, step)}
    for git in replaced:
        scan.take_as_removed(git)
    scan.run(sorted(step.paths - replaced), project=step.kind == "command")
    git_state.compare(store, step)


def _is_new_repository(path: bytes, step: "Step") -> bool:
    """As after `rm -rf .git && git init`. Many of its files are just like the old one's."""
    if scope.git_folder_of(path) != path:
        return False
    from yourcall.undo.birth_times import birth_time

    return (birth_time(path) or 0) > step.began_at * 1e9


def _make_room(store: "Store") -> bool:
    from yourcall.undo import pruning

    return pruning.prune_if_due(store, is_full=True)


def _in_store(
    project: bytes, wait: float, durable: bool, work: "Callable[[Store], T]"
) -> "T | None":
    """None if the store is busy, full or broken."""
    from yourcall.undo import store

    try:
        with store.open_project(project, wait, durable=durable) as opened:
            return work(opened)
    except (OSError, store.Error) as error:
        if store.is_corrupt(error):
            store.remove(store.file_of(project))
        return None
