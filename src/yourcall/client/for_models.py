"""Takes a goal's credentials out of what a tool hands to a model."""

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
    for name, value in vars(error).items():
        if isinstance(value, str):
            vars(error)[name] = credentials.masked(value)
    if all(credentials.masked(text) == text for text in (str(error), repr(error))):
        return error
    return RuntimeError(credentials.masked(f"{type(error).__name__}: {error}"))
