"""Judges a change to a file, by where it is and by the lines that come and go."""

import re
from dataclasses import dataclass
from functools import cache

from yourcall.policy import paths
from yourcall.policy.findings import Report
from yourcall.policy.rulebook import book

_HEADER = re.compile(
    r"(?:\+\+\+|---) (?:[ab]/)?([^\t]+)|\*\*\* (?:\w+ File|Move to): (.+)|rename (?:to|from) (.+)"
)
_COMMENT = re.compile(r"(?:#|//|/\*|\*|--|<!--)(?:\s|$)")
_MAX_LINE_LENGTH = 500


@dataclass(frozen=True, slots=True)
class _Rule:
    reason: str
    path: re.Pattern[str]
    added: str | None  # with neither of these, any change to the file counts
    removed: str | None
    anywhere: bool


@cache
def _rules() -> list[_Rule]:
    return [
        _Rule(
            rule["reason"],
            re.compile(rule.get("path", ""), re.VERBOSE),
            rule.get("added"),
            rule.get("removed"),
            "path" not in rule,
        )
        for rule in book("files")["rule"]
    ]


@cache
def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.VERBOSE | re.IGNORECASE)


def read_change(report: Report, path: str, new: str | None, old: str = "") -> None:
    """`new` takes the place of `old`. If it is not known, a file that could matter asks."""
    paths.touch(report, path)
    place = "/" + paths.within_project(report, path).replace("\\", "/").lower()[-_MAX_LINE_LENGTH:]
    if _pattern(book("files")["exempt"]).search(place):
        return
    after = _lines(new or "")
    before = _lines(old)
    for rule in _rules():
        if not rule.path.search(place):
            continue
        if not (rule.added or rule.removed) or (new is None and not rule.anywhere):
            report.add(rule.reason, path)
            continue
        for pattern, lines in ((rule.added, after - before), (rule.removed, before - after)):
            if pattern and lines and any(map(_pattern(pattern).search, lines)):
                report.add(rule.reason, path)


def read_patch(report: Report, patch: str) -> None:
    """A unified diff, or the `*** Begin Patch` format."""
    changes: dict[str, tuple[list[str], list[str]]] = {}
    added: list[str] = []
    removed: list[str] = []
    lines = patch.removeprefix("\ufeff").splitlines()
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        header = _HEADER.match(line)
        if header and (line[0] != "-" or following.startswith("+++ ")):
            path = (header[1] or header[2] or header[3]).strip().strip('"')
            if path != "/dev/null":
                added, removed = changes.setdefault(path, ([], []))
        elif line.startswith(("+", "-")):
            (added if line[0] == "+" else removed).append(line[1:])
    if patch.strip() and not changes:
        report.add("unreadable_patch")
    for path, (added, removed) in changes.items():
        read_change(report, path, "\n".join(added), "\n".join(removed))


def _lines(text: str) -> set[str]:
    """Long lines come in overlapping pieces, which keeps the patterns' time linear."""
    lines = (line.strip().rstrip(",") for line in text.removeprefix("\ufeff").splitlines())
    return {
        line[start : start + _MAX_LINE_LENGTH]
        for line in lines
        if not _COMMENT.match(line)
        for start in range(0, len(line), _MAX_LINE_LENGTH - 100)
    }
