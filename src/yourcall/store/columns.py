"""Turns rows into column values and back, by their fields' types."""

from collections.abc import Callable
from enum import StrEnum
from functools import cache, lru_cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec

from yourcall.model.rows import Row
from yourcall.model.values import encode
from yourcall.store.database import Values

R = TypeVar("R", bound=Row)
_Reader = Callable[[Any], Any]


def _is_plain(annotation: Any) -> bool:
    if get_origin(annotation) in (Union, UnionType):
        return all(map(_is_plain, get_args(annotation)))
    return annotation in (str, int, float, NoneType) or get_origin(annotation) is Literal


@cache
def _readers(table: type[Row]) -> dict[str, _Reader]:
    """For each column that a driver does not return as it is wanted, what converts it."""
    readers: dict[str, _Reader] = {}
    for field in msgspec.structs.fields(table):
        if field.type is bool or (isinstance(field.type, type) and issubclass(field.type, StrEnum)):
            readers[field.name] = field.type
        elif not _is_plain(field.type):
            readers[field.name] = msgspec.json.Decoder(field.type).decode
    return readers


@cache
def select_from(table: type[Row]) -> str:
    return f"SELECT {', '.join(table.__struct_fields__)} FROM {table.table}"


def load(table: type[R], values: Values) -> R:
    fields = dict(zip(table.__struct_fields__, values, strict=True))
    for name, read in _readers(table).items():
        if fields[name] is not None:
            fields[name] = read(fields[name])
    return table(**fields)


@lru_cache(1024)
def dumper(table: type[Row], columns: tuple[str, ...]) -> Callable[[Row], tuple[Values, int]]:
    """A function from a row to these columns' values, and the length of their JSON."""
    readers = _readers(table)
    get = attrgetter(*columns)
    kinds = [(index, readers[name]) for index, name in enumerate(columns) if name in readers]
    as_json = [index for index, read in kinds if not isinstance(read, type)]
    # sqlite3 looks for an adapter for any type but the exact built-in ones, which is slow.
    as_text = [index for index, read in kinds if isinstance(read, type) and read is not bool]

    def dump(row: Row) -> tuple[Values, int]:
        values = list(get(row))
        size = 0
        for index in as_json:
            if values[index] is not None:
                values[index] = text = encode(values[index]).decode()
                size += len(text)
        for index in as_text:
            values[index] = str(values[index])
        return values, size

    return dump
