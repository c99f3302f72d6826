"""Guesses the risk of a program that has no rule, from the words of its command.

Most tools are called as `tool [noun…] verb`, and the first clear verb says what happens. What
follows that verb is a name, and cannot make it harmless.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from yourcall.policy.rulebook import book, names
from yourcall.policy.shell.calls import Call
from yourcall.policy.shell.patterns import applies, is_package
from yourcall.policy.site import Site

Tokens = tuple[str, ...]

_SUBCOMMAND = re.compile(
    r"[:/+]?[A-Za-z][\w:-]{0,80}(?:(?:\.[a-z_]{4,20}){1,3}|/(?:up|down|fresh|all|redo))?"
)
_NOT_A_TASK = re.compile(r"\.(?:json|yaml|toml|html|conf|java|lock|jpeg|ipynb|proto|xlsx|docx)$")
_TOKEN = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])")
_SCRIPT_ENDING = re.compile(r"\.[a-z\d]{1,4}$")
_SCRIPT = re.compile(r"\.(?:[cm]?js|ts|sh|py|rb|exs|ps1)$")
_VERSIONED = re.compile(r"@[\w-]+/[\w.-]+(?:@\S+)?|[\w./-]+(?:@[\^~v]?|==)\d[\d.]*|git\w+\.com/\S+")
_CMDLET = re.compile(r"[A-Z][a-z]+-[A-Z]\w+")
_CAMEL = re.compile(r"[A-Z][a-z]+[A-Z]")
_MAX_SUBCOMMANDS = 6
_ANEW = {"reset", "fresh", "refresh"}
_TAKING_AWAY = ("destroying_options", "deletes", "empties")


@dataclass(slots=True)
class _Verb:
    word: str
    before: Tokens
    after: Tokens
    rest: Tokens  # of its own word
    following: list[Tokens]  # the next words
    in_name: bool  # it is part of the name of a script or a task
    of_cmdlet: bool  # or of one such as `Remove-Mailbox`

    def near(self, kind: str) -> bool:
        return _any(kind, (*self.before, *self.after[:3]))

    @property
    def subject(self) -> Tokens:
        """The nouns for what it acts on. A word after it is one only in `tool verb noun name`."""
        if self.in_name:
            return self.before[-1:] + self.after[:1]
        is_noun = len(self.before) == 1 and len(self.following) == 2 and not self.rest
        return self.before[-1:] + (self.following[0] if is_noun else ())

    @property
    def singles(self) -> Tokens:
        """The next words that are not compounds. `head` there is a revision."""
        return tuple(word[0] for word in self.following if len(word) == 1 and word[0] != "head")

    def is_noun(self, *kinds: str) -> bool:
        """Words such as `deploy` are also the names of things: `deploy list`, `migrate:make`."""
        return any(_any(kind, self.rest + self.singles) for kind in ("reads", *kinds))


@cache
def _are(kind: str) -> frozenset[str]:
    return frozenset(book("words")["verbs"][kind].split())


def _any(kind: str, tokens: Tokens) -> bool:
    return not _are(kind).isdisjoint(tokens)


def guess(call: Call, site: Site) -> Iterator[str]:
    """The reasons to ask. A task runner's operands are tasks, and each is read by itself."""
    is_runner = call.program.kind == "tasks"
    if is_runner or sum(":" in word and "/" not in word for word in call.operands[:2]) == 2:
        for task in (_task(word, is_runner) for word in call.operands[:20]):
            is_task = _SUBCOMMAND.fullmatch(task) and (is_runner or ":" in task)
            if is_task and not _only_builds(_tokens(task)):
                yield from _read(call, site, [_tokens(task)])
        if is_runner:
            return
    parts = _parts(call)
    is_bare = len(call.operands) - len(call.doubtful) < 2
    # `render` may be a package's script, but as a program it is only a name.
    is_task = len(parts[0]) > 1 or call.via is not None or "." in call.words[0]
    only_shows = not call.operands and call.has("--show", "--list", "--status", "--version")
    if not (only_shows or any(map(_only_builds, parts[not is_task : 1 + is_bare]))):
        yield from _read(call, site, parts)


