"""Plans an undo, and writes the files back."""

import math
import os
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from yourcall.undo import journal, scope
from yourcall.undo.birth_times import birth_time
from yourcall.undo.entries import Change, Entry, is_same, unpack
from yourcall.undo.journal import Step
from yourcall.undo.scanning import DRAFT, Scan
from yourcall.undo.store import Damaged, Store

# What to do about a file that has changed since the step.
OnConflict = Literal["stop", "overwrite", "keep"]
_Names = dict[tuple[int, int, bytes], bytes | None]
_CLOCK_TICK_NANOSECONDS = 20_000_000  # by which a file's time may lag


@dataclass
class Plan:
    """Each of `changes` goes from what is there now to what is to be put back."""

    steps: list[Step]
    changes: list[Change] = field(default_factory=list)
    # Those paths among them that have changed since, or whose present content cannot be saved.
    conflicts: list[bytes] = field(default_factory=list)
    lost: list[bytes] = field(default_factory=list)  # the undo point could not hold them
    replaced: list[bytes] = field(default_factory=list)  # each `.git` that is now another one
    in_place: list[Change] = field(default_factory=list)  # already as they were
    # Files that could not be saved, but were only moved: where each is now, by where it was.
    moves: dict[bytes, bytes] = field(default_factory=dict)


def plan(store: Store, steps: list[Step]) -> Plan:
    """Scans the paths concerned, which saves the undo point of the undo itself."""
    wanted: dict[bytes, Change] = {}
    touched_between = set()
    for step in steps:
        for change in journal.changes_of(store, step):
            earlier = wanted.setdefault(change.path, change)
            if earlier is not change:
                is_overlap = is_same(earlier.before, change.before)  # of parallel steps
                if not (is_overlap or is_same(earlier.after, change.before)):
                    touched_between.add(change.path)
                earlier.after = change.after
    _add_blocked_folders(wanted)
    scan = _scan(store, {*wanted})
    result = Plan(steps, moves=_moves(wanted, scan))
    moved = {*result.moves, *result.moves.values()}
    strangers = _moved_in(steps, wanted)
    for path, change in sorted(wanted.items()):
        git = scope.git_folder_of(path)
        if git in wanted and _is_repository(git):
            if path == git and not all(step.undone_by for step in steps):
                result.replaced.append(path)
            continue
        present = scan.entry_at(path)
        if is_same(present, change.before):
            result.in_place.append(change)
            continue
        if change.before and change.before.problem and path not in result.moves:
            result.lost.append(path)
            continue
        if path in strangers:
            result.lost.append(path)
            continue
        if change.before is None and _holds_others(path, present, wanted):
            continue
        result.changes.append(Change(path, present, change.before))
        if path not in moved and (path in touched_between or _is_conflict(change, present, wanted)):
            result.conflicts.append(path)
    return result


def _moves(wanted: dict[bytes, Change], scan: Scan) -> dict[bytes, bytes]:
    """A file keeps its inode when it is moved."""
    gone = {
        change.before.inode: change
        for change in wanted.values()
        if change.before and change.before.problem and not os.path.lexists(change.path)
    }
    found = {}
    for path, change in wanted.items() if gone else ():
        present = scan.entry_at(path)
        origin = present and gone.get(present.inode)
        if origin and is_same(origin.before, present) and not is_same(change.before, present):
            found[origin.path] = path
    return found


def _moved_in(steps: list[Step], wanted: dict[bytes, Change]) -> set[bytes]:
    """Files that were moved here from a place that was not saved. Removing one would lose it.

    An unpacked or copied file may have an old time too, but it was born in the step. So is one that
    is moved from another file system, of which only the command's text tells.
    """
    if all(step.kind == journal.UNDO for step in steps):
        return set()
    says_move = any("mv" in step.title.split() for step in steps)
    began = int(min(step.began_at for step in steps) * 1e9) - _CLOCK_TICK_NANOSECONDS
    befores = [change.before for change in wanted.values() if change.before]
    known = {*(entry.inode for entry in befores), *(it.content for it in befores if it.content)}
    return {
        path
        for path, change in wanted.items()
        if change.before is None and (entry := change.after) and entry.is_file
        if entry.mtime < began and known.isdisjoint([entry.inode, entry.content])
        if says_move or (entry.links == 1 and (birth_time(path) or began) < began)
    }


