"""JSON and YAML files that people write."""

import json
import re
from typing import Any

import click

from yourcall.model.errors import Invalid
from yourcall.model.values import MAX_BODY, Json, too_deep, too_large

_STRING_OR_COMMENT = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|//[^\n]*')


def read_document(path: str) -> Json:
    """The object in a file, or on standard input for `-`."""
    return read_with_lines(path)[0]


def read_with_lines(path: str, shape_error: str | None = None) -> tuple[Json, dict[str, int]]:
    """Also the line of each place, in YAML. Both parsers read a BOM, and JSON may have comments."""
    from yourcall.cli import yaml_files

    lines: dict[str, int] = {}
    try:
        with click.open_file(path, "rb") as file:
            raw = file.read(MAX_BODY + 1)
        if len(raw) > MAX_BODY:
            raise too_large(path)
        if path.lower().endswith(".json"):
            found = json.loads(_STRING_OR_COMMENT.sub(rb"\1", raw), object_pairs_hook=_unique)
        else:
            found, lines = yaml_files.parse(raw)
    except RecursionError:
        raise too_deep(path) from None
    except (OSError, ValueError, TypeError, Invalid) as error:
        raise Invalid(f"Cannot read {path}: {error}") from None
    if not isinstance(found, dict):
        raise Invalid(shape_error or f"{path} must hold an object, with a name for each value.")
    return found, lines


def _unique(pairs: list[tuple[Any, Any]]) -> Json:
    found: Json = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"`{name}` is given twice")
        found[name] = value
    return found
