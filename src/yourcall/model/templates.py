"""Fills an action's `intent` and `outcome` from JSON values.

Agents write the templates, so `str.format` is out: it would walk Python attributes.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import Any, Literal

from yourcall.model.values import Json, Text, encode

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = ("en", "zh")
Wording = Text | dict[Language, Text]

_FIELD = re.compile(r"\{\{|\}\}|\{([\w.\[\]]{1,200})(![rsa])?(?::([^{}]{0,10}))?\}")
_HUGE_WIDTH = re.compile(r"\d{3}")
_MAX_VALUE_LENGTH = 200
# Fillers and selectors, which count as printable and draw nothing. Those of emoji are left alone.
_BLANK_LETTERS = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0d\uffa0\U000e0100-\U000e01ef]"
)


def fill(wording: Wording, values: Json, language: Language) -> str:
    """The sentence in `language`, or else in the one it has. An unknown field stays as written."""
    if isinstance(wording, dict):
        wording = wording.get(language) or next(iter(wording.values()), "")
    filled: dict[str, str] = {"{{": "{", "}}": "}"}

    def replace(field: re.Match[str]) -> str:
        if field[0] not in filled:
            try:
                filled[field[0]] = shorten(_spell(_find(values, field[1]), field[3]))
            except (LookupError, TypeError, ValueError):
                filled[field[0]] = field[0]
        return filled[field[0]]

    return _FIELD.sub(replace, wording)


def field_names(wording: Wording) -> set[str]:
    """The names that the fields begin with."""
    texts = wording.values() if isinstance(wording, dict) else [wording]
    fields = (field[1] for text in texts for field in _FIELD.finditer(text))
    return {re.split(r"[.\[]", field)[0] for field in fields if field}


def map_literal_text(template: str, change: Callable[[str], str]) -> str:
    """The template with the text between its fields changed."""
    pieces = []
    copied = 0
    for field in _FIELD.finditer(template):
        if field[1]:
            pieces += [change(template[copied : field.start()]), field[0]]
            copied = field.end()
    return "".join([*pieces, change(template[copied:])])


def label(name: str) -> str:
    """A name from code, such as `order_id` or `email.send`, as words."""
    if not name.isascii() or " " in name:
        return name
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])|[_.\-]+", " ", name).strip()
    return words[:1].upper() + words[1:] or name


def shorten(text: str, longest: int = _MAX_VALUE_LENGTH) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _find(value: Any, path: str) -> Any:
    for step in re.findall(r"\w+", path):
        value = value[int(step)] if isinstance(value, list) else value[step]
    return value


def _spell(value: Any, spec: str | None) -> str:
    if spec and not _HUGE_WIDTH.search(spec) and isinstance(value, int | float):
        return format(value, spec)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return value if isinstance(value, str) else encode(value).decode()


def escape_invisible(text: str, *, lines: bool = True) -> str:
    """Spell out the characters that could hide or reorder text, or command a terminal."""
    if text.isascii() and text.isprintable():
        return text
    kept = "\n\t" if lines else ""
    spelt = {
        ord(char): " ⏎ " if char == "\n" else f"⟨U+{ord(char):04X}⟩"
        for char in set(text)
        if _BLANK_LETTERS.match(char)
        or not (char.isprintable() or char in kept or unicodedata.category(char) == "Zs")
    }
    return text.translate(spelt) if spelt else text
