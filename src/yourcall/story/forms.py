"""Forms made from a JSON Schema or from values, and the values that a person typed into them."""

import json
import math
import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from yourcall.model.errors import Invalid
from yourcall.model.templates import escape_invisible
from yourcall.model.values import Json
from yourcall.story.catalogue import Words

Control = Literal["line", "text", "number", "choice", "lines", "json", "secret"]
_DEEPEST = 4
_MAX_SPREAD = 30
_ABSENT: Any = object()


@dataclass
class Field:
    path: tuple[str, ...]
    label: str
    control: Control
    text: str  # its present value, as typed
    required: bool = False
    nullable: bool = False
    hint: str = ""
    choices: list[tuple[str, str, Any]] = field(default_factory=list)  # typed, shown, meant

    @property
    def name(self) -> str:
        return ".".join(self.path)


def fields(words: Words, schema: Json | None, values: Json | None) -> list[Field]:
    """A field for each of the `values`, or without any, for each property of the schema."""
    root = schema or {}
    return _spread(words, root, root, values, (), "")


def _spread(
    words: Words, root: Json, schema: Json, values: Json | None, path: tuple[str, ...], prefix: str
) -> list[Field]:
    found = []
    properties = _mapping(schema.get("properties"))
    for name in properties if values is None else values:
        part, nullable = _resolve(root, properties.get(name))
        value = part.get("default", _ABSENT) if values is None else values[name]
        title = part.get("title") if values is None else None
        label = prefix + escape_invisible(str(title or words.label(name)), lines=False)
        if "const" in part and values is not None:
            continue
        if isinstance(value, dict) and 0 < len(value) <= _MAX_SPREAD and len(path) < _DEEPEST:
            found += _spread(words, root, part, value, (*path, name), f"{label} › ")
            continue
        control, choices = _control(words, part, value)
        needed = schema.get("required")
        required = values is None and isinstance(needed, list) and name in needed
        hint = escape_invisible(str(part.get("description", "")))
        text = _typed(control, value)
        found.append(Field((*path, name), label, control, text, required, nullable, hint, choices))
    return found


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _resolve(root: Json, part: Any) -> tuple[Json, bool]:
    """Look through references and "this or null". The schema is an agent's, and may be anything."""
    part = _mapping(part)
    nullable = False
    for _ in range(_DEEPEST):
        rest = {key: value for key, value in part.items() if key not in ("$ref", "anyOf")}
        if isinstance(reference := part.get("$ref"), str):
            target = root
            for step in reference.split("/")[1:]:
                target = _mapping(target.get(step))
            part = target | rest
        elif isinstance(options := part.get("anyOf"), list):
            others = [option for option in options if option != {"type": "null"}]
            nullable = len(others) < len(options)
            part = _mapping(others[0]) | rest if len(others) == 1 else rest
    return part, nullable


def _control(words: Words, part: Json, value: Any) -> tuple[Control, list[tuple[str, str, Any]]]:
    kind = part.get("type")
    if isinstance(members := part.get("enum"), list):
        return "choice", [
            (_typed("choice", each), escape_invisible(str(each)), each) for each in members
        ]
    if kind == "boolean" or isinstance(value, bool):
        return "choice", [("true", words("value.yes"), True), ("false", words("value.no"), False)]
    if kind in ("integer", "number") or isinstance(value, int | float):
        return "number", []
    if kind == "string" or isinstance(value, str) or (kind is None and value is _ABSENT):
        is_long = isinstance(value, str) and (len(value) > 80 or not value.isprintable())
        return "text" if is_long else "line", []
    items = value if isinstance(value, list) else []
    of_text = items or _mapping(part.get("items")).get("type") == "string"
    if of_text and all(
        isinstance(item, str) and item.strip().splitlines() == [item] for item in items
    ):
        return "lines", []
    return "json", []


def _typed(control: Control, value: Any) -> str:
    if value is _ABSENT or value is None:
        return ""
    if control == "lines":
        return "\n".join(value)
    if isinstance(value, str) and control != "json":
        return value
    return json.dumps(value, ensure_ascii=False, indent=2)


def read(form: list[Field], typed: Mapping[str, str], values: Json | None) -> Json:
    """`values` with what the person changed, by field name; without any, all they typed."""
    result = deepcopy(values or {})
    for each in form:
        text = _newlines(typed.get(each.name, each.text))
        if not (text.strip() if values is None else is_changed([each], typed)):
            continue
        holder = result
        for step in each.path[:-1]:
            holder = holder.setdefault(step, {})
        holder[each.path[-1]] = _meant(each, text)
    return result


def is_changed(form: list[Field], typed: Mapping[str, str]) -> bool:
    return any(
        (text := typed.get(each.name, each.text)) != each.text
        and _newlines(text) != _as_a_browser_returns(each.text)
        for each in form
    )


def _newlines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def _as_a_browser_returns(text: str) -> str:
    return _newlines(text).replace("\0", "\ufffd")


def _meant(field: Field, text: str) -> Any:
    bare = text.strip()
    if field.nullable and not bare:
        return None
    if field.control in ("line", "text", "secret"):
        return text.replace("\n", "\r\n") if "\r\n" in field.text else text
    if field.control == "lines":
        return [line.strip() for line in text.split("\n") if line.strip()]
    if field.control == "choice":
        exact = [meant for typed, _, meant in field.choices if typed == text]
        near = [
            c[2] for c in field.choices if bare.casefold() in (c[0].casefold(), c[1].casefold())
        ]
        if exact or near:
            return (exact or near)[0]
        raise _misread(field, "choice", f"one of {', '.join(c[0] for c in field.choices)}")
    if field.control == "number":
        # A comma is refused: 1,234 is a thousand to some and about one to others.
        if re.fullmatch(r"[+-]?\d{1,100}", bare):
            return int(bare)
        is_decimal = re.fullmatch(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", bare)
        if is_decimal and math.isfinite(number := float(bare)):
            return number
        raise _misread(field, "number", "a number such as 1234.5, with no commas")
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        raise _misread(field, "json", "valid JSON") from None


def _misread(field: Field, why: str, wanted: str) -> Invalid:
    return Invalid(f"{field.name} must be {wanted}.", why=f"not_{why}", field=field.label)
