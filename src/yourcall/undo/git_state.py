"""What a command did to the project's HEAD and index. Undo changes neither, so it tells of both."""

import os

from yourcall.undo import limits, scope
from yourcall.undo.journal import Step
from yourcall.undo.store import Store

_SHORT_COMMIT = 8


def save(store: Store, step: Step) -> None:
    """As the step opens. It runs no git, which would cost more than the rest of the point."""
    if (folder := _git_folder(store.root)) is None:
        return
    head = _head(folder)
    store.db.execute("INSERT INTO heads VALUES (?, ?, ?)", [step.number, head, head])
    index = _read(folder + b"/index")
    try:
        if index and len(index) < limits.free_disk_space():
            limits.make_private_folder(os.path.dirname(_index_copy(store, step)))
            with open(_index_copy(store, step), "wb", opener=limits.open_private) as file:
                file.write(index)
    except OSError:  # the files are still covered
        return


def compare(store: Store, step: Step) -> None:
    """Once the step's files have been scanned."""
    row = store.db.execute("SELECT before FROM heads WHERE step = ?", [step.number]).fetchone()
    if row is None or (folder := _git_folder(store.root)) is None:
        return
    store.db.execute("UPDATE heads SET after = ? WHERE step = ?", [_head(folder), step.number])
    store.db.execute("DELETE FROM staged WHERE step = ?", [step.number])
    index = _read(copy := _index_copy(store, step))
    if index and index != (new_index := _read(folder + b"/index")):
        from yourcall.undo import discards

        found = discards.staged_versions(store, step, copy, row[0].partition(b" ")[2], new_index)
        rows = [(step.number, path, blob) for path, blob in found.items()]
        store.db.executemany("INSERT INTO staged VALUES (?, ?, ?)", rows)


def drop_index_copy(store: Store, step: Step) -> None:
    try:
        os.unlink(_index_copy(store, step))
    except FileNotFoundError:
        return


def head_move(store: Store, steps: list[Step]) -> tuple[str, str] | None:
    """Where HEAD was before these steps moved it, and where it is now, unless it is back."""
    query = "SELECT before FROM heads WHERE step = ? AND before != after"
    befores = [row[0] for step in steps for row in store.db.execute(query, [step.number])]
    folder = _git_folder(store.root) if befores else None
    if folder is None or (present := _head(folder)) == befores[0]:
        return None
    return _shown(befores[0]), _shown(present)


def is_registered(pointer: bytes, content: bytes) -> bool:
    """Whether git knows the worktree or submodule that has this `.git` file."""
    folder = _target(pointer, content)
    if registered := _read(folder + b"/gitdir").strip():
        return os.path.realpath(os.path.join(folder, registered)) == pointer
    return os.path.lexists(folder + b"/HEAD")


def is_worktree(folder: bytes) -> bool:
    pointer = os.path.join(folder, scope.GIT)
    return os.path.isfile(pointer) and is_registered(pointer, _read(pointer))


def repository_behind(pointer: bytes, content: bytes) -> bytes | None:
    return scope.git_folder_of(_target(pointer, content))


def _target(pointer: bytes, content: bytes) -> bytes:
    named = content.removeprefix(b"gitdir:").strip().replace(b"\0", b"")
    return os.path.realpath(os.path.join(os.path.dirname(pointer), named))


def _git_folder(project: bytes) -> bytes | None:
    folder = os.path.join(project, scope.GIT)
    if os.path.isfile(folder):
        folder = _target(folder, _read(folder))
    return folder if os.path.lexists(folder + b"/HEAD") else None


def _head(folder: bytes) -> bytes:
    """The branch and the commit, with a space between. Either may be empty."""
    head = _read(folder + b"/HEAD").strip()
    if not head.startswith(b"ref:"):
        return b" " + head
    ref = head.removeprefix(b"ref:").strip()
    shared = os.path.join(folder, _read(folder + b"/commondir").strip())
    commit = _read(os.path.join(shared, ref)).strip()
    if not commit:
        above, found, _ = _read(os.path.join(shared, b"packed-refs")).partition(b" %b\n" % ref)
        commit = above.rpartition(b"\n")[2] if found else b""
    return ref.removeprefix(b"refs/heads/") + b" " + commit


def _shown(head: bytes) -> str:
    branch, _, commit = head.decode(errors="backslashreplace").partition(" ")
    return "@".join(filter(None, [branch[:200], commit[:_SHORT_COMMIT]])) or "?"


def _index_copy(store: Store, step: Step) -> str:
    name = f"{limits.file_name(store.root)}-{step.number}"
    return os.path.join(os.path.abspath(limits.store_folder()), "indexes", name)


def _read(path: bytes | str) -> bytes:
    """Empty unless it is a file. A pipe in its place would hang the agent."""
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""
