"""What a check found, or why a message did not arrive, in words."""

from collections.abc import Iterable

from yourcall.model.checks import Phrase
from yourcall.model.templates import escape_invisible
from yourcall.story.catalogue import Words


def say(words: Words, phrases: Iterable[Phrase]) -> str:
    told = (words(each.key, **each.values) if words.has(each.key) else each.key for each in phrases)
    return escape_invisible((" " if words.language == "en" else "").join(told), lines=False)
