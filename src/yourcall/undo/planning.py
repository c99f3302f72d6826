"""Plans an undo: what is to be put back, what needs a person's word, and what must stay."""

import math
import os
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from yourcall.undo import git_state, journal, scope, statuses
from yourcall.undo.birth_times import birth_time
from yourcall.undo.entries import Change, Entry, is_same, unpack
from yourcall.undo.journal import Step
from yourcall.undo.scanning import DRAFT, Scan
from yourcall.undo.store import Damaged, Store
from yourcall.undo.writing import is_in_the_way, unsaved_at

_CLOCK_TICK_NANOSECONDS = 20_000_000  # by which a file's time may lag
_SNIFFED_SIZE = 8000


@dataclass
class Plan:
    """Each of `changes` goes from what is there now to what is to be put back."""

    steps: list[Step]
    changes: list[Change] = field(default_factory=list)
    # Those paths among them that need a person's word, each with a reason from `[undo_conflict]`.
    conflicts: dict[bytes, str] = field(default_factory=dict)
    changed_by: dict[bytes, Step] = field(default_factory=dict)  # for a conflict: the later step
    # Paths that no choice puts back, each with a reason from `[undo_skipped]`.
    skipped: dict[bytes, str] = field(default_factory=dict)
    in_place: list[Change] = field(default_factory=list)  # already as they were
    # Files that could not be saved, but were only moved: where each is now, by where it was.
    moves: dict[bytes, bytes] = field(default_factory=dict)
    head_move: tuple[str, str] | None = None
    staged: dict[bytes, str] = field(default_factory=dict)  # see `journal.staged_by`


def plan(store: Store, steps: list[Step]) -> Plan:
    """Scans the paths concerned, which saves the undo point of the undo itself."""
    wanted, touched_between = _merged(store, steps)
    _add_blocked_folders(wanted)
    scan_paths(store, {*wanted})
    result = Plan(steps, moves=_moves(store, wanted), head_move=git_state.head_move(store, steps))
    for step in reversed(steps):
        result.staged |= journal.staged_by(store, step)
    moved_to = {*result.moves.values()}
    strangers = _moved_in(steps, wanted)
    is_undone = all(statuses.of_step(store, step) == "undone" for step in steps)
    for path, change in sorted(wanted.items()):
        git = scope.git_folder_of(path)
        if git in wanted and _is_repository(git):
            if path == git and not is_undone:
                result.skipped[path] = "replaced"
            continue
        present, before = store.entry_at(path), change.before
        if is_same(present, before):
            result.in_place.append(change)
        elif before and before.problem and path not in result.moves:
            result.skipped[path] = "lost"
            result.changes += [Change(path, present, None)] * (path in moved_to)
        elif path in result.moves or path in moved_to:
            result.changes.append(Change(path, present, before))
        elif path in strangers:
            result.skipped[path] = "moved_in"
        elif _would_lose(store, path, before, moved_to):
            result.skipped[path] = "unsaved"
        elif path == git and before and _is_stale_pointer(store, change, wanted):
            result.skipped[path] = "unregistered"
        elif before or not _holds_others(path, present, wanted):
            result.changes.append(Change(path, present, before))
            if path in touched_between or _is_conflict(change, present, wanted):
                result.conflicts[path] = "changed"
    _skip_new_checkouts(store, result, wanted)
    _guard_only_copies(result, wanted)
    staying = [p for p, why in result.skipped.items() if why != "lost"]
    result.changes = sparing(result.changes, staying, result.moves)
    paths = {change.path for change in result.changes}
    result.conflicts = {path: why for path, why in result.conflicts.items() if path in paths}
    result.changed_by = _later_steps(store, result)
    return result


def _merged(store: Store, steps: list[Step]) -> tuple[dict[bytes, Change], set[bytes]]:
    """What the steps changed in all, and which of those paths others changed between them."""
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
    return wanted, touched_between


def _would_lose(store: Store, path: bytes, wanted: Entry | None, moved: set[bytes]) -> bool:
    """A folder is emptied only if a file is to take its place."""
    if os.path.isdir(path) and not os.path.islink(path) and (wanted is None or wanted.is_folder):
        return False
    return not moved.issuperset(unsaved_at(store, path))


def _is_stale_pointer(store: Store, change: Change, wanted: dict[bytes, Change]) -> bool:
    """The `.git` file of a worktree that git has forgotten. With it, git would fail there."""
    if change.before and change.before.is_file:
        with suppress(Damaged):
            content = b"".join(store.chunks(change.before))
            comes_back = git_state.repository_behind(change.path, content) in wanted
            return not (comes_back or git_state.is_registered(change.path, content))
    return False


