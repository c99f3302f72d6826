"""What an agent is told about its files: that it has discarded work, or that a step was undone."""

import os

from yourcall.model.step_ids import short_step_id
from yourcall.undo import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_NAMED = 10


def discarded(report: "dict[str, Any] | None") -> str:
    """Empty, unless the step threw away unsaved work."""
    return " ".join(filter(None, [_files(report), _staged(report["git"])])) if report else ""


def _staged(git: "dict[str, Any]") -> str:
    if not (count := git["staged_count"]):
        return ""
    files = git["staged"][:_MAX_NAMED]
    commands = ", ".join(f"`git show {file['blob']}`" for file in files)
    return (
        f"yourcall: that step discarded the staged version of "
        f"{_named([file['path'] for file in files], count)}, which only git's index held. Undo "
        f"does not bring it back. Until git prunes it, it is printed by {commands}. Tell the user."
    )


def _files(report: "dict[str, Any]") -> str:
    if not (count := report["counts"]["discarded"]):
        return ""
    files = [file for file in report["files"] if file["discarded_lines"] is not None]
    named = _named([file["path"] for file in files], count)
    told = f"yourcall: that step discarded unsaved work in {named}."
    if all(file["is_lost"] for file in files):
        return f"{told} It could not be saved first, so it cannot be put back. Tell the user."
    if lost := [file["path"] for file in files if file["is_lost"]]:
        told += f" {_named(lost, len(lost))} could not be saved first, and cannot be put back."
    command = f"yourcall undo {short_step_id(report['action_id'])} --yes"
    return (
        f"{told} Git has no copy of it. If that was not meant, `{command}` puts back what the "
        "step changed; do not retype it from memory. Either way, tell the user."
    )


def undone(paths: list[str]) -> str:
    return (
        f"yourcall: an undo has put back {_named(paths, len(paths))}. Read them again before you "
        "change them, and do not repeat the undone change unless you are asked to."
    )


def _named(paths: list[str], count: int) -> str:
    named = ", ".join(map(repr, paths[:_MAX_NAMED]))
    return named if count <= _MAX_NAMED else f"{named} and {count - _MAX_NAMED} more files"


def leave(session: str, note: str) -> None:
    """For the session's agent to `take`. A full disk does not fail the undo that it tells of."""
    if not note:
        return
    try:
        limits.make_private_folder(os.path.dirname(_file(session)))
        with open(_file(session), "a", encoding="utf-8", opener=limits.open_private) as file:
            file.write(note + "\n")
    except OSError:
        return


def read(session: str) -> str:
    try:
        with open(_file(session), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def take(session: str) -> str:
    taken = f"{_file(session)}.{os.getpid()}"
    try:
        os.rename(_file(session), taken)
    except OSError:
        return ""
    with open(taken, encoding="utf-8", errors="replace") as file:
        os.unlink(taken)
        return file.read().strip()


def _file(session: str) -> str:
    return os.path.join(
        limits.store_folder(), "notes", limits.file_name(session.encode(errors="replace"))
    )
