"""Searching text for words, alike on both databases."""

from collections.abc import Sequence

from yourcall.model.accounts import fold

_MAX_WORDS = 10


def searchable(text: str) -> str:
    return fold(text.replace("\0", " "))


def words_of(query: str | None) -> list[str]:
    return searchable(query or "").split()[:_MAX_WORDS]


def has_all(words: Sequence[str], *texts: str | None) -> bool:
    whole = searchable(" ".join(filter(None, texts)))
    return all(word in whole for word in words)


def containing(column: str, words: Sequence[str]) -> tuple[str, list[str]]:
    """Conditions, each beginning with AND, that a column holds every word; and their values."""
    patterns = [f"%{w.replace('!', '!!').replace('%', '!%').replace('_', '!_')}%" for w in words]
    return f" AND {column} LIKE ? ESCAPE '!'" * len(words), patterns


def perhaps_containing(columns: str, words: Sequence[str]) -> tuple[str, list[str]]:
    """As `containing`, for JSON as it was written. It narrows a search that `has_all` ends.

    SQLite lowers only ASCII letters and JSON escapes some marks, so other words narrow nothing.
    """
    plain = (word for word in words if word.isascii() or word.upper() == word)
    return containing(f"lower({columns})", [w for w in plain if '"' not in w and "\\" not in w])
