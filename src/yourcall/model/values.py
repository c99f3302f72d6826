"""JSON as yourcall accepts it: its limits, its canonical form, and the ids derived from it."""

import os
from collections.abc import Iterator
from hashlib import sha256
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from yourcall.model.conversion_errors import described
from yourcall.model.errors import Invalid, TooLarge

T = TypeVar("T")
Json = dict[str, Any]

MAX_PAYLOAD = 8 * 2**20
MAX_BODY = MAX_PAYLOAD + 2**18  # a full payload and the fields around it
MAX_DEPTH = 64
ID_LENGTH = 20

# These go into text columns, where PostgreSQL refuses NUL. JSON columns hold any text.
_NO_NUL = r"^[^\x00]*$"
Id = Annotated[str, Meta(min_length=1, max_length=200, pattern=_NO_NUL)]
Key = Annotated[str, Meta(min_length=1, max_length=1000, pattern=_NO_NUL)]
Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=_NO_NUL)]
Title = Annotated[str, Meta(min_length=1, max_length=2000, pattern=_NO_NUL)]
Text = Annotated[str, Meta(max_length=100_000)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Seconds = Annotated[float, Meta(gt=0, le=10 * 365 * 86400)]
PageSize = Annotated[int, Meta(ge=1, le=1000)]


class Body(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Input from a caller. A misspelt field is refused, since it may have been a safeguard."""


encode = msgspec.json.Encoder().encode
canonical = msgspec.json.Encoder(order="sorted").encode


def new_id() -> str:
    return os.urandom(ID_LENGTH // 2).hex()


def derived_id(*parts: object) -> str:
    """The same id for the same parts, so that repeating a call finds its row by primary key."""
    return sha256(canonical(parts)).hexdigest()[:ID_LENGTH]


def digest(*parts: object) -> str:
    return sha256(canonical(parts)).hexdigest()


def too_large(what: str) -> TooLarge:
    return TooLarge(f"{what} is over the limit of 8 MiB. Pass a reference to the data instead.")


def too_deep(what: str) -> TooLarge:
    return TooLarge(f"{what} nests deeper than the limit of {MAX_DEPTH} levels.")


def check_limits(body: Json, raw: bytes) -> None:
    """Refuse a body, encoded as `raw`, in which a field is too large or too deep."""
    if len(raw) > MAX_BODY:
        raise too_large("The body")
    if len(raw) > MAX_PAYLOAD:
        for name, value in body.items():
            if len(encode(value)) > MAX_PAYLOAD:
                raise too_large(f"`{name}`")
    if raw.count(b"[") + raw.count(b"{") > MAX_DEPTH:
        for name, value in body.items():
            if _is_too_deep(value):
                raise too_deep(f"`{name}`")


def _is_too_deep(value: object) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def parse(raw: bytes) -> Json:
    """The JSON object in `raw`, within the limits."""
    try:
        body = msgspec.json.decode(raw)
    except RecursionError:
        raise too_deep("The body") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Invalid(f"The body is not valid JSON in UTF-8: {error}") from None
    if not isinstance(body, dict):
        raise Invalid("The body must be a JSON object.")
    check_limits(body, raw)
    return body


def pack(fields: Json) -> bytes:
    """Encode a command's body, refusing here what the server would refuse."""
    try:
        body = encode({name: value for name, value in fields.items() if value is not None})
    except RecursionError:
        raise too_deep("The value") from None
    except UnicodeEncodeError as error:
        raise Invalid(f"Text must be valid Unicode, with no lone surrogates: {error}.") from None
    except TypeError as error:
        raise Invalid(f"This cannot be sent as JSON: {error}.") from None
    check_limits(fields, body)
    return body


def convert(value: object, to: type[T], *, strict: bool = True) -> T:
    """`value` as a typed body. Without `strict`, numbers and booleans may be spelt as text."""
    try:
        return msgspec.convert(value, to, strict=strict)
    except msgspec.ValidationError as error:
        message = str(error).replace(f"`str` matching regex {_NO_NUL!r}", "text without NUL")
        raise Invalid(message, **described(str(error))) from None


def named_strings(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a JSON value, with the nearest key above it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from named_strings(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from named_strings(item, name)
    elif isinstance(value, str):
        yield name, value