def _task(word: str, is_runner: bool) -> str:
    """Judge a task's name, without its arguments. Makefiles also separate its words with `/`."""
    task = word.partition("[")[0]
    return task.replace("/", ":") if is_runner and "." not in task else task


def only_reads(call: Call) -> bool:
    return _any("reads", first := tuple(call.operands[:2])) or _any("builds", first)


def _parts(call: Call) -> list[Tokens]:
    """The program's name, and then each word that may be a subcommand."""
    written = call.words[0][-255:].rpartition("/")[2]
    name = written if written.lower() == call.program.name else call.program.name
    parts = [_tokens(_SCRIPT_ENDING.sub("", name))]
    prose = call.values(*filter(names("words", "prose_options"), call.options))
    names_follow = False
    for at, operand in enumerate(call.operands[:_MAX_SUBCOMMANDS]):
        if at and call.operands[at - 1] in _are("runs") and _SCRIPT.search(operand):
            operand = _SCRIPT.sub("", operand.rpartition("/")[2])
        elif operand.startswith("//") and "run" in call.operands[:at]:  # a Bazel target
            operand = operand.rpartition(":")[2]
        is_message = at == len(call.operands) - 1 and operand in prose
        if is_message or not _SUBCOMMAND.fullmatch(operand) or _NOT_A_TASK.search(operand):
            continue
        tokens = _tokens(operand)
        takes_name = any(_any(kind, parts[-1]) for kind in ("makes", "changes", "migrations"))
        is_name = names_follow and not (operand in _are("deletes") or operand in _are("destroys"))
        if is_name or (takes_name and _CAMEL.match(operand)):
            continue
        if at not in call.doubtful:
            parts.append(tokens)
            names_follow |= operand in _are("takes_names") and call.program.name != "aws"
        elif at < 2 or operand in _are("destroys") or operand in _are("deletes"):
            # A word that may be an option's value can make the command risky, but never harmless.
            calming = _are("reads") | _are("trifles") | _are("builds") | _are("makes")
            calming |= {"release"}  # as in `-c Release`
            parts.append(tuple(token for token in tokens if token not in calming))
    return parts


@cache
def _glued() -> list[re.Pattern[str]]:
    """As in `deletetable`, `userdel` and `iamidentitymapping`."""
    verbs = "|".join(book("words")["verbs"]["glued"].split())
    nouns = _are("data") | _are("access") | _are("schemas") | _are("passwords")
    noun = "|".join(sorted(nouns, key=len, reverse=True))
    forms = f"({verbs})(?:all|local|old)?({noun})", f"({noun})({verbs})", "(iam)(.{4,})"
    return [re.compile(form) for form in forms]


@lru_cache(maxsize=4096)
def _tokens(word: str) -> Tokens:
    tokens: list[str] = []
    for token in map(str.lower, _TOKEN.findall(word)):
        pairs = (form.fullmatch(token) for form in _glued()) if len(token) > 5 else ()
        pair = next(filter(None, pairs), None)
        tokens += pair.groups() if pair and token not in _are("reads") else [token]
    return tuple(tokens)


def _only_builds(tokens: Tokens) -> bool:
    return _any("builds", tokens[:1]) and "and" not in tokens


def _read(call: Call, site: Site, parts: list[Tokens]) -> Iterator[str]:
    tokens = tuple(token for part in parts for token in part)
    at = 0
    is_cmdlet = bool(_CMDLET.fullmatch(call.words[0][:80]))
    for number, part in enumerate(parts):
        following = parts[number + 1 : number + 3]
        for shell, token in enumerate(part, start=1):
            at += 1
            ends_word = shell == len(part) and bool(following)
            if token in _are("reads") and not (ends_word and _is_a_thing(part, following[0])):
                return
            verb = _Verb(
                token,
                tokens[: at - 1],
                tokens[at:],
                part[shell:],
                following,
                number == 0,
                is_cmdlet and at == 1,
            )
            reason = _loss(verb) or _migration(verb) or _change(call, site, verb)
            if reason and reason != "harmless":
                yield reason
            if reason == "deletes_resources" and verb.near("access"):
                yield "changes_access"
            if reason or (token in _are("makes") and number):
                return
    if not _any("builds", tokens) and call.program.kind != "tasks":
        yield from _options(call, site, tokens)


