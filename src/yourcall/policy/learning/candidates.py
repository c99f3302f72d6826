"""The rules that one action's past decisions speak for. Each has yet to pass its backtest."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from yourcall.model import conditions
from yourcall.model.precedents import Case
from yourcall.model.values import canonical
from yourcall.policy.learning import columns, commands
from yourcall.policy.learning.columns import Column, Opaque, Path, Pattern
from yourcall.policy.learning.regions import MIN_CASES, Region, regions
from yourcall.policy.site import Site
from yourcall.settings.policy import Rule

_MAX_COLUMNS = 24
_MAX_REFUSED = 30
_MAX_CONDITION_LENGTH = 3000


class Candidate(NamedTuple):
    rule: Rule
    unbounded: list[str]  # the arguments that it leaves open
    strays: int  # refusals among like cases, whose exact values it leaves out


def candidates(site: Site, action: str, cases: Sequence[Case]) -> Iterator[Candidate]:
    if any(char in action for char in "*?[!"):  # a rule would read the name as a pattern
        return
    scripts = []
    by_shape = defaultdict(list)
    for case in cases:
        if case.arguments is None or (case.is_grave and case.verdict == "approve"):
            continue
        if commands.script_argument(case.definition):
            scripts.append(case)
        else:
            values = dict(columns.flattened(case.arguments))
            by_shape[tuple(sorted(values))].append((case, values))
    for paths, group in by_shape.items():
        if len(group) >= MIN_CASES and len(paths) <= _MAX_COLUMNS:
            definition = group[0][0].definition
            table = [columns.of_argument(p, [it[p] for _, it in group], definition) for p in paths]
            table = columns.without_open_payees(table)
            yield from _from_arguments(action, [case for case, _ in group], table)
    yield from _from_scripts(site, action, scripts)


def _from_arguments(action: str, cases: list[Case], table: list[Column]) -> Iterator[Candidate]:
    for region in regions(table, [case.verdict for case in cases]):
        when = [*_conditions(table, region)]
        free = [column for column in table if column.kind == "free"]
        if region.is_approved and free and not when:  # it would say only that every id is alike
            continue
        named = (table[index] for index in region.choices)
        if not region.is_approved and any(map(_is_new_each_time, named)):  # none would come again
            continue
        if region.strays:
            when.append(_exception(table, region))
        if region.is_approved:
            when += (it for it in _always_refused(free, cases, region) if it not in when)
        unbounded = [".".join(column.path) for column in free] if region.is_approved else []
        names = tuple(".".join(column.path) for column in table)
        yield from _candidate(action, cases, region, unbounded, names, when=tuple(when) or None)


def _is_new_each_time(column: Column) -> bool:
    return column.is_identifier and not columns.share_repeated(column.values)


def _conditions(table: list[Column], region: Region) -> Iterator[str]:
    for index, (low, high) in region.ranges.items():
        path = table[index].path
        if low == high:
            yield _condition(path, "==", low)
        else:
            yield from (_condition(path, ">=", low), _condition(path, "<=", high))
    for index, values in region.choices.items():
        path = table[index].path
        if isinstance(pattern := values[0], Pattern):
            yield _condition(path, "matches", pattern.glob)
            if region.is_approved:
                yield from _guards(path, pattern.glob)
        else:
            yield _condition(path, *(("==", values[0]) if len(values) == 1 else ("in", values)))


def _guards(path: Path, glob: str) -> Iterator[str]:
    """`*` would also take in a second address, a way out of a folder, or all that is in it."""
    ways_out = ["*../*", "*/..", "*/.", "*/", "*[[*?\\]*"]
    in_folder = ways_out if re.search(r"[/:_-]\*", glob) else []
    barred = ["*@*@*", "*[,; ]*"] if glob.startswith("*@") else in_folder
    return (_condition(path, "not matches", each) for each in barred)


def _always_refused(free: list[Column], cases: list[Case], region: Region) -> Iterator[str]:
    """Leaves out an order, say, that was never approved, unless a bound explains its refusal."""
    for column in free:
        said = [*zip(column.exact, (case.verdict for case in cases), strict=True)]
        approved = {value for value, verdict in said if verdict == "approve"}
        refused = Counter(it for it, verdict in said if verdict == "reject" and it not in approved)
        refused.update(it for row in region.strays if (it := column.exact[row]) in refused)
        if values := [value for value, count in refused.most_common(_MAX_REFUSED) if count > 1]:
            yield _condition(column.path, "not in", values)


def _exception(table: list[Column], region: Region) -> str:
    """Leaves the strays out by the argument whose values the fewest approvals share with them."""

    def loss(column: Column) -> tuple[int, int, bool]:
        values = {column.exact[row] for row in region.strays}
        shared = sum(column.exact[row] in values for row in region.rows)
        return shared, len(values), column.kind == "free"

    column = min(table, key=loss)
    return _condition(
        column.path, "not in", [*dict.fromkeys(column.exact[r] for r in region.strays)]
    )


def _condition(path: Path, relation: str, value: Any) -> str:
    subject = ".".join(path) if len(path) > 1 else conditions.subject(path[0])
    return f"{subject} {relation} {_written(value)}"


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, Opaque):
        return value.json.decode()
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    return json.dumps(value, ensure_ascii=False)


def _from_scripts(site: Site, action: str, cases: list[Case]) -> Iterator[Candidate]:
    parsed: dict[bytes, commands.Command | None] = {}
    by_shape = defaultdict(list)
    for case in cases:
        assert case.arguments is not None
        name = commands.script_argument(case.definition) or ""
        if (key := canonical([case.arguments.get(name), case.definition.evidence])) not in parsed:
            parsed[key] = commands.asked_about(site, case.definition, case.arguments)
        if command := parsed[key]:
            # The first word is nearly always a subcommand, which gives the others their meaning.
            verb = command.words[0] if command.shape.operands > 1 else None
            by_shape[name, command.shape, verb].append((case, command))
    for (name, shape, _), group in by_shape.items():
        own = [case for case, _ in group]
        positions = zip(*(command.words for _, command in group), strict=True)
        table = [columns.of_word((str(at),), [*words]) for at, words in enumerate(positions)]
        contexts = [command.context for _, command in group]
        around = Column(("context",), "category", contexts, contexts)
        for region in regions([*table, around], [case.verdict for case in own]):
            words = [_either(column, region) for column in table]
            strays = [*dict.fromkeys((own[row].arguments or {}).get(name) for row in region.strays)]
            pattern = shape.pattern(words)
            when = [_condition((name,), "not in", strays)] if strays else []
            when += _guards((name,), pattern) if region.is_approved else ()
            given = Counter(key for row in region.rows for key in own[row].arguments or ())
            names = tuple(sorted(key for key in given if given[key] >= columns.MIN_REPEATS))
            others = [key for key in names if key != name] if region.is_approved else []
            context = tuple(sorted({contexts[row] for row in region.rows}))
            seen = sorted({shape.pattern([_word(it, row) for it in table]) for row in region.rows})
            is_mixed = sum("|" in word for word in words) > 1  # it would cover new combinations
            named = tuple(seen) if is_mixed else pattern
            terms = {"command": named, "context": context, "when": tuple(when) or None}
            yield from _candidate(action, own, region, others, names, **terms)


def _either(column: Column, region: Region) -> str:
    return "|".join(sorted({_word(column, row) for row in region.rows}))


def _word(column: Column, row: int) -> str:
    value = column.values[row]
    return value.glob if isinstance(value, Pattern) else str(value)


def _candidate(
    action: str,
    cases: list[Case],
    region: Region,
    unbounded: list[str],
    names: tuple[str, ...],
    **terms: Any,
) -> Iterator[Candidate]:
    """Nothing, if its values cannot be written in a rule that a person could read."""
    agents = tuple(sorted({cases[row].agent or "" for row in region.rows}))
    texts = *(terms["when"] or ()), *terms.get("context", ())
    if any(len(text) > _MAX_CONDITION_LENGTH or "«" in text for text in texts):  # or a mask
        return
    terms["arguments"] = names if region.is_approved else None
    with suppress(ValueError):
        effect = "allow" if region.is_approved else "forbid"
        rule = Rule(agent=agents, action=action, effect=effect, **terms)  # type: ignore[arg-type]
        yield Candidate(rule, unbounded, len(region.strays))
