"""Writes the files of an undo. It never removes or overwrites one that the store does not hold."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress

from yourcall.undo import scope
from yourcall.undo.entries import Change, Entry, unpack
from yourcall.undo.scanning import DRAFT
from yourcall.undo.store import Damaged, Store

_Names = dict[tuple[int, int, bytes], bytes | None]


def unsaved_at(store: Store, path: bytes) -> Iterator[bytes]:
    """The files and links, at or below this path, that the store does not hold as they are now."""
    if os.path.realpath(folder := os.path.dirname(path)) != folder:
        return  # nothing is written through a link
    queue = [path]
    for each in queue:
        try:
            status = os.lstat(each)
            if stat.S_ISDIR(status.st_mode):
                queue += [each + b"/" + name for name in os.listdir(each) if name != DRAFT]
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                entry = store.entry_at(each)
                if entry is None or entry.problem or not _is_still(each, entry):
                    yield each
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            yield each


class Writer:
    def __init__(self, store: Store, changes: list[Change], in_place: list[Change]) -> None:
        self.failed: dict[bytes, str] = {}
        self.not_removed: list[bytes] = []  # since they may be the only copy of one that failed
        self._store = store
        self._changes = changes
        self._hard_links = _hard_links(store, changes, in_place)
        self._modes: dict[bytes, int] = {}  # of folders, set last since they may forbid writing

    def write(self, moves: dict[bytes, bytes]) -> None:
        """What only has to go, goes last: it may be an archive of what is to be put back."""
        for origin, present in moves.items():
            self._move(present, origin)
        unmoved = {present for present in moves.values() if os.path.lexists(present)}
        changes = [c for c in self._changes if c.path not in moves and c.path not in unmoved]
        removals = [c for c in reversed(changes) if c.before and is_in_the_way(c.before, c.after)]
        replaced = {change.path for change in removals if change.after}
        last = [c for c in removals if replaced.isdisjoint(scope.lineage(c.path))]
        self._each(self._remove, [c for c in removals if replaced & {*scope.lineage(c.path)}])
        puts = sorted((c for c in changes if c.after), key=lambda c: c.path.endswith(b"/.git/HEAD"))
        self._each(self._put, puts)
        if self.failed:
            self.not_removed = [change.path for change in last]
        else:
            self._each(self._remove, last)
        for folder, mode in sorted(self._modes.items(), reverse=True):
            if os.path.isdir(folder) and not os.path.islink(folder):
                with suppress(PermissionError):
                    os.chmod(folder, mode)

    def _each(self, act: Callable[[Change], None], changes: list[Change]) -> None:
        for change in changes:
            try:
                act(change)
            except OSError as error:
                self.failed.setdefault(change.path, error.strerror or str(error))
            except Damaged:
                self.failed[change.path] = "the saved copy is damaged"

    def _require_saved(self, path: bytes) -> None:
        if any(unsaved_at(self._store, path)):
            raise OSError(0, "it has changed during the undo")

    def _open_up(self, folder: bytes) -> None:
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK) and os.path.isdir(folder):
            mode = stat.S_IMODE(os.stat(folder).st_mode)
            os.chmod(folder, mode | stat.S_IRWXU)
            self._modes.setdefault(folder, mode)

    def _move(self, source: bytes, target: bytes) -> None:
        try:
            self._make_folder_for(target)
            self._require_saved(target)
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
            self._require_saved(change.path)
            with suppress(FileNotFoundError):
                os.unlink(change.path)
        elif change.after:  # a file is to stand here, and the person has insisted
            import shutil

            self._require_saved(change.path)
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
            self._require_saved(path)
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
    present = status.st_ino, status.st_mtime_ns, status.st_size, status.st_mode
    return present == (entry.inode, entry.mtime, entry.size, entry.mode)


def is_in_the_way(present: Entry, wanted: Entry | None) -> bool:
    return wanted is None or present.is_folder != wanted.is_folder


def _set_owner(path: bytes, entry: Entry) -> None:
    with suppress(OSError):  # only root may give a file away
        os.lchown(path, entry.uid, entry.gid)