def _is_a_thing(word: Tokens, following: Tokens) -> bool:
    """Whether a verb for reading is a noun here, as in `view delete` or `access-list update`."""
    if len(following) != 1:
        return False
    loses = _any("deletes", following) or _any("destroys", following)
    if len(word) > 1:
        return loses or _any("changes", following)
    return loses and _any("also_nouns", word)


def _options(call: Call, site: Site, tokens: Tokens) -> Iterator[str]:
    """Older tools have their verb as an option: `--delete`, `--drop-tables`, `-addUser`."""
    for name, values in call.options.items():
        if not 4 < len(name) < 40 or any(value[:1].isdigit() for value in values):
            continue
        verb, *nouns = _tokens(name) or ("",)
        subject = tuple(nouns[-1:]) or tokens
        is_sweeping = nouns[:1] in ([], ["all"], ["older"])
        takes_away = any(verb in _are(kind) for kind in _TAKING_AWAY)
        installs = name == "--install" or (verb in ("add", "install") and _any("packages", subject))
        migrates = verb in _are("applies") and _any("schemas", subject)
        if (
            (verb in _are("destroying_options") and is_sweeping)
            or (takes_away and (_any("data", subject) or nouns[:1] == ["older"]))
            or (verb in ("hard", "prune") and _any("empties", tokens))
        ):
            yield "deletes_resources"
        elif verb in _are("changing_options") and _any("access", subject):
            yield "changes_access"
        elif migrates or name in ("--migrate", "-migrate"):
            yield "migrates"
        elif name in ("--deploy", "--publish") and applies("production", call, site):
            yield "deploys"
        elif installs and any(map(is_package, values)):
            yield "adds_dependency"


def _loss(verb: _Verb) -> str | None:
    is_strong = verb.word in _are("destroys")
    if is_strong or verb.word in _are("deletes"):
        if _any("trifles", verb.subject) and not _any("data", verb.before[-1:] + verb.rest):
            return "harmless"
        if verb.in_name and verb.near("access") and not verb.near("data"):
            return "changes_access"
        is_sure = is_strong or verb.near("data") or not verb.in_name or verb.of_cmdlet
        return "deletes_resources" if is_sure else None
    if verb.word in ("empty", "prune") and not (verb.in_name or verb.rest or verb.near("trifles")):
        return "deletes_resources"
    is_emptied = verb.word in _are("empties") and verb.near("data") and not verb.near("trifles")
    return "deletes_resources" if is_emptied and not verb.near("passwords") else None


def _migration(verb: _Verb) -> str | None:
    if verb.word in ("migrate", "automigrate"):
        if verb.near("not_databases") or verb.is_noun("prepares"):
            return "harmless"
        return "resets_database" if _ANEW.intersection(verb.after) else "migrates"
    is_run = verb.word in _are("runs") and _any("migrations", verb.before + verb.after[:2])
    if is_run or (verb.word in _are("applies") and verb.near("schemas")):
        return "harmless" if verb.is_noun("prepares") or verb.near("not_databases") else "migrates"
    if _any("migrations", verb.before[-1:]) and verb.word in (*_ANEW, "repair"):
        return "migrates" if verb.word == "repair" else "resets_database"
    if verb.word == "restore" and {"db", "database"} & {*verb.before, *verb.after[:1]}:
        return "harmless" if verb.is_noun() else "restores"
    made = verb.subject + verb.rest[-1:]
    is_made = verb.word in ("create", "alter", "rename") and _any("structures", made)
    return "migrates" if is_made and not verb.near("migrations") and not verb.in_name else None


