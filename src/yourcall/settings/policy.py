"""The operator's policy: `[policy]` and its `[[policy.rules]]`."""

import re
from datetime import date
from difflib import get_close_matches
from typing import Literal, get_args

from yourcall.model import conditions
from yourcall.model.caps import Cap
from yourcall.model.states import Level
from yourcall.model.templates import Wording
from yourcall.model.values import Body, Name, Text

Category = Literal[
    "database_migration",
    "production_deploy",
    "delete_resources",
    "add_dependency",
    "security_config_change",
    "reveal_secret",
    "publish",
    "send_message",
    "spend_money",
    "change_machine",
    "weaken_checks",
]
CATEGORIES: tuple[Category, ...] = get_args(Category)
Effect = Literal["allow", "ask", "forbid"]
Several = Text | tuple[Text, ...] | None
_SELECTORS = ("team", "agent", "action", "category", "command", "when")
_SEVERAL_IN_ONE = re.compile("[,，、;|]")
_NOT_ONE_COMMAND = re.compile(r"""^\s*[-!]|&&|[;<>`'"\n]|\$\(|(?:^|\s)\||\|(?:\s|$)|^\s*\w+=""")


class Rule(Body, frozen=True, kw_only=True):
    """It applies where all its selectors do. A list is any of its items, but all of `when`."""

    team: Several = None
    agent: Several = None
    action: Several = None
    category: Several = None
    command: Several = None
    context: tuple[Text, ...] | None = None  # what else may steer the command, as alternatives
    when: Several = None
    effect: Effect
    roles: Name | tuple[Name, ...] = ()
    risk: Level | None = None
    urgency: Level | None = None
    reason: Wording | None = None
    until: date | None = None  # its last day, in UTC
    # Of a rule that allows:
    cap: Cap | None = None
    arguments: tuple[Text, ...] | None = None  # the only ones that a call may have
    max_risk: Level | None = None
    repeats: bool = True  # whether it covers an irreversible call just like one that has run

    def has_ended(self, today: date) -> bool:
        return self.until is not None and self.until < today

    def __post_init__(self) -> None:
        given = {
            name: getattr(self, name) for name in _SELECTORS if getattr(self, name) is not None
        }
        if not given:
            raise ValueError('A rule must say what it applies to. For all, write action = "*"')
        for name, value in given.items():
            if not items(value) or not all(item.strip(" !") for item in items(value)):
                raise ValueError(f"`{name}` is empty")
        for name in ("team", "agent", "action", "category", "roles"):
            for item in filter(_SEVERAL_IN_ONE.search, items(getattr(self, name))):
                listed = ", ".join(f'"{each.strip()}"' for each in _SEVERAL_IN_ONE.split(item))
                raise ValueError(f"`{name}` is one name, {item!r}. For several, write [{listed}]")
        if self.when and not self.action:
            raise ValueError("`when` needs an `action`, whose arguments it is about")
        if self.context is not None and not (self.command and self.context):
            raise ValueError('`context` needs a `command`, and a list such as ["", "cd app"]')
        if self.effect != "ask" and (self.roles or self.risk or self.urgency):
            raise ValueError('`roles`, `risk` and `urgency` need effect = "ask"')
        if self.effect != "allow" and (self.cap or self.max_risk or not self.repeats):
            raise ValueError('`cap`, `max_risk` and `repeats` need effect = "allow"')
        if self.effect != "allow" and self.arguments is not None:
            raise ValueError('`arguments` needs effect = "allow"')
        if self.cap and self.cap.of and not self.action:
            raise ValueError("A `total` needs an `action`, whose argument it adds up")
        if self.cap and self.cap.of and self.cap.of not in (self.arguments or [self.cap.of]):
            raise ValueError(f"The cap adds up {self.cap.of!r}, which is not in `arguments`")
        for text in items(self.when):
            conditions.parse(text)
        for text in (each for each in items(self.command) if not is_one_command(each)):
            raise ValueError(f"`command` must be one program and its words, unquoted, not {text!r}")
        for name in set(items(self.category)).difference(CATEGORIES):
            # Agents may make up categories, so only what looks like a slip is refused.
            # A rule may be older than the last six, which must therefore be very close.
            near = get_close_matches(name.lower(), CATEGORIES[:5], 1, 0.5)
            for meant in near or get_close_matches(name.lower(), CATEGORIES[5:], 1, 0.9):
                raise ValueError(f"There is no `category` {name!r}. Did you mean {meant!r}?")


class Policy(Body, frozen=True, kw_only=True):
    require_approval_for: tuple[Category, ...] = CATEGORIES
    production: tuple[Name, ...] = ()  # beside the usual names
    not_production: tuple[Name, ...] = ()
    rules: tuple[Rule, ...] = ()


def is_one_command(pattern: str) -> bool:
    return not _NOT_ONE_COMMAND.search(pattern)


def items(value: Several) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value or ()
