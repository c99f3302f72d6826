"""How requests like one were decided, and what sets it apart from those that were approved."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations
from typing import Any, Literal, NotRequired, TypedDict

from yourcall.model.actions import Definition
from yourcall.model.precedents import Case
from yourcall.model.values import Json
from yourcall.policy.learning import columns, commands
from yourcall.policy.learning.columns import Column
from yourcall.policy.site import Site

_MIN_APPROVALS = 5  # fewer say nothing of what is usual
_MIN_SHARE_REPEATED = 0.6
_MAX_COLUMNS = 24
_MAX_PAIRS = 3
_SQL_VALUE = re.compile(r"'[^']*'|\b\d+\b")


class Bounds(TypedDict):
    """Of a number in what was approved. As text, so that each is exact."""

    name: str
    least: str
    most: str


class Oddity(TypedDict):
    kind: Literal["above", "above_like", "below", "new", "refused", "together", "same_refused"]
    name: str
    value: Any
    count: int  # of the refusals, where there were any
    like: NotRequired[Any]  # the other argument's value, under which the number is high


class Precedent(TypedDict):
    about: str | None  # the kind of command, or the currency, if only those were compared
    decided: int
    approved: int
    edited: int
    rejected: int
    bounds: list[Bounds]
    unusual: list[Oddity]


def precedent(
    site: Site, definition: Definition, arguments: Json, cases: Sequence[Case]
) -> Precedent:
    about = None
    if name := commands.script_argument(definition):
        about, cases = _of_same_command(site, name, definition, arguments, cases)
        arguments = {name: arguments.get(name)}
    declared = {it for it, meaning in (definition.judged_by or {}).items() if meaning == "sql"}
    for name in declared | {it for it, value in arguments.items() if columns.is_sql(value)}:
        shape = _statement_shape(arguments.get(name))
        cases = [c for c in cases if _statement_shape((c.arguments or {}).get(name)) == shape]
    units = {path: it for path, it in columns.flattened(arguments) if columns.is_unit(path, it)}
    in_units = [c for c in cases if units and all(_values(c).get(k) == v for k, v in units.items())]
    if in_units:
        about, cases = " ".join(map(str, units.values())), in_units
    verdicts = Counter(case.verdict for case in cases)
    found: Precedent = {
        "about": about,
        "decided": len(cases),
        "approved": verdicts["approve"],
        "edited": verdicts["modify"],
        "rejected": verdicts["reject"],
        "bounds": [],
        "unusual": [],
    }
    read = [case for case in cases if case.arguments is not None]
    same = [c for c in read if all((c.arguments or {}).get(k) == v for k, v in arguments.items())]
    if refusals := sum(case.verdict != "approve" for case in same):
        found["unusual"].append(
            {"kind": "same_refused", "name": "", "value": None, "count": refusals}
        )
    earlier = [(_values(c), c.verdict == "approve") for c in read]
    kept = [_kept_by_edit(c) for c in read if c.edited]
    own = dict([*columns.flattened(arguments)][:_MAX_COLUMNS])
    complete = []
    for path, value in own.items():
        given = [(values[path], ok) for values, ok in earlier if path in values]
        values = [*(each for each, _ in given), value]
        column = columns.of_argument(path, values, definition, reads_text=True)
        approved = [ok for _, ok in given]
        if column.kind == "number" and units and not in_units:  # no earlier number compares
            continue
        complete += [column] if len(given) == len(earlier) else []
        if column.kind == "number" and any(approved):
            numbers = [number for number, ok in zip(column.values, approved, strict=False) if ok]
            least, most = (f"{each.normalize():f}" for each in (min(numbers), max(numbers)))
            found["bounds"].append({"name": ".".join(path), "least": least, "most": most})
        is_agreed = column.kind != "number" and any((path, value) in each for each in kept)
        if not (refusals or is_agreed):
            found["unusual"] += _oddities(column, approved, value)
    if not found["unusual"]:
        found["unusual"] += [*_of_pairs(complete, [ok for _, ok in earlier], own)][:_MAX_PAIRS]
    return found


def _statement_shape(statement: object) -> list[str]:
    """Without its values. Deleting one session is no precedent for deleting all users."""
    return _SQL_VALUE.sub("?", str(statement)).lower().split()


def _values(case: Case) -> dict[columns.Path, Any]:
    return dict(columns.flattened(case.arguments or {}))


def _kept_by_edit(case: Case) -> list[tuple[columns.Path, Any]]:
    """Whoever lowered an amount had nothing against the account that it went to."""
    proposed = _values(case)
    return [(at, it) for at, it in columns.flattened(case.edited or {}) if proposed.get(at) == it]


def _of_pairs(
    table: list[Column], approved: list[bool], given: dict[columns.Path, Any]
) -> Iterator[Oddity]:
    """Values that are each usual may be unusual together."""
    categories = [column for column in table if column.kind == "category"]
    like = {
        column.path: {
            row for row in range(len(approved)) if column.values[row] == column.values[-1]
        }
        for column in categories
    }
    for one, other in combinations(like, 2):
        rows = like[one] & like[other]
        if len(rows) > 1 and not any(approved[row] for row in rows):
            name = ", ".join(map(".".join, (one, other)))
            value = [given[one], given[other]]
            yield {"kind": "together", "name": name, "value": value, "count": len(rows)}
    for number in (column for column in table if column.kind == "number"):
        own = number.values[-1]
        for path, rows in like.items():
            usual = [number.values[row] for row in rows if approved[row]]
            if len(usual) >= _MIN_APPROVALS and own > columns.SCALE_FACTOR * max(usual) > 0:
                yield {
                    "kind": "above_like",
                    "name": ".".join(number.path),
                    "value": f"{own.normalize():f}",
                    "count": 0,
                    "like": given[path],
                }


def _of_same_command(
    site: Site, name: str, definition: Definition, arguments: Json, cases: Sequence[Case]
) -> tuple[str | None, list[Case]]:
    """Every shell command is one action, but `git push` is no precedent for `rm`."""
    command = commands.asked_about(site, definition, arguments)
    written = str(arguments.get(name)).split()
    if command is None or command.shape.program not in written:
        return None, [c for c in cases if (c.arguments or {}).get(name) == arguments.get(name)]
    words = [command.shape.program, *(w for w in command.words[:1] if w.isalpha())]
    like = [c for c in cases if {*words} <= {*str((c.arguments or {}).get(name)).split()}]
    return " ".join(words), like


def _oddities(column: Column, approved: list[bool], value: Any) -> Iterator[Oddity]:
    """The column's last value is that of the request."""
    *earlier, own = column.values
    usual = [each for each, ok in zip(earlier, approved, strict=True) if ok]
    name = ".".join(column.path)
    if isinstance(own, Decimal):
        if len(usual) >= _MIN_APPROVALS and (own > max(usual) or own <= 0 < min(usual)):
            kind: Literal["above", "below"] = "above" if own > max(usual) else "below"
            yield {"kind": kind, "name": name, "value": f"{own.normalize():f}", "count": 0}
    elif own not in usual:
        if (refusals := earlier.count(own)) and (refusals > 1 or column.is_identifier):
            yield {"kind": "refused", "name": name, "value": value, "count": refusals}
        elif len(usual) >= _MIN_APPROVALS and _is_from_a_few(usual, column):
            yield {"kind": "new", "name": name, "value": value, "count": 0}


def _is_from_a_few(usual: list[Any], column: Column) -> bool:
    """A new order number is no news. A new account is, if payments went to the same few."""
    if column.kind == "category" and all(isinstance(it, str) and " " in it for it in usual):
        # Such as commands, which differ in their last words.
        first_words = {str(it).partition(" ")[0] for it in usual}
        if len(first_words) == 1 and str(column.values[-1]).partition(" ")[0] not in first_words:
            return True
    repeats = 1 - len(set(usual)) / len(usual)
    return repeats >= (_MIN_SHARE_REPEATED if column.kind == "free" else _MIN_SHARE_REPEATED / 2)