def _add_blocked_folders(wanted: dict[bytes, Change]) -> None:
    """A file or a link may stand where a folder has to be. Nothing is written through a link."""
    restored = {os.path.dirname(path) for path, change in wanted.items() if change.before}
    for folder in {each for path in restored for each in scope.lineage(path)} - wanted.keys():
        if os.path.islink(folder) or os.path.isfile(folder):
            plain = Entry([stat.S_IFDIR | 0o755, 0, 0, 0, 1, os.getuid(), os.getgid()], b"", "")
            wanted[folder] = Change(folder, plain, plain)


def _scan(store: Store, paths: set[bytes]) -> Scan:
    """A folder is scanned with all that it holds, except for what a scan leaves out."""
    scan = Scan(store, math.inf)
    scan.run([path for path in paths if not _is_below(path, paths)], project=False)
    left_out = {*scan.missed}
    return scan.run([p for p in sorted(paths) if _is_below(p, left_out)], project=False)


def _is_below(path: bytes, folders: set[bytes]) -> bool:
    return any(folder in folders for folder in scope.lineage(path)[1:])


def _is_repository(git: bytes | None) -> bool:
    """One that is being put back gets its `HEAD` last."""
    return git is not None and os.path.lexists(git + b"/HEAD")


def _holds_others(path: bytes, present: Entry | None, wanted: dict[bytes, Change]) -> bool:
    """Whether it is a folder with something in it that the undo does not remove."""
    if not (present and present.is_folder):
        return False
    for folder, folders, files in os.walk(path):
        if any(folder + b"/" + name not in wanted for name in (*folders, *files) if name != DRAFT):
            return True
    return False


def _is_conflict(change: Change, present: Entry | None, wanted: dict[bytes, Change]) -> bool:
    before, after = change.before, change.after
    if present is None:  # an undo that is killed can leave a gap where the type was to change
        return bool(
            before and after and before.is_folder == after.is_folder and not after.is_folder
        )
    if present.is_folder:
        is_replaced = before is not None and not before.is_folder
        was_a_folder = after is not None and after.is_folder
        return is_replaced and (not was_a_folder or _holds_others(change.path, present, wanted))
    return bool(present.problem) or not is_same(present, after)


@dataclass
class Outcome:
    step: Step | None  # the undo's own, by which it can be undone
    done: list[Change] = field(default_factory=list)
    failed: dict[bytes, str] = field(default_factory=dict)


def apply(store: Store, planned: Plan, on_conflict: OnConflict) -> Outcome:
    """Each file is replaced at one stroke. After a kill, the same undo does the rest."""
    changes = planned.changes
    if on_conflict != "overwrite":
        kept = set(planned.conflicts)
        changes = [c for c in changes if kept.isdisjoint(scope.lineage(c.path))]
    if not changes:
        return Outcome(None)
    paths = [change.path for change in changes]
    for undone in planned.steps:
        if undone.ended_at is None:  # or it would take the undo for its own work
            journal.end(store, undone)
    first = planned.steps[0]
    step = journal.begin(store, journal.UNDO, paths, [], None, first.session, first.title)
    store.commit()
    writer = _Writer(store, _hard_links(store, changes, planned.in_place))
    writer.write(changes, planned.moves)
    _scan(store, {*paths})
    journal.end(store, step)
    if not (writer.failed or planned.replaced):
        marks = [(step.id, undone.number) for undone in planned.steps]
        store.db.executemany("UPDATE steps SET undone_by = ? WHERE number = ?", marks)
    done = [change for change in changes if change.path not in writer.failed]
    return Outcome(step, done, writer.failed)


