"""Rewrites annotations that Pydantic cannot store into ones that hold the same values."""

import os
import sys
import typing
from collections import abc
from functools import reduce
from operator import or_
from pathlib import Path
from types import GenericAlias, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import typing_extensions

_CONTAINERS = (list, tuple, set, frozenset, dict, abc.Sequence, abc.Mapping)


def storable(annotation: Any, within: tuple[Any, ...] = ()) -> Any:
    origin = get_origin(annotation) or annotation
    if origin is os.PathLike:
        return Path
    if sys.version_info < (3, 12) and typing.is_typeddict(annotation) and annotation not in within:
        # Before Python 3.12, Pydantic refuses the standard library's TypedDict.
        backport: Any = typing_extensions
        fields = {}
        for name, hint in get_type_hints(annotation, include_extras=True).items():
            marked = get_origin(hint) in (typing.Required, typing.NotRequired)
            hint = storable(get_args(hint)[0] if marked else hint, (*within, annotation))
            is_required = name in annotation.__required_keys__
            fields[name] = hint if is_required else backport.NotRequired[hint]
        return backport.TypedDict(annotation.__name__, fields)
    if origin not in (*_CONTAINERS, abc.Iterable, abc.Collection, Union, UnionType):
        return annotation
    arguments = tuple(storable(each, within) for each in get_args(annotation))
    if origin in (abc.Iterable, abc.Collection):  # Pydantic would make a generator of it
        return GenericAlias(list, arguments or (Any,))
    if arguments == get_args(annotation):
        return annotation
    return reduce(or_, arguments) if origin in (Union, UnionType) else origin[arguments]
