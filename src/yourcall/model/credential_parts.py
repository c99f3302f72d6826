"""What is secret by itself within a credential, since programs take credentials apart.

A host, a user name or a project's id is not: a person needs those to see what a call acts on.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import msgspec

from yourcall.model.secret_patterns import is_secret_name
from yourcall.model.values import named_strings

_MAX_LENGTH = 100_000  # that is searched
_PASSWORDS = (
    re.compile(r"\w://[^\s/:@]{0,200}:([^\s/]{1,2000})@"),
    re.compile(r"\A[^\s/:]{1,200}:([^\s/]\S*)\Z"),  # user:password
    re.compile(r"\A(?:Bearer|Basic|Token) (\S+)\Z", re.IGNORECASE),
)
_ASSIGNED = re.compile(
    r"""(?<![\w-])([\w-]{1,60}) ?[=:] ?(?:"([^"\n]+)"|'([^'\n]+)'|(?!//)([^\s;&,"']+))"""
)
# In a connection string, a value runs up to the next setting, whatever signs it holds.
_SETTING = re.compile(
    r"""(?<![^\s;])(\w{1,60}) ?= ?\{?([^\s"'][^\n]{0,500}?)\}?"""
    r"(?=;\s?(?:\w+|[A-Z]\w*(?: [A-Z]\w*){1,3}) ?=|;?\r?$| \w+=)",
    re.MULTILINE,
)
_WORD = re.compile(r"(?<![\w.-])[\w-]{16,}+(?!\.\w|@)", re.ASCII)  # not in a host or an address
_URL_USER = re.compile(r"\w://([^\s/:@]{16,2000})[:@]")  # a token may stand for the user's name
_MAY_BE_PASSWORD = re.compile(r"(?!.*://|.*\w=.*[ ;]\w+=|[{\[]).{8,200}")
_PIECE = re.compile(r"(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{8,}")
_RANDOM = re.compile(r"(?=[A-Za-z]{0,15}\d)(?=\d{0,15}[A-Za-z])[A-Za-z\d]{12}")


def find(credential: str) -> list[str]:
    """Stored masks name these by their position, so their order must not change."""
    text = credential[:_MAX_LENGTH]
    users = filter(_RANDOM.search, _URL_USER.findall(text))
    settings = (value for name, value in _SETTING.findall(text) if _names_a_secret(name))
    return [*dict.fromkeys([*_in_text(text), *users, *settings])]


def pieces(credential: str) -> set[str]:
    """A parser of addresses or settings splits a password at its signs, and quotes a piece."""
    passwords = filter(_MAY_BE_PASSWORD.fullmatch, [credential, *find(credential)])
    return {piece for password in passwords for piece in _PIECE.findall(password)}


def _in_text(text: str) -> Iterator[str]:
    if text.startswith(("{", "[")):
        with suppress(msgspec.DecodeError, RecursionError):
            yield from _in_json(msgspec.json.decode(text), "")
    for pattern in _PASSWORDS:
        for password in pattern.findall(text):
            yield from (password, unquote(password))
    for name, *values in _ASSIGNED.findall(text):
        if _names_a_secret(name):
            yield "".join(values)
    if "\n" in text:
        yield from (line.strip() for line in text.splitlines() if "-----" not in line)
    if "-----" not in text:
        yield from (word for word in _WORD.findall(text) if _RANDOM.search(word))


def _in_json(value: Any, name: str) -> Iterator[str]:
    for key, text in named_strings(value, name):
        if _names_a_secret(key):
            yield text.strip()
        yield from _in_text(text.strip())


def _names_a_secret(name: str) -> bool:
    return is_secret_name(name) or name.lower().endswith(("key", "pwd", "pass", "sig"))
