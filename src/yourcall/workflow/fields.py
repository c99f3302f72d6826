"""The `{{ name.path }}` fields in a node's templates. What they are filled with is never read."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from yourcall.model.errors import Invalid
from yourcall.model.values import MAX_PAYLOAD, encode, too_large

BUILT_IN = ("input", "previous", "feedback", "round")
_FIELD = re.compile(r"\{\{ {0,8}([\w-][\w.-]{0,300}) {0,8}\}\}")

Lookup = Callable[[str], Any]


def named_in(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield from _FIELD.findall(template)
    elif isinstance(template, dict | list):
        for part in template.values() if isinstance(template, dict) else template:
            yield from named_in(part)


def sole_field(template: Any) -> str | None:
    """If the template is one field and nothing else: that field."""
    found = _FIELD.fullmatch(template) if isinstance(template, str) else None
    return found[1] if found else None


def find(field: str, lookup: Lookup) -> Any:
    """A node that has not run has nothing, at any path."""
    name, *path = field.split(".")
    if (value := lookup(name)) is None:
        return None
    try:
        for step in path:
            value = value[int(step)] if isinstance(value, list) else value[step]
    except (LookupError, TypeError, ValueError):
        raise Invalid(f"`{name}` has no `{'.'.join(path)}`.") from None
    return value


def fill(template: Any, lookup: Lookup) -> Any:
    """A string that is one field and nothing else becomes that value, whatever its type."""
    room = MAX_PAYLOAD

    def value_of(field: re.Match[str]) -> Any:
        nonlocal room
        value = find(field[1], lookup)
        if (room := room - len(encode(value))) < 0:
            raise too_large("The filled template")
        return value

    def filled(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: filled(item) for key, item in part.items()}
        if isinstance(part, list):
            return [filled(item) for item in part]
        if not isinstance(part, str):
            return part
        if whole := _FIELD.fullmatch(part):
            return value_of(whole)
        return _FIELD.sub(lambda field: as_text(value_of(field)), part)

    return filled(template)


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, indent=2)
