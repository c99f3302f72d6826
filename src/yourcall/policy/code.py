"""Looks through a snippet of Python, JavaScript, Ruby, Perl or PHP for calls known to be risky."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache

from yourcall.policy.rulebook import book

_LITERAL = re.compile(
    r"""(?:(?<!\S)\#|(?<![^\s;])//)[^\n]*|\"\"\"(.*?)(?:\"\"\"|\Z)|'''(.*?)(?:'''|\Z)"""
    r"""|"((?:[^"\\\n]|\\.)*+)"?|'((?:[^'\\\n]|\\.)*+)'?|`([^`]*+)`?""",
    re.DOTALL,
)
_ARGUMENTS = re.compile(r"[^()\n]{0,400}(?:\([^()\n]{0,200}\)[^()\n]{0,200}){0,3}")
_SPREAD = re.compile(r"\s{0,80}\[[^\]]{0,2000}")


@cache
def _rules() -> list[tuple[re.Pattern[str], str]]:
    rules = book("code")["rule"]
    return [(re.compile(rule["match"], re.VERBOSE), rule["reason"]) for rule in rules]


def risky_calls(code: str) -> Iterator[tuple[str, str, list[str]]]:
    """A reason or the kind of its argument, the call, and the strings that it is given.

    Last comes `strings`, with every string in the snippet.
    """
    starts: list[int] = []
    strings: list[str] = []

    def blank(literal: re.Match[str]) -> str:
        if literal.lastindex:
            starts.append(literal.start())
            strings.append(literal[literal.lastindex])
        return ("_" if literal.lastindex else " ") * len(literal[0])

    bare = _LITERAL.sub(blank, code)
    for pattern, reason in _rules():
        for call in pattern.finditer(bare):
            arguments = _SPREAD.match(bare, call.end()) or _ARGUMENTS.match(bare, call.end())
            end = arguments.end() if arguments else call.end()
            given = strings[bisect_left(starts, call.end()) : bisect_left(starts, end)]
            yield reason, call[0].strip(" .(\n"), given
    yield "strings", "", strings
