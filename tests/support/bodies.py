"""Bodies for any command, made from its types, so that a sweep needs no list of commands."""

from functools import cache

import msgspec.inspect as types

from tests.support.specimens import least


def members(kind):
    """Of a union, without None."""
    if isinstance(kind, types.Metadata):
        return members(kind.type)
    if isinstance(kind, types.UnionType):
        return [each for part in kind.types for each in members(part)]
    return [] if isinstance(kind, types.NoneType) else [kind]


def variations(kind, known, leaves):
    """Pairs of a place and a value: the least one, with one of `leaves(type)` in that place."""
    for member in members(kind):
        yield from (("", value) for value in leaves(member))
        match member:
            case types.StructType():
                base = least(member, known)
                yield f"<{member.tag or ''}>", base
                for field in member.fields:
                    for place, value in variations(field.type, known, leaves):
                        yield f"{member.tag or ''}.{field.name}{place}", base | {field.name: value}
            case types.ListType() | types.VarTupleType():
                for place, value in variations(member.item_type, known, leaves):
                    yield f"[]{place}", [value]
            case types.DictType():
                [key] = getattr(member.key_type, "values", ["key"])[:1]
                for place, value in variations(member.value_type, known, leaves):
                    yield f"{{}}{place}", {key: value}
                for own in leaves(member.key_type):
                    yield "{key}", {own: least(member.value_type, known)}


type_info = cache(types.type_info)


def bodies(command, known, leaves):
    return variations(type_info(command.body), known, leaves)
