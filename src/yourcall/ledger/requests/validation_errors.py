"""Turns a jsonschema error into `Invalid`, with a `why` that selects its wording for people."""

from typing import TYPE_CHECKING

from yourcall.model.errors import Invalid
from yourcall.model.templates import shorten

if TYPE_CHECKING:
    from jsonschema import ValidationError

_BY_KEYWORD = {
    "minimum": "at_least",
    "maximum": "at_most",
    "exclusiveMinimum": "more_than",
    "exclusiveMaximum": "less_than",
    "multipleOf": "not_multiple",
    "minLength": "too_short",
    "maxLength": "too_long",
    "minItems": "too_few",
    "maxItems": "too_many",
    "uniqueItems": "not_unique",
    "pattern": "not_pattern",
    "enum": "not_choice",
    "const": "not_changeable",
    "required": "left_out",
}
_BY_TYPE = {
    "number": "not_number",
    "integer": "not_whole",
    "string": "not_text",
    "boolean": "not_yes_or_no",
    "array": "not_list",
}


def to_invalid(error: "ValidationError", what: str) -> Invalid:
    others = [each for each in error.context or () if each.validator_value != "null"]
    if error.validator == "anyOf" and len(others) == 1:  # an optional value that was given
        error = others[0]
    path = [*map(str, error.absolute_path)]
    limit = error.validator_value
    location = ".".join(path) or what
    cause = shorten(error.message, 300)
    why = _BY_TYPE.get(str(limit)) if error.validator == "type" else None
    why = why or _BY_KEYWORD.get(str(error.validator), "unfit")
    if why == "left_out" and isinstance(limit, list) and isinstance(error.instance, dict):
        path.append(next(str(name) for name in limit if name not in error.instance))
    details = {"path": ".".join(path) or what, "cause": cause, "limit": shorten(str(limit))}
    return Invalid(f"`{location}` does not fit: {cause}.", why=why, **details)