def _skip_new_checkouts(store: Store, result: Plan, wanted: dict[bytes, Change]) -> None:
    """Undo removes no `.git`. A worktree stays whole, since its repository still counts on it."""
    new = {path for path, change in wanted.items() if change.before is None}
    for folder in sorted({os.path.dirname(path) for path in new}):
        git = os.path.join(folder, scope.GIT)
        if git in wanted or not os.path.lexists(git):
            continue
        is_new = any(journal.has_created(store, step, git) for step in result.steps)
        if is_new and git_state.is_worktree(folder):
            result.skipped[folder] = "worktree"
        elif is_new:
            result.skipped[git] = "repository"


def _guard_only_copies(result: Plan, wanted: dict[bytes, Change]) -> None:
    """As after `gzip big.log`: what the steps wrote may hold a file that is not coming back."""
    lost = [wanted[path] for path, why in result.skipped.items() if why == "lost"]
    sizes = [c.before.size for c in lost if c.before and not _has_only_grown(c.before, c.after)]
    has_lost_a_folder = any(  # which was never listed, so that no change tells of it
        not (os.path.lexists(path) or scope.is_regenerable_name(os.path.basename(path)))
        for step in result.steps
        for path in step.missed
    )
    contested = (wanted[path].before for path in result.conflicts if not wanted[path].after)
    contents = {entry.content for entry in contested if entry and entry.is_file and entry.size}
    moved_to = {*result.moves.values()}
    for change in result.changes:
        present, old = change.before, change.after
        if not (present and present.is_file and present.size) or change.path in moved_to:
            continue
        if old is None and (sizes or (has_lost_a_folder and _is_binary(change.path))):
            result.skipped[change.path] = "only_copy"
        elif old is None and present.content in contents:
            result.conflicts.setdefault(change.path, "moved")
        elif sizes and old and (present.size - old.size >= min(sizes) or _is_binary(change.path)):
            result.conflicts.setdefault(change.path, "only_copy")


def _has_only_grown(before: Entry, after: Entry | None) -> bool:
    return after is not None and after.inode == before.inode and after.size >= before.size


def _is_binary(path: bytes) -> bool:
    """As an archive is, which can hold a file of any size."""
    try:
        with open(path, "rb") as file:
            return b"\0" in file.read(_SNIFFED_SIZE)
    except OSError:
        return True


def sparing(
    changes: list[Change], staying: Collection[bytes], moves: dict[bytes, bytes]
) -> list[Change]:
    """Without those at or below what stays, those that would remove it, and half of a move."""
    stays = {*staying}
    above = {folder for path in stays for folder in scope.lineage(path)[1:]}
    stays |= {
        change.path
        for change in changes
        if change.path in above and change.before and change.after
        if is_in_the_way(change.before, change.after)
    }
    paths = {
        change.path
        for change in changes
        if stays.isdisjoint(scope.lineage(change.path))
        if change.after or change.path not in above
    }
    halves = {path for move in moves.items() if not paths.issuperset(move) for path in move}
    return [change for change in changes if change.path in paths and change.path not in halves]


def _later_steps(store: Store, result: Plan) -> dict[bytes, Step]:
    """For each conflict, the latest other step that changed the file and still stands."""
    if not result.conflicts:
        return {}
    own = {step.number for step in result.steps}
    first = result.steps[0]
    where = "kind != ? AND (number > ? OR ended_at > ?)"
    later = {
        step.number: step
        for step in journal.select(store, where, journal.BETWEEN, first.number, first.ended_at)
        if step.number not in own and statuses.of_step(store, step) != "undone"
    }
    found = {}
    query = "SELECT step, after FROM changes WHERE path = ? ORDER BY step"
    for path in (path for path, why in result.conflicts.items() if why == "changed"):
        for number, after in store.db.execute(query, [path]).fetchall():
            is_last = is_same(after and unpack(after), store.entry_at(path))
            if number in later and (is_last or later[number].kind != journal.UNDO):
                found[path] = later[number]
    return found


def _moves(store: Store, wanted: dict[bytes, Change]) -> dict[bytes, bytes]:
    """A file keeps its inode when it is moved."""
    gone = {
        change.before.inode: change
        for change in wanted.values()
        if change.before and change.before.problem and not os.path.lexists(change.path)
    }
    found = {}
    for path, change in wanted.items() if gone else ():
        present = store.entry_at(path)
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


def scan_paths(store: Store, paths: set[bytes]) -> None:
    """A folder is scanned with all that it holds, except for what a scan leaves out."""
    scan = Scan(store, math.inf)
    scan.run([path for path in paths if not _is_below(path, paths)], project=False)
    left_out = {*scan.missed}
    scan.run([p for p in sorted(paths) if _is_below(p, left_out)], project=False)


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
        is_moved_away = after is not None and bool(after.problem)  # as the person was told to
        return bool(before and after and not (before.is_folder or after.is_folder or is_moved_away))
    if present.is_folder:
        is_replaced = before is not None and not before.is_folder
        was_a_folder = after is not None and after.is_folder
        return is_replaced and (not was_a_folder or _holds_others(change.path, present, wanted))
    return not is_same(present, after)
