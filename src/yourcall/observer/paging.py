"""Cursors: the sort keys of the last item seen."""

from yourcall.model.errors import Invalid


def write_cursor(*keys: int) -> str:
    return ".".join(map(str, keys))


def read_cursor(cursor: str, count: int) -> list[int]:
    keys = cursor.split(".")
    if len(keys) != count or not all(k.isascii() and k.isdigit() and len(k) < 19 for k in keys):
        raise Invalid("`cursor` must be a `next_cursor` from an earlier page of the same list.")
    return [int(key) for key in keys]
