"""A sealed secret, and how a value that holds one is masked and restored."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from yourcall.model.rows import Row
from yourcall.model.values import ID_LENGTH, encode

REFERENCE = "vault:"
_MASK = re.compile(f"«{REFERENCE}([0-9a-f]{{{ID_LENGTH}}})(?::[1-3])?»".encode())
_SHORTEST_MASKED = 4  # anything shorter is in every text


class Secret(Row, frozen=True, kw_only=True):
    """Encrypted under a key of its own, which is encrypted under the master key `key_id`."""

    table = "secrets"
    goal_id: str | None
    name: str
    created_at: int
    key_id: str
    wrapped_key: bytes
    ciphertext: bytes


class Authenticator(Row, frozen=True, kw_only=True):
    """A person's source of one-time codes. Its id is theirs."""

    table = "authenticators"
    secret_id: str
    confirmed: bool = False
    last_step: int = 0  # no code of this period or an earlier one is accepted again
    failures: int = 0
    locked_until: int = 0


def masks(values: Mapping[str, str]) -> dict[str, str]:
    """From secrets by id: what stands in for each, also as an error or a URL would spell it."""
    found: dict[str, str] = {}
    for id_, value in values.items():
        spellings = (value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(value, safe=""))
        for number, spelt in enumerate(spellings if len(value) >= _SHORTEST_MASKED else ()):
            found.setdefault(spelt, f"«{REFERENCE}{id_}{f':{number}' if number else ''}»")
    return found


def masked_ids(value: Any) -> set[str]:
    """The secrets whose masks occur in a JSON value."""
    return {id_.decode() for id_ in _MASK.findall(encode(value))}


def swap(value: Any, pairs: Mapping[str, str]) -> Any:
    """The JSON value, or the bytes, with each key of `pairs` replaced wherever it occurs."""
    if not pairs:
        return value
    pairs = {done: done for done in pairs.values()} | dict(pairs)  # a secret may be "vault"
    source = "|".join(map(re.escape, sorted(pairs, key=len, reverse=True)))
    if isinstance(value, bytes):
        return re.sub(source.encode(), lambda found: pairs[found[0].decode()].encode(), value)
    pattern = re.compile(source)

    def walk(part: Any) -> Any:
        if isinstance(part, str):
            return pattern.sub(lambda found: pairs[found[0]], part)
        if isinstance(part, dict):
            return {walk(key): walk(item) for key, item in part.items()}
        return [*map(walk, part)] if isinstance(part, list | tuple) else part

    return walk(value)
