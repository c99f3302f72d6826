"""JSON and YAML files that people write."""

import json
import re
from typing import Any

import click

from yourcall.model.errors import Invalid
from yourcall.model.values import MAX_BODY, Json, too_deep, too_large

_STRING_OR_COMMENT = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|//[^\n]*')


def read_document(path: str) -> Json:
    """The object in a file, or on standard input for `-`. Both parsers read a BOM.

    JSON may have `//` comments.
    """
    import yaml

    class Loader(yaml.SafeLoader):
        def compose_node(self, parent: Any, index: Any) -> Any:
            if self.check_event(yaml.AliasEvent):
                raise ValueError("aliases (*name) are not supported; write the value out")
            return super().compose_node(parent, index)

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            return _unique(self.construct_pairs(node, deep))

    try:
        with click.open_file(path, "rb") as file:
            raw = file.read(MAX_BODY + 1)
        if len(raw) > MAX_BODY:
            raise too_large(path)
        if path.lower().endswith(".json"):
            found = json.loads(_STRING_OR_COMMENT.sub(rb"\1", raw), object_pairs_hook=_unique)
        else:
            found = yaml.load(raw, Loader)
    except RecursionError:
        raise too_deep(path) from None
    except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
        raise Invalid(f"Cannot read {path}: {error}") from None
    if not isinstance(found, dict):
        raise Invalid(f"{path} must hold an object, with a name for each value.")
    return found


def _unique(pairs: list[tuple[Any, Any]]) -> Json:
    found: Json = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"`{name}` is given twice")
        found[name] = value
    return found