class _Writer:
    def __init__(self, store: Store, hard_links: _Names) -> None:
        self.failed: dict[bytes, str] = {}
        self._store = store
        self._hard_links = hard_links
        self._modes: dict[bytes, int] = {}  # of folders, set last since they may forbid writing

    def write(self, changes: list[Change], moves: dict[bytes, bytes]) -> None:
        paths = {change.path for change in changes}
        for origin, present in moves.items():
            if paths >= {origin, present}:
                self._move(present, origin)
        unmoved = {present for present in moves.values() if os.path.lexists(present)}
        changes = [c for c in changes if c.path not in moves and c.path not in unmoved]
        removals = [c for c in reversed(changes) if c.before and _is_in_the_way(c.before, c.after)]
        puts = sorted((c for c in changes if c.after), key=lambda c: c.path.endswith(b"/.git/HEAD"))
        for act, listed in ((self._remove, removals), (self._put, puts)):
            for change in listed:
                try:
                    act(change)
                except OSError as error:
                    self.failed.setdefault(change.path, error.strerror or str(error))
                except Damaged:
                    self.failed[change.path] = "the saved copy is damaged"
        for folder, mode in sorted(self._modes.items(), reverse=True):
            if os.path.isdir(folder) and not os.path.islink(folder):
                with suppress(PermissionError):
                    os.chmod(folder, mode)

    def _open_up(self, folder: bytes) -> None:
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK) and os.path.isdir(folder):
            mode = stat.S_IMODE(os.stat(folder).st_mode)
            os.chmod(folder, mode | stat.S_IRWXU)
            self._modes.setdefault(folder, mode)

    def _move(self, source: bytes, target: bytes) -> None:
        try:
            self._make_folder_for(target)
            os.rename(source, target)
        except OSError as error:
            self.failed[source] = self.failed[target] = error.strerror or str(error)

    def _make_folder_for(self, path: bytes) -> bytes:
        folder = os.path.dirname(path)
        if os.path.realpath(folder) != folder:
            raise OSError(0, "its folder is now a link")
        os.makedirs(folder, exist_ok=True)
        self._open_up(folder)
        return folder

    def _remove(self, change: Change) -> None:
        self._open_up(os.path.dirname(change.path))
        if not (change.before and change.before.is_folder):
            with suppress(FileNotFoundError):
                os.unlink(change.path)
        elif change.after:  # a file is to stand here, and the person has insisted
            import shutil

            shutil.rmtree(change.path)
        elif set(os.listdir(change.path)) <= {DRAFT}:  # else it holds a file that is kept
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(change.path, DRAFT))
            os.rmdir(change.path)

    def _put(self, change: Change) -> None:
        path, entry = change.path, change.after
        assert entry
        folder = self._make_folder_for(path)
        if entry.is_folder:
            if not os.path.isdir(path):
                os.mkdir(path, 0o700)
                _set_owner(path, entry)
            self._open_up(path)
            self._modes[path] = stat.S_IMODE(entry.mode)
            return
        draft = os.path.join(folder, DRAFT)
        with suppress(FileNotFoundError):
            os.unlink(draft)
        try:
            self._draft(draft, entry)
            os.replace(draft, path)
            if _identity(entry) in self._hard_links:
                self._hard_links[_identity(entry)] = path
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)

    def _draft(self, draft: bytes, entry: Entry) -> None:
        if not entry.is_file:
            os.symlink(entry.content, draft)
            _set_owner(draft, entry)
            return
        if twin := self._hard_links.get(_identity(entry)):
            with suppress(OSError):
                os.link(twin, draft)
                return
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.writelines(self._store.chunks(entry))
        _set_owner(draft, entry)
        os.chmod(draft, stat.S_IMODE(entry.mode))


def _hard_links(store: Store, changes: list[Change], in_place: list[Change]) -> _Names:
    """For each file that had several names: one of them that has the right content, if any has."""
    entries = [c.after for c in changes] + [c.before for c in in_place]
    names: _Names = {_identity(e): None for e in entries if e and e.is_file and e.links > 1}
    changing = {change.path for change in changes}
    for folder, name, packed in (
        store.db.execute("SELECT folder, name, entry FROM files") if names else ()
    ):
        entry, path = unpack(packed), os.path.join(folder, name)
        if _identity(entry) in names and path not in changing and _is_still(path, entry):
            names[_identity(entry)] = path
    for change in in_place:  # an earlier undo may have given it a new inode
        if change.before and _identity(change.before) in names:
            names[_identity(change.before)] = change.path
    return names


def _identity(entry: Entry) -> tuple[int, int, bytes]:
    return entry.inode, entry.mode, entry.content


def _is_still(path: bytes, entry: Entry) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return (status.st_ino, status.st_mtime_ns, status.st_mode) == (
        entry.inode,
        entry.mtime,
        entry.mode,
    )


def _is_in_the_way(present: Entry, wanted: Entry | None) -> bool:
    return wanted is None or present.is_folder != wanted.is_folder


def _set_owner(path: bytes, entry: Entry) -> None:
    with suppress(OSError):  # only root may give a file away
        os.lchown(path, entry.uid, entry.gid)
