"""Takes a goal's credentials out of what a tool hands to a model."""

from contextlib import suppress
from copy import copy
from dataclasses import is_dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from yourcall.client.credentials import Credentials


def plain(value: Any) -> Any:
    """Whatever a framework has, as JSON."""
    return to_jsonable_python(value, by_alias=True, bytes_mode="base64", fallback=repr)


def masked_result(credentials: Credentials, result: Any) -> Any:
    """The result itself, unless it holds a credential. Then its JSON, masked."""
    if credentials.masks is None:
        return result
    try:
        json = plain(result)
    except ValueError:
        json = repr(result)
    if (masked := credentials.masked(json)) != json:
        return masked
    # A framework may show an object by its `str`, which its fields do not tell.
    is_object = not isinstance(result, str | dict | list | tuple | int | float | None)
    return json if is_object and credentials.masked(str(result)) != str(result) else result


def masked_error(credentials: Credentials, error: Exception) -> Exception:
    """The same error with its texts masked, or else one that only tells of it."""
    if credentials.masks is None:
        return error
    error.args = tuple(credentials.masked(error.args))
    _mask_attributes(credentials, error)
    shown = (str(error), repr(error), repr(vars(error)))
    if all(credentials.masked(text) == text for text in shown):
        return error
    return RuntimeError(credentials.masked(f"{type(error).__name__}: {error}"))


def _mask_attributes(credentials: Credentials, holder: object, depth: int = 3) -> None:
    """A framework's error may carry the message for the model in a dataclass of its own."""
    attributes = getattr(holder, "__dict__", {})
    for name, value in attributes.items():
        if is_dataclass(value) and not isinstance(value, type) and depth:
            attributes[name] = copy(value)
            _mask_attributes(credentials, attributes[name], depth - 1)
        elif type(value) in (str, list, tuple, dict):
            with suppress(TypeError):  # a key that is not text
                attributes[name] = credentials.masked(value)
