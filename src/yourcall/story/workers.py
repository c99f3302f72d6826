"""Saying that a goal has no worker."""

from collections.abc import Iterable

from yourcall.model.jobs import ACTION_PREFIX
from yourcall.model.templates import escape_invisible
from yourcall.story.catalogue import Words


def no_worker(words: Words, handlers: Iterable[str]) -> str:
    def named(handler: str) -> str:
        key = f"worker.{handler.replace(' ', '_')}"
        own = escape_invisible(handler.removeprefix(ACTION_PREFIX), lines=False)
        return words(key) if " " in handler and words.has(key) else own

    return words("worker.none_for", what=", ".join(map(named, handlers)))
