"""Which of the operator's rules apply to an action."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from unicodedata import normalize

from yourcall.model import conditions
from yourcall.model.accounts import fold
from yourcall.model.actions import Definition
from yourcall.model.values import Json
from yourcall.policy.findings import Finding, Report
from yourcall.policy.shell.calls import Call
from yourcall.policy.shell.patterns import compiled
from yourcall.settings.policy import Rule, Several, items


def is_for_agent(rule: Rule, agent: str | None) -> bool:
    return _selects(rule.agent, [agent or ""])


def applies(
    rule: Rule, name: str, definition: Definition, arguments: Json, report: Report
) -> bool | str:
    """Or, if an argument keeps that from being told, its name."""
    # A rule that adds caution also covers a method, by its name without the class.
    names = [name] if rule.effect == "allow" else [name, name.rpartition(".")[2]]
    if not _selects(rule.action, names):
        return False
    if rule.category:
        found = {category for finding in report.findings for category in finding.categories}
        if found.union([definition.category or ""]).isdisjoint(items(rule.category)):
            return False
    if rule.command and not any(_names_call(rule, call, report) for call in report.calls):
        return False
    return conditions.holds(items(rule.when), arguments, definition.arguments_schema)


def excuses(rule: Rule, finding: Finding, report: Report) -> bool:
    """An `allow` answers only for the command or the category that it names."""
    if rule.command and not _names_call(rule, finding.call, report):
        return False
    return not rule.category or set(finding.categories) <= set(items(rule.category))


def excuse_action(rules: list[Rule], definition: Definition, report: Report) -> bool:
    """Whether these `allow` rules cover the action as a whole, and so what it says of itself."""
    for rule in rules:
        if not rule.command and (not rule.category or definition.category in items(rule.category)):
            return True
    by_command = [rule for rule in rules if rule.command and not rule.category]
    return bool(by_command) and all(
        call.wraps or any(_names_call(rule, call, report) for rule in by_command)
        for call in report.calls
    )


def describe(rule: Rule) -> str:
    selectors = rule.agent, rule.action, rule.category, rule.command, rule.when
    return "; ".join(", ".join(items(selector)) for selector in selectors if selector)


def _names_call(rule: Rule, call: Call | None, report: Report) -> bool:
    """An `allow` must match the whole of a local command, or of a wrapper around it."""
    whole = rule.effect == "allow"
    while call:
        patterns = () if whole and call.remote else map(compiled, items(rule.command))
        if any(pattern.matches(call, report.site, whole=whole) for pattern in patterns):
            return True
        call = call.via if whole else None
    return False


def _selects(selector: Several, names: Iterable[str]) -> bool:
    """Globs, of which those that begin with `!` take away."""
    globs = items(selector)
    if not globs:
        return True
    folded = [*map(_plain, names)]
    hit = [g for g in globs if any(fnmatchcase(name, _plain(g).lstrip("!")) for name in folded)]
    if any(glob.startswith("!") for glob in hit):
        return False
    return bool(hit) or all(glob.startswith("!") for glob in globs)


def _plain(name: str) -> str:
    """A Chinese keyboard may type full-width letters, and a rule must not miss for that."""
    return fold(normalize("NFKC", name))