def _change(call: Call, site: Site, verb: _Verb) -> str | None:
    leads_name = verb.in_name and not verb.before
    changes = verb.word in _are("changes") or (leads_name and verb.word == "new")
    is_draft = verb.word in _are("makes") and verb.near("drafts")
    is_listed = not verb.in_name and _any("lists", verb.singles)
    if changes and (is_listed or (is_draft and not _any("access", verb.before + verb.rest))):
        return "harmless"
    changes &= (leads_name and verb.near("access")) or not verb.near("local_settings")
    if reason := _access(call, verb, changes) or _release(call, site, verb):
        return reason
    if _installs(call, verb):
        return "adds_dependency"
    if verb.word == "apply" and call.has("-f", "--filename", "--auto-approve", "-auto-approve"):
        return "changes_infrastructure" if applies("live", call, site) else None
    in_production = changes and not _downloads(call) and applies("production", call, site)
    return "changes_production" if in_production else None


def _access(call: Call, verb: _Verb, changes: bool) -> str | None:
    # In `set key value`, a key is no credential.
    of_secrets = verb.near("passwords") and verb.following[:1] != [("key",)]
    if verb.word in _are("grants") or (changes and (verb.near("access") or of_secrets)):
        return "changes_access"
    if changes and (any(map(names("words", "access_options"), call.options)) or _is_to_all(call)):
        return "changes_access"
    if verb.word in ("open", "close", "expose") and not verb.in_name and verb.near("ports"):
        return "changes_firewall"
    is_off = verb.word in ("disable", "off") and verb.near("safeguards")
    return "changes_protection" if is_off else None


def _release(call: Call, site: Site, verb: _Verb) -> str | None:
    word = verb.word
    if word in ("create", "start", "trigger") and verb.near("deployments"):
        return "deploys" if applies("live", call, site) else "harmless"
    if word in _are("releases") and not verb.is_noun("prepares"):
        if word == "release" and not _is_release(verb):
            return None
        if verb.near("unpublished"):
            return "harmless"
        if word == "publish":
            return "publishes"
        if not (_any("destroys", verb.after) or _any("deletes", verb.after)):
            return "deploys" if applies("live", call, site) else "harmless"
    is_pushed = word in ("push", "upload") and (verb.near("packages") or call.has("--publish"))
    return "publishes" if is_pushed else None


def _is_to_all(call: Call) -> bool:
    return any("0.0.0.0/0" in word or word.endswith("::/0") for word in call.words[1:50])


def _downloads(call: Call) -> bool:
    """As in `sync s3://shop-prod ./copy`."""
    sure = [word for at, word in enumerate(call.operands) if at not in call.doubtful]
    return len(sure) > 2 and "://" in sure[-2] and ":" not in sure[-1]


def _installs(call: Call, verb: _Verb) -> bool:
    """A package must be named: `install` alone restores those that are declared."""
    of_packages = verb.near("packages") or any(map(_VERSIONED.fullmatch, call.operands[1:3]))
    of_packages |= call.program.name.endswith("-install") and "/" not in call.words[0]
    if not (verb.word == "install" or (verb.word in ("add", "require") and of_packages)):
        return False
    if not of_packages and (verb.in_name or verb.near("not_packages")):
        return False
    verb_at = next((at for at, word in enumerate(call.operands) if verb.word in word.lower()), -1)
    takes_values = not (of_packages or call.has("-y", "-g", "--global"))
    return any(
        is_package(name) and name not in _are("packages") and name not in _are("not_packages")
        for at, name in enumerate(call.operands)
        if at > verb_at and not (at in call.doubtful and takes_values)
    )


def _is_release(verb: _Verb) -> bool:
    """More often than not `release` names a build, or a thing to look at."""
    if verb.after:
        return _any("release_kinds", verb.after)
    return not (verb.in_name and verb.before) and not verb.near("builds")
