"""What else in a script can steer one of its commands, such as to another database or cluster."""

import shlex
from itertools import islice, takewhile

from yourcall.policy.findings import Report
from yourcall.policy.shell.calls import Call, programs

SEPARATOR = "; "
_MAX_PARTS = 8
_MAX_LENGTH = 300


def of(report: Report, call: Call) -> str | None:
    """Variables and input, then wrappers and earlier commands. None if it is too much to name."""
    before = [*islice(takewhile(lambda each: each is not call, report.calls), _MAX_PARTS + 1)]
    if len(before) + len(report.settings) > _MAX_PARTS:
        return None
    parts = [*report.settings, *(_own_words(each, call) for each in before)]
    if "/" in call.words[0] and call.program.name in programs():  # it may be another program
        parts.append(call.words[0])
    text = SEPARATOR.join(parts)
    return text if len(text) <= _MAX_LENGTH else None


def _own_words(other: Call, call: Call) -> str:
    is_around = other.wraps and other.words[-len(call.words) :] == call.words
    return shlex.join(other.words[: -len(call.words)] if is_around else other.words)
