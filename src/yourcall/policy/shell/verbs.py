"""General reasoning about a program that has no rule for the case, from the words of its command.

Most tools are called as `tool [noun…] verb`, and the first clear verb says what happens. What
follows that verb is a name, and cannot take its meaning back.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from yourcall.policy.rulebook import book, names
from yourcall.policy.shell.calls import Call
from yourcall.policy.shell.patterns import applies, is_package
from yourcall.policy.site import Site

_SUBCOMMAND = re.compile(r":?[A-Za-z][\w:-]{0,80}(?:\.[a-z_]{5,20}){0,3}")
_TOKEN = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])")
_GLUED = re.compile(r"(delete|destroy|drop|purge|remove|create|add|set|list|get|show)(.+)")
_SCRIPT_ENDING = re.compile(r"\.[a-z\d]{1,4}$")
_MOST_SUBCOMMANDS = 6


@dataclass(slots=True)
class _Verb:
    word: str
    before: list[str]
    after: list[str]
    qualifiers: list[str]  # the rest of its own word, and any single words that follow
    in_name: bool  # it is part of the name of a script or a task

    def near(self, kind: str) -> bool:
        return not _are(kind).isdisjoint([*self.before, *self.after[:3]])


@cache
def _are(kind: str) -> frozenset[str]:
    return frozenset(book("words")["verbs"][kind].split())


def guess(call: Call, site: Site) -> Iterator[str]:
    """The reasons to ask. A task runner's operands are tasks, and each is read by itself."""
    if call.program.kind == "tasks":
        for task in call.operands[:20]:
            if _SUBCOMMAND.fullmatch(task.partition("[")[0]) and not _only_builds(_tokens(task)):
                yield from _read(call, site, [_tokens(task)])
        return
    written = call.words[0][-255:].rpartition("/")[2]
    name = written if written.lower() == call.program.name else call.program.name
    parts = [_tokens(_SCRIPT_ENDING.sub("", name))]
    prose = call.values(*filter(names("words", "prose_options"), call.options))
    for at, operand in enumerate(call.operands[:_MOST_SUBCOMMANDS]):
        is_message = at == len(call.operands) - 1 and operand in prose
        if is_message or not _SUBCOMMAND.fullmatch(operand):
            continue
        if at not in call.doubtful:
            parts.append(_tokens(operand))
        elif at < 2 or operand in _are("destroys") or operand in _are("deletes"):
            # What may be an option's value can raise suspicion, but never lay it to rest.
            calming = _are("reads") | _are("trifles") | _are("builds") | _are("makes")
            parts.append([token for token in _tokens(operand) if token not in calming])
    if not any(
        map(_only_builds, parts[:1] if len(call.operands) - len(call.doubtful) > 1 else parts[:2])
    ):
        yield from _read(call, site, parts)


def only_reads(call: Call) -> bool:
    return any(word in _are("reads") or word in _are("builds") for word in call.operands[:2])


def _tokens(word: str) -> list[str]:
    tokens: list[str] = []
    for token in map(str.lower, _TOKEN.findall(word)):
        glued = _GLUED.fullmatch(token)  # as in `deletetable`
        is_pair = glued and (glued[2] in _are("data") or glued[2] in _are("access"))
        tokens += glued.groups() if glued and is_pair else [token]
    return tokens


def _only_builds(tokens: list[str]) -> bool:
    return bool(tokens) and tokens[0] in _are("builds") and "and" not in tokens


def _read(call: Call, site: Site, parts: list[list[str]]) -> Iterator[str]:
    tokens = [token for part in parts for token in part]
    at = 0
    for number, part in enumerate(parts):
        singles = [later[0] for later in parts[number + 1 : number + 3] if len(later) == 1]
        for place, token in enumerate(part, start=1):
            at += 1
            if token in _are("reads"):
                return
            verb = _Verb(token, tokens[: at - 1], tokens[at:], part[place:] + singles, number == 0)
            reason = _loss(verb) or _migration(verb) or _change(call, site, verb)
            if reason and reason != "harmless":
                yield reason
            if reason == "deletes_resources" and verb.near("access"):
                yield "changes_access"
            if reason or (token in _are("makes") and number):
                return
    if _are("builds").isdisjoint(tokens):
        yield from _options(call, site)


def _options(call: Call, site: Site) -> Iterator[str]:
    """Older tools have their verb as an option: `--delete`, `--drop-tables`."""
    for name, values in call.options.items():
        if not name.startswith("--") or any(value[:1].isdigit() for value in values):
            continue
        verb, _, noun = name[2:].partition("-")
        if verb in _are("destroying_options") and (noun in ("", "all") or noun in _are("data")):
            yield "deletes_resources"
        elif name == "--migrate":
            yield "migrates"
        elif name in ("--deploy", "--publish") and applies("production", call, site):
            yield "deploys"


def _loss(verb: _Verb) -> str | None:
    is_strong = verb.word in _are("destroys")
    if is_strong or verb.word in _are("deletes"):
        objects = verb.before[-1:] + (verb.after[:1] if verb.in_name else [])
        if not _are("trifles").isdisjoint(objects):
            return "harmless"
        return "deletes_resources" if is_strong or verb.near("data") or not verb.in_name else None
    is_emptied = verb.word in _are("empties") and verb.near("data") and not verb.near("trifles")
    return "deletes_resources" if is_emptied and not verb.near("passwords") else None


def _is_noun(verb: _Verb) -> bool:
    """Words such as `deploy` are also the names of things: `deploy list`, `migrate:make`."""
    return any(word in _are("reads") or word in _are("prepares") for word in verb.qualifiers)


def _migration(verb: _Verb) -> str | None:
    if verb.word in ("migrate", "automigrate"):
        if verb.near("not_databases") or _is_noun(verb):
            return "harmless"
        return "resets_database" if {"reset", "fresh", "refresh"} & {*verb.after} else "migrates"
    is_run = verb.word == "run" and {"migration", "migrations"} & {*verb.before, *verb.after[:1]}
    if is_run or (verb.word in _are("applies") and verb.near("schemas")):
        return "harmless" if _is_noun(verb) else "migrates"
    return None


def _change(call: Call, site: Site, verb: _Verb) -> str | None:
    word = verb.word
    is_cmdlet = word == "new" and not verb.before
    changes = (word in _are("changes") or is_cmdlet) and not verb.near("local_settings")
    if word in _are("grants") or (changes and (verb.near("access") or verb.near("passwords"))):
        return "changes_access"
    if word in _are("releases") and not _is_noun(verb):
        if word == "release" and not _is_release(verb):
            return None
        if verb.near("unpublished"):
            return "harmless"
        if word == "publish":
            return "publishes"
        if (_are("destroys") | _are("deletes")).isdisjoint(verb.after):
            return "deploys" if applies("live", call, site) else "harmless"
    if word == "install" or (word in ("add", "require") and verb.near("packages")):
        last = len(call.operands) - 1
        is_operand = last not in call.doubtful or call.has("-y", "-g", "--global")
        if last >= 0 and is_operand and not verb.in_name:
            name = call.operands[last]
            if word not in name and name not in _are("packages") and is_package(name):
                return "adds_dependency"
    if word == "apply" and call.has("-f", "--filename", "--auto-approve", "-auto-approve"):
        return "changes_infrastructure" if applies("live", call, site) else None
    return "changes_production" if changes and applies("production", call, site) else None


def _is_release(verb: _Verb) -> bool:
    """More often than not `release` names a build, or a thing to look at."""
    if verb.after:
        return not _are("release_kinds").isdisjoint(verb.after)
    return not (verb.in_name and verb.before) and not verb.near("builds")
