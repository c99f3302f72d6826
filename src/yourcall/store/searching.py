"""Searching text for words, alike on both databases."""

import re
import unicodedata
from collections.abc import Sequence

from yourcall.model.accounts import fold

_MAX_WORDS = 10
# Parts of a folded word that the text may spell otherwise: JSON escapes some marks, and folding
# makes ASCII of ß, İ and ligatures.
_RESPELT = re.compile(r'["\\]|s{2,}t?|st|f+[fil]|i\u0307')


def searchable(text: str) -> str:
    return fold(text.replace("\0", " "))


def words_of(query: str | None) -> list[str]:
    """Without the punctuation that people type around and between words."""
    typed = searchable(query or "")
    words = [word.strip("“”‘’«»?!,;") for word in re.split(r"[\s，、；。？！]+", typed)]
    return ([*filter(None, words)] or typed.split())[:_MAX_WORDS]


def has_all(words: Sequence[str], *texts: str | None) -> bool:
    whole = _composed(searchable(" ".join(filter(None, texts))))
    return all(_composed(word) in whole for word in words)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def containing(column: str, words: Sequence[str]) -> tuple[str, list[str]]:
    """Conditions, each beginning with AND, that a column holds every word; and their values."""
    return _like(column, [_escaped(word) for word in words])


def perhaps_containing(columns: str, words: Sequence[str]) -> tuple[str, list[str]]:
    """As `containing`, for text or JSON as it was written. It narrows a search that `has_all` ends.

    SQLite lowers only ASCII letters, so any other letter with a case or an accent matches anything.
    """

    def pattern(word: str) -> str:
        loose = _RESPELT.sub("%", _escaped(_composed(word)))
        return "".join(char if _has_one_form(char) else "%" for char in loose)

    return _like(f"lower({columns})", [*map(pattern, words)])


def _has_one_form(char: str) -> bool:
    is_caseless = char.upper() == char and not unicodedata.combining(char)
    return char.isascii() or (is_caseless and unicodedata.is_normalized("NFD", char))


def _escaped(word: str) -> str:
    return word.replace("!", "!!").replace("%", "!%").replace("_", "!_")


def _like(column: str, patterns: Sequence[str]) -> tuple[str, list[str]]:
    return f" AND {column} LIKE ? ESCAPE '!'" * len(patterns), [f"%{it}%" for it in patterns]
