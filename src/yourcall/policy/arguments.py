"""Reads the arguments that an action says are a command, SQL or a file change."""

from typing import Any

from yourcall.model.actions import Meaning
from yourcall.model.conditions import MISSING, values_at
from yourcall.model.values import Json
from yourcall.policy import files
from yourcall.policy.assessment import read
from yourcall.policy.findings import Report, TimeBudgetExceeded
from yourcall.policy.site import MAX_PATH_LENGTH

_OPTIONAL = ("content", "replaces", "directory")
_MAX_TIME_LIMITED_LENGTH = 4096


def read_arguments(report: Report, judged_by: dict[str, Meaning], arguments: Json) -> None:
    given: dict[str, list[Any]] = {}
    for name, meaning in judged_by.items():
        if meaning == "unknown":
            report.add("unread_argument", name)
            continue
        path = (name,) if name in arguments else tuple(name.split("."))
        for value in values_at(arguments, path):
            is_words = isinstance(value, list) and all(isinstance(word, str) for word in value)
            if isinstance(value, str) or (is_words and meaning not in _OPTIONAL):
                given.setdefault(meaning, []).append(value)
            elif meaning not in _OPTIONAL or value not in (None, MISSING):
                report.add("bad_argument", name)
    if report.time_limited and _length(given) > _MAX_TIME_LIMITED_LENGTH:
        raise TimeBudgetExceeded
    report.directory = given.get("directory", [""])[0][-MAX_PATH_LENGTH:]
    for kind in ("shell", "sql", "patch"):
        for text in given.get(kind, ()):
            read(report, kind, text)
    new = "\n".join(given["content"]) if "content" in given else None
    old = "\n".join(given.get("replaces", ()))
    for value in given.get("path", ()):
        for file in [value] if isinstance(value, str) else value:
            files.read_change(report, file, new, old)


def _length(given: dict[str, list[Any]]) -> int:
    """A file's lines are read far faster than a script, but once for each path."""
    lengths = {
        meaning: sum(
            len(value) + 1 if isinstance(value, str) else len(" ".join(value)) for value in values
        )
        for meaning, values in given.items()
    }
    lines = lengths.pop("content", 0) + lengths.pop("replaces", 0)
    paths = sum(1 if isinstance(value, str) else len(value) for value in given.get("path", ()))
    return sum(lengths.values()) + lines * paths // 4
