"""Brings the store up to date with the disk, within limits of time and space."""

import os
import stat
import time

from yourcall.undo import journal, limits, listings, scope
from yourcall.undo.entries import Entry, is_same, unpack
from yourcall.undo.listings import Listing, stamped
from yourcall.undo.store import CHUNK_SIZE, Store

DRAFT = b".yourcall-undo-draft"  # the name of a file while it is being put back
_UNSURE = 0  # a stamp that matches nothing, so that the next scan looks again
_COMMIT_EVERY_BYTES = 16 * 2**20
_FILE_OVERHEAD = 256
_READ_ATTEMPTS = 3
_SUBTREE = "(folder = ?1 OR (folder > ?2 AND folder < ?3))"


class Scan:
    """`unsaved` has the reason for each file or folder that could not be put back from here."""

    def __init__(self, store: Store, deadline: float, after: journal.Step | None = None) -> None:
        """`after` a step, seeing what it changed matters more than saving the new contents."""
        self.store = store
        self.unsaved: dict[bytes, str] = {}
        self.missed: list[bytes] = []  # those of them that were not even listed
        self._db = store.db
        self._deadline = self._reading_deadline = deadline
        self._left_out = after.missed if after else set()
        if after:
            self._reading_deadline = min(deadline, time.monotonic() + limits.QUICK_SECONDS)
        self._steps = journal.open_steps(store)
        self._between: journal.Step | None = None
        self._own_folder = os.path.realpath(os.fsencode(os.path.dirname(limits.store_folder())))
        self._listings: dict[bytes, Listing] | None = None
        self._checked: dict[bytes, bool] = {}
        self._visited: set[bytes] = set()
        self._large_files: dict[bytes, bool] = {}  # and whether a call names each
        self._count = 0
        self._room: int | None = None
        self._room_for_large_files: int | None = None
        self._uncommitted = 0
        self._began = time.time_ns()

    def run(self, paths: list[bytes], *, project: bool) -> "Scan":
        """Named paths go first, and small files before large ones, in case a limit is reached."""
        root = self.store.root
        for path in paths:
            self._named(path)
        self._save_large_files()
        if project and scope.is_too_wide(root):
            self.unsaved[root] = "too_many"
        elif project:
            self._named(root, is_named=False)
            self._save_large_files()
        self.missed = [*self.unsaved]
        query = "SELECT folder, name, problem FROM files WHERE problem != ''"
        for folder, name, problem in self._db.execute(query):
            self.unsaved[os.path.join(folder, name)] = problem
        if self._between:
            journal.end(self.store, self._between)
            self._between = None
        return self

    def take_as_removed(self, folder: bytes) -> None:
        self._refresh(folder, None, *self._known(folder), is_named=True)

    def _known(self, path: bytes) -> tuple[int, Entry | None]:
        query = "SELECT stamp, entry FROM files WHERE folder = ? AND name = ?"
        row = self._db.execute(query, os.path.split(path)).fetchone()
        return (row[0], unpack(row[1])) if row else (_UNSURE, None)

    def _named(self, path: bytes, *, is_named: bool = True) -> None:
        if scope.is_within(path, self._own_folder) or scope.is_too_wide(path):
            self.unsaved[path] = "too_many"
            return
        try:
            folder = os.path.dirname(path)
            status = _status(path) if os.path.realpath(folder) == folder else None
        except OSError:
            self.unsaved[path] = "unreadable"
            return
        if status and stat.S_ISDIR(status.st_mode):
            self._walk(path, is_named)
        elif time.monotonic() > self._deadline:
            self.unsaved[path] = "too_slow"
        else:
            self._refresh(path, status, *self._known(path), is_named)
            self._db.execute("DELETE FROM listings WHERE folder = ?", [folder])

    def _walk(self, top: bytes, is_named: bool) -> None:
        """Breadth first. A folder whose stamp is unchanged costs one `lstat` for each name."""
        if self._listings is None:
            self._listings = {row[0]: row for row in self._db.execute("SELECT * FROM listings")}
        if top == self.store.root and top not in self._visited:
            self._checked = listings.checked_on_two_cores([*self._listings.values()])
        git = os.path.join(self.store.root, scope.GIT)
        skipped = {self._own_folder: "unreadable", git: "repository"}
        if top == git:  # it is saved only when it is named
            del skipped[git]
            self.unsaved.pop(git, None)
        queue = [top]
        for folder in queue:
            if folder in self._visited or folder in self._left_out:
                continue
            if folder in skipped:
                self.unsaved[folder] = skipped[folder]
            elif scope.is_regenerable_name(folder.rpartition(b"/")[2]):
                self.unsaved[folder] = "regenerable"
            elif self._count > limits.MAX_FILES:
                self.unsaved[folder] = "too_many"
            elif time.monotonic() > self._deadline:
                self.unsaved[folder] = "too_slow"
            else:
                self._visited.add(folder)
                names = self._unchanged_subfolders(folder)
                if names is None:
                    names = self._list(folder, is_named)
                queue += [folder + b"/" + name for name in names]

    def _unchanged_subfolders(self, folder: bytes) -> list[bytes] | None:
        """None if anything in the folder has changed."""
        listing = self._listings and self._listings.get(folder)
        if not listing:
            return None
        is_unchanged = self._checked.pop(folder, None)
        if not (listings.is_unchanged(listing) if is_unchanged is None else is_unchanged):
            return None
        _, _, files, folders = listing
        self._count += files.count(b"/") + 2
        return folders.split(b"/") if folders else []

    def _list(self, folder: bytes, is_named: bool) -> list[bytes]:
        """Compare a folder with what is known of it, name by name. Returns its subfolders."""
        self._db.execute("DELETE FROM listings WHERE folder = ?", [folder])
        stamp, known_folder = self._known(folder)
        own = None
        try:
            own = _status(folder)
            names = os.listdir(folder) if own and stat.S_ISDIR(own.st_mode) else None
        except OSError:
            names = None
            self.unsaved[folder] = "unreadable"
        query = "SELECT name, stamp, entry FROM files WHERE folder = ?"
        known = {name: row for name, *row in self._db.execute(query, [folder])}
        is_regenerable = folder != self.store.root and scope.has_regenerable_contents(names or [])
        if is_regenerable:
            self.unsaved[folder] = "regenerable"
            if not known:
                return []
            names = []  # what it held before it became a cache is still watched
        if own or folder not in self.unsaved:
            self._refresh(folder, own, stamp, known_folder, is_named)
        if own is None or names is None:
            return []
        files, folders, stamps = [], [], [stamped(own)]
        is_sure = self._stamp(own) != _UNSURE and not is_regenerable
        for name in {*names, *known} - {DRAFT}:
            self._count += 1
            if self._count > limits.MAX_FILES or time.monotonic() > self._deadline:
                self.unsaved[folder] = "too_many" if self._count > limits.MAX_FILES else "too_slow"
                return []
            path = folder + b"/" + name
            try:
                status = _status(path)
            except OSError:
                self.unsaved[path] = "unreadable"
                is_sure = False
                continue
            stamp, packed = known.get(name, (_UNSURE, None))
            if status and stat.S_ISDIR(status.st_mode):
                folders.append(name)
                if packed and not unpack(packed).is_folder:
                    self._refresh(path, status, stamp, unpack(packed), is_named)
                continue
            if not status or stamp == _UNSURE or stamp != hash(stamped(status)):
                is_sure &= self._refresh(path, status, stamp, packed and unpack(packed), is_named)
            if status:
                files.append(name)
                stamps.append(stamped(status))
        if is_sure:
            listing = [folder, hash(tuple(stamps)), b"/".join(files), b"/".join(folders)]
            self._db.execute("INSERT INTO listings VALUES (?, ?, ?, ?)", listing)
        return folders

    def _refresh(
        self,
        path: bytes,
        status: os.stat_result | None,
        stamp: int,
        known: Entry | None,
        is_named: bool,
    ) -> bool:
        """Whether what is now stored holds for as long as `status` does."""
        if status is None or not stat.S_ISDIR(status.st_mode):
            if status is None or (known and known.is_folder):
                self._forget_contents(path)
        elif not (known and known.mode == status.st_mode):
            return self._put(path, known, Entry.of(status), _UNSURE)
        else:
            return True
        if status is None:
            return self._put(path, known, None, _UNSURE)
        if stamp != _UNSURE and stamp == hash(stamped(status)):
            return True
        if stat.S_ISREG(status.st_mode) and CHUNK_SIZE < status.st_size <= limits.MAX_FILE_SIZE:
            self._large_files[path] = is_named
            return False
        return self._save(path, status, known)

    def _save_large_files(self) -> None:
        statuses = {}
        for path in self._large_files:
            try:
                statuses[path] = os.lstat(path)
            except OSError:
                self.unsaved[path] = "unreadable"
        for path, status in sorted(statuses.items(), key=lambda item: item[1].st_size):
            known = self.store.entry_at(path)
            is_saved_before = known is not None and not known.problem
            if self._large_files[path] or is_saved_before or self._fits_beside_history(status):
                self._save(path, status, known)
            else:
                self._put(path, known, Entry.of(status, problem="no_space"), _UNSURE)
        self._large_files.clear()

    def _fits_beside_history(self, status: os.stat_result) -> bool:
        """A project's present files may take half of the store, so that old versions have room."""
        if self._room_for_large_files is None:
            query = "SELECT entry FROM files WHERE problem = ''"
            used = sum(int(row[0].split(b" ", 2)[1]) for row in self._db.execute(query))
            self._room_for_large_files = limits.max_store_size() // 2 - used
        if status.st_size > self._room_for_large_files:
            return False
        self._room_for_large_files -= status.st_size
        return True

    def _save(self, path: bytes, status: os.stat_result, known: Entry | None) -> bool:
        try:
            if stat.S_ISLNK(status.st_mode):
                entry = Entry.of(status, os.readlink(path))
            elif status.st_size > limits.MAX_FILE_SIZE:
                entry = Entry.of(status, problem="too_large")
            elif not known and time.monotonic() > self._reading_deadline:
                entry = Entry.of(status, problem="too_slow")
            else:
                entry = self._read(path, status)
        except FileNotFoundError:
            self._put(path, known, None, _UNSURE)
            return False
        except OSError:
            entry = Entry.of(status, problem="unreadable")
            if known and (known.inode, known.mtime) == (entry.inode, entry.mtime):
                entry = Entry.of(status, known.content, known.problem)  # only its mode has changed
        is_final = entry.problem in ("", "too_large") and entry.mtime == status.st_mtime_ns
        return self._put(path, known, entry, self._stamp(status) if is_final else _UNSURE)

    def _read(self, path: bytes, status: os.stat_result) -> Entry:
        """A file that is written to meanwhile, as a database may be, is read again."""
        if self._room is None:
            in_store = limits.max_store_size() - limits.store_size()
            self._room = min(in_store, limits.free_disk_space())
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            for _ in range(_READ_ATTEMPTS):
                if status.st_size + _FILE_OVERHEAD > self._room:
                    return Entry.of(status, problem="no_space")
                content = b""
                for offset in range(0, status.st_size, CHUNK_SIZE):
                    if offset and time.monotonic() > self._deadline:
                        return Entry.of(status, problem="too_slow")
                    size = min(CHUNK_SIZE, status.st_size - offset)
                    digest, added = self.store.put_chunk(os.pread(descriptor, size, offset))
                    content += digest
                    self._room -= added + _FILE_OVERHEAD
                    self._note_growth(added)
                before, status = status, os.fstat(descriptor)
                if stamped(before) == stamped(status):
                    return Entry.of(status, content)
            return Entry.of(status, problem="unreadable")
        finally:
            os.close(descriptor)

    def _note_growth(self, size: int) -> None:
        """Commits as it goes, so that the deadline covers the writing and a kill wastes little."""
        self._uncommitted += size + _FILE_OVERHEAD
        if self._uncommitted > _COMMIT_EVERY_BYTES:
            self._uncommitted = 0
            self.store.commit()

    def _stamp(self, status: os.stat_result) -> int:
        """A file changed within the clock's last tick could change again without showing it."""
        tick = 20_000_000 if status.st_ctime_ns % 10_000_000 else 2_000_000_000
        is_recent = abs(self._began - status.st_ctime_ns) < tick or status.st_ctime_ns > self._began
        return _UNSURE if is_recent else hash(stamped(status))

    def _forget_contents(self, folder: bytes) -> None:
        bounds = [folder, folder + b"/", folder + b"0"]
        query = f"SELECT folder, name, entry FROM files WHERE {_SUBTREE}"
        for parent, name, packed in self._db.execute(query, bounds).fetchall():
            self._put(parent + b"/" + name, unpack(packed), None, _UNSURE)
        self._db.execute(f"DELETE FROM listings WHERE {_SUBTREE}", bounds)

    def _put(self, path: bytes, known: Entry | None, entry: Entry | None, stamp: int) -> bool:
        if entry is None:
            self._db.execute("DELETE FROM files WHERE folder = ? AND name = ?", os.path.split(path))
        else:
            row = [*os.path.split(path), stamp, entry.problem, entry.packed()]
            self._db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)", row)
        if not is_same(known, entry):
            steps = [step for step in self._steps if step.covers(path, self.store.root)]
            if not steps and known:
                self._between = self._between or journal.begin(self.store, journal.BETWEEN, [], [])
                steps = [self._between]
            for step in steps:
                journal.record(self.store, step, path, known, entry)
        return entry is None or stamp != _UNSURE


def _status(path: bytes) -> os.stat_result | None:
    """None if there is nothing, or only a pipe, a socket or a device."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    kinds = stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK
    return status if stat.S_IFMT(status.st_mode) in kinds else None
