"""The pieces that a request is shown in, whether on a page, in a terminal or in a chat."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from yourcall.model.templates import escape_invisible
from yourcall.model.values import Json
from yourcall.story.catalogue import Words

_CODE_NAMES = {"command", "cmd", "sql", "query", "script", "code", "statement", "preview", "diff"}
_EDITS = {f"new_{name}": f"old_{name}" for name in ("string", "str", "text", "content")}
_MAX_SPREAD = 30


@dataclass
class Fact:
    label: str
    value: str
    is_code: bool = False
    was: str | None = None  # what it would have been, or was last time


@dataclass
class Link:
    label: str
    url: str  # always http or https


@dataclass
class Block:
    """All its text has been through `escape_invisible`, and none of it is cut short."""

    title: str
    text: str = ""
    facts: list[Fact] = field(default_factory=list)
    items: list[str] = field(default_factory=list)
    tone: Literal["plain", "warning", "prose"] = "plain"  # a page formats prose as Markdown
    links: list[Link] = field(default_factory=list)


def spell(words: Words, value: Any) -> str:
    """A JSON value as a person would write it."""
    if isinstance(value, bool):
        return words("value.yes" if value else "value.no")
    if value is None or value in ("", [], {}):
        return words("value.none" if value is None else "value.empty")
    if isinstance(value, list) and all(_is_phrase(item) for item in value):
        return "\n".join(escape_invisible(str(item)) for item in value)
    if isinstance(value, dict | list):
        return escape_invisible(json.dumps(value, ensure_ascii=False, indent=2))
    return escape_invisible(str(value))


def facts(words: Words, values: Json, before: Json | None = None, prefix: str = "") -> list[Fact]:
    """Labelled values. A small object is spread out, and what differs from `before` is marked."""
    found = []
    replaced = {} if before is not None else _replacements(values)
    for name, value in values.items():
        if name in replaced.values():
            continue
        if name in replaced:
            taken_out = escape_invisible(values[replaced[name]])
            found.append(
                Fact(prefix + words("value.change"), escape_invisible(value), True, taken_out)
            )
            continue
        label = prefix + escape_invisible(words.label(name), lines=False)
        old = value if before is None else before.get(name)
        is_small = isinstance(value, dict) and 0 < len(value) <= _MAX_SPREAD
        if is_small and isinstance(old, dict) and old.keys() == value.keys():
            found += facts(words, value, None if before is None else old, f"{label} › ")
            continue
        is_tree = isinstance(value, dict | list) and spell(words, value)[0] in "[{"
        is_code = is_tree or (name.lower() in _CODE_NAMES and isinstance(value, str))
        was = None if old == value else spell(words, old)
        found.append(Fact(label, spell(words, value), is_code, was))
    return found


def _replacements(values: Json) -> dict[str, str]:
    """The name of an edit's new text, with that of the text it replaces."""
    for new, old in _EDITS.items():
        if isinstance(values.get(new), str) and isinstance(values.get(old), str):
            return {new: old}
    return {}


def _is_phrase(value: Any) -> bool:
    return type(value) in (int, float) or (isinstance(value, str) and value.splitlines() == [value])
