"""Evidence for a local server's tools that name files.

What an argument means is only guessed from its name. So the tool still asks, and the guess can
only show more, or void an approval.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import filterfalse
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from yourcall.evidence import gather
from yourcall.model.values import Json, named_strings
from yourcall.undo import steps

_NAMES_A_PATH = re.compile(r"path|file|source|src|destination|dest|dst|target|dir|folder", re.I)
_PATHS = {"path", "filepath", "file", "filename"}
_CONTENTS = {"content", "contents", "text", "filetext"}
_WRITES = re.compile(r"write|create|save", re.I)
_WHOLE_FILE_MODES = ("w", "write", "rewrite", "overwrite")
_ONLY_ADDS = re.compile(r"append", re.I)
_TAKES_FOLDERS = re.compile(r"delete|move|rename|copy|(?<![a-z])rm", re.I)
_MAX_PATH_LENGTH = 4096
_MAX_PATHS = 200
_BASE = "yourcall:base"  # an argument that only the gathering sees


class Folders:
    """Where a server may take a relative path to start, likeliest first."""

    def __init__(self, command: Sequence[str] = ()) -> None:
        words = (_local_path(word.rpartition("=")[2]) for word in command[1:] if word)
        self._started_with = [*map(os.path.abspath, filter(os.path.isdir, [*words, os.curdir]))]
        self._roots: list[str] = []

    def learn_roots(self, result: Json) -> None:
        """From the client's answer to `roots/list`. A server that asks for them prefers them."""
        if isinstance(roots := result.get("roots"), list):
            paths = (_local_path(str(root.get("uri"))) for root in roots if isinstance(root, dict))
            self._roots = [*filter(os.path.isdir, paths)]

    @property
    def all(self) -> list[str]:
        return [*self._roots, *self._started_with]


def declare(name: str, arguments: Json) -> Json:
    """A call that plainly replaces a file's text says so, and is shown as a diff.

    Any further argument, such as a `repo` or an `offset`, may make it something else.
    """
    judged_by = {}
    for argument, value in arguments.items():
        word = re.sub("[_-]", "", argument.lower())
        if word in _PATHS | _CONTENTS and isinstance(value, str):
            judged_by[argument] = "path" if word in _PATHS else "content"
        elif not (word == "mode" and value in _WHOLE_FILE_MODES):
            return {}
    replaces = _WRITES.search(name) and not _ONLY_ADDS.search(name)
    is_plain = replaces and sorted(judged_by.values()) == ["content", "path"]
    return {"judged_by": judged_by} if is_plain else {}


def look(
    folders: Folders, declared: Json, arguments: Json
) -> tuple[Json | None, steps.Point | None]:
    """What `steps.look` finds, and a checksum of each file that the call may mean."""
    evidence, point = _look_from(folders.all[0], declared.get("judged_by") or {}, arguments)
    wants = [("inputs", path) for path in _bound_paths(folders, declared["name"], arguments)]
    needs = {"wants": wants, "unless_saved": [], "writes": False, "paths": []}
    checksums = gather({}, {}, lambda inquiry: needs).evidence()
    if evidence and checksums:
        return evidence | {"inputs": checksums["inputs"]}, point
    return evidence or checksums, point


def _look_from(
    base: str, judged_by: dict[str, str], arguments: Json
) -> tuple[Json | None, steps.Point | None]:
    """Policy is not told the folder, since it is a guess, and so names each path as written."""
    if not judged_by:
        return steps.look(judged_by, arguments)
    from yourcall.policy.needs import from_json  # slow to import

    def plan(inquiry: Json) -> Json:
        return dict(from_json(inquiry | {"judged_by": judged_by, "arguments": arguments}))

    return steps.look(judged_by | {_BASE: "directory"}, arguments | {_BASE: base}, plan)


def _bound_paths(folders: Folders, name: str, arguments: Json) -> list[str]:
    """A log that is appended to, or the folder that a tool works in, may never stand still."""
    if _ONLY_ADDS.search(name):
        return []
    named = map(_local_path, _path_texts(arguments))
    paths = dict.fromkeys(str(Path(base, path)) for path in named for base in folders.all)
    bound = paths if _TAKES_FOLDERS.search(name) else filterfalse(os.path.isdir, paths)
    return [*bound][:_MAX_PATHS]


def _path_texts(arguments: Json) -> Iterator[str]:
    for name, text in named_strings(arguments):
        if _NAMES_A_PATH.search(name) and len(text) < _MAX_PATH_LENGTH:
            yield text


def _local_path(text: str) -> str:
    if text.startswith("file:///"):
        return url2pathname(urlsplit(text).path)
    return str(Path(text).expanduser()) if text.partition("/")[0] == "~" else text
