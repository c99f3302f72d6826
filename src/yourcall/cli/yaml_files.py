"""The one reader of YAML. It keeps the line on which each place stands."""

import math
import re
from itertools import count
from typing import Any

import yaml

from yourcall.model.errors import Invalid, TooLarge
from yourcall.model.values import MAX_DEPTH, MAX_PAYLOAD, Json, too_deep, too_large

_MAX_VALUES = 500_000  # an alias counts each time that it is used
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
_TEXT_PLACES = re.compile(
    r"(?i)\s*(?:title|description|name|deadline)\s*"  # of a goal or a graph
    r"|nodes\.[^.]+\.(?:name|properties\.(?:prompt|instructions|reason))"
)
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,100})(\.\d+)?([eE][+-]?\d+)?|-?\.\d+", re.ASCII)


def parse(raw: bytes) -> tuple[Any, dict[str, int]]:
    """Only what JSON would take for a number, a boolean or null is one: `NO` and `010` are text.

    So is the value of a key that names text, such as the title `1.10`.
    """
    if len(raw) > MAX_PAYLOAD:
        raise too_large("The file")
    lines: dict[str, int] = {}
    try:
        root = yaml.compose(raw, yaml.BaseLoader)
        return root and _value(root, "", 0, lines, count()), lines
    except RecursionError:
        raise too_deep("The file") from None
    except (yaml.YAMLError, ValueError, TypeError) as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise Invalid(f"This is not valid YAML: {cause}") from None


def line_of(location: str, lines: dict[str, int]) -> int | None:
    """Of the place, or else of the nearest that holds it."""
    while location and location not in lines:
        location = location[: max(location.rfind("."), location.rfind("["), 0)]
    return lines.get(location)


def _value(
    node: yaml.Node, location: str, depth: int, lines: dict[str, int], seen: "count[int]"
) -> Any:
    if depth > MAX_DEPTH:
        raise too_deep("The file")
    if next(seen) > _MAX_VALUES:
        raise TooLarge(f"The file holds more than {_MAX_VALUES} values.")
    lines.setdefault(location, node.start_mark.line + 1)
    if isinstance(node, yaml.ScalarNode):
        value = node.value if node.style else _plain(node.value)
        return node.value if value is not None and _TEXT_PLACES.fullmatch(location) else value
    if isinstance(node, yaml.SequenceNode):
        items = enumerate(node.value)
        return [_value(item, f"{location}[{at}]", depth + 1, lines, seen) for at, item in items]
    found: Json = {}
    for key, item in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise ValueError(f'line {line}: put a template in quotes, as in "{{{{ input }}}}"')
        if key.value in found:
            raise ValueError(f"line {line}: {key.value!r} is given twice")
        lines[inner := f"{location}.{key.value}".lstrip(".")] = line
        found[key.value] = _value(item, inner, depth + 1, lines, seen)
    merged = found.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        found = dict(other) | found
    return found


def _plain(text: str) -> Any:
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        return text
    return int(text) if text.lstrip("-").isdigit() else float(text)
