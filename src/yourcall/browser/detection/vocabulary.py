"""The words by which pages give away what they ask for. They are listed in `words/`."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).with_name("words")
_JOINTS = re.compile(r"(?<=[a-z])(?=[A-Z])|[_\-\[\]$:*]+")
_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u200b]")
_FIRST_UNSPACED_SCRIPT = "\u0590"  # from Hebrew on, words take prefixes or have no spaces


def _unaccent(text: str) -> str:
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).replace("’", "'").replace("ı", "i").replace("ß", "ss")


def fold(text: str) -> str:
    """Lower case, without accents, and with names such as `cardNumber` taken apart."""
    folded = re.sub(" +", " ", _unaccent(_JOINTS.sub(" ", text)).lower()).strip()
    is_spaced_pair = len(folded) == 3 and folded[1] == " " and folded[0] >= "一"  # as in 登 录
    return folded[::2] if is_spaced_pair else folded


@cache
def _table(name: str) -> dict[str, str]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8"))


def _compile(phrases: str) -> re.Pattern[str]:
    """Phrases are regular expressions, separated by semicolons or lines.

    A phrase matches from the start of a word, or anywhere if it begins with `~`. Its spaces are
    optional, so `card number` also matches `cardnumber`.
    """
    starts: list[str] = []
    anywhere: list[str] = []
    for phrase in filter(None, map(str.strip, re.split("[;\n]", _unaccent(phrases)))):
        pattern = phrase.lstrip("~").replace(" ", " ?")
        is_free = phrase[0] == "~" or phrase.lstrip("^(")[0] >= _FIRST_UNSPACED_SCRIPT
        (anywhere if is_free else starts).append(pattern)
    bounded = f"(?<![a-zа-я])(?:{'|'.join(starts) or '(?!)'})"
    return re.compile("|".join([bounded, *anywhere]), re.MULTILINE)


@cache
def _pattern(topic: str) -> re.Pattern[str]:
    table, name = topic.split(".")
    return _compile(_table(table)[name])


def says(topic: str, folded: str) -> bool:
    """Whether the text has one of the phrases of `file.key`."""
    return bool(folded) and _pattern(topic).search(folded) is not None


def without(folded: str, *topics: str) -> str:
    """The letters that are left once the words that these topics match are taken out."""
    for topic in topics:
        folded = _whole_words(topic).sub(" ", folded)
    return "".join(filter(str.isalpha, folded))


@cache
def _whole_words(topic: str) -> re.Pattern[str]:
    return re.compile(f"(?:{_pattern(topic).pattern})(?:(?<=[a-zа-я])[a-zа-я]*)?")


def brands(table: str, folded: str) -> list[str]:
    """The keys of a file that the text names, in the file's order."""
    return [name for name in _table(table) if says(f"{table}.{name}", folded)]


def brand(table: str, *texts: str) -> str | None:
    """The first that is named, by the first text that names any."""
    return next((name for text in texts for name in brands(table, fold(text))), None)
