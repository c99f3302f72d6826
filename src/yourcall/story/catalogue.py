"""The product's own words. Each entry in `words/*.toml` holds both languages side by side."""

import re
import tomllib
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo

from yourcall.model.clock import DAY, HOUR, MINUTE
from yourcall.model.errors import YourCallError
from yourcall.model.templates import Language, label


def entries() -> dict[str, dict[str, str]]:
    """By key, which is a file's `[section]` and the entry's name with a dot between."""
    return {f"{each}.{name}": it for each in _texts() for name, it in _section(each).items()}


@cache
def _texts() -> dict[str, list[str]]:
    """By section. Parsing them all would take a tenth of a command's start."""
    texts: dict[str, list[str]] = {}
    for file in sorted(Path(__file__).with_name("words").glob("*.toml")):
        _, *parts = re.split(r"^\[(\w+)\]", file.read_text("utf-8"), flags=re.MULTILINE)
        for section, text in zip(parts[::2], parts[1::2], strict=True):
            texts.setdefault(section, []).append(text)
    return texts


@lru_cache(1024)
def _section(name: str) -> dict[str, dict[str, str]]:
    return {key: it for text in _texts().get(name, ()) for key, it in tomllib.loads(text).items()}


def find(key: str) -> dict[str, str] | None:
    section, _, name = key.partition(".")
    return _section(section).get(name)


class Words:
    def __init__(self, language: Language, zone: str | None = None) -> None:
        self.language = language
        self.zone = time_zone(zone) if zone else None

    def __call__(self, key: str, /, **values: object) -> str:
        """The entry, filled in. With `count=1`, an entry's `one` is its English singular."""
        if (entry := find(key)) is None:
            raise KeyError(key)
        is_singular = values.get("count") == 1 and self.language == "en" and "one" in entry
        return entry["one" if is_singular else self.language].format(**values)

    def has(self, key: str) -> bool:
        return find(key) is not None

    def span(self, seconds: float) -> str:
        """A length of time, roughly."""
        for unit, size, least in (("days", DAY, 2), ("hours", HOUR, 1.5), ("minutes", MINUTE, 1)):
            if seconds >= size * least:
                return self(f"span.{unit}", count=round(seconds / size))
        return self("span.seconds", count=max(0, round(seconds)))

    def listed(self, items: Iterable[str]) -> str:
        return self("value.comma").join(items)

    def sentences(self, sentences: Iterable[str]) -> str:
        return ("" if self.language == "zh" else " ").join(filter(None, sentences))

    def day(self, timestamp: str) -> str:
        """A day, as it is counted in UTC."""
        return self._written(datetime.fromisoformat(timestamp), "time.day_pattern")

    def moment(self, timestamp: str) -> str:
        """A date and time in the reader's time zone, or else in UTC, which is then named."""
        at = datetime.fromisoformat(timestamp).astimezone(self.zone or UTC)
        return self._written(at, "time.pattern") + ("" if self.zone else " UTC")

    def _written(self, at: datetime, pattern: str) -> str:
        return _formatted(
            at.replace(second=0, microsecond=0, tzinfo=None), self(pattern), self.language
        )

    def error(self, error: YourCallError, label: str | None = None) -> str:
        """`label` is what a form calls the field that the error is about."""
        for key in (f"error.{error.details.get('why')}", f"error.{error.code}"):
            if self.has(key):
                field = label or self._field(error)
                return self(key, **{"field": field} | error.details)
        # The server's own message is more exact than any that the catalogue has for its code.
        summary = f"refusal.{error.code}"
        if self.language == "en":
            return str(error)
        return self(summary if self.has(summary) else "refusal.other")

    def explains(self, error: YourCallError) -> bool:
        """Whether the catalogue has a sentence for this very error."""
        return self.has(f"error.{error.details.get('why')}") or self.has(f"error.{error.code}")

    def _field(self, error: YourCallError) -> str:
        """A field of an agent's schema keeps its name. One of the API's own is translated."""
        path = str(error.details.get("path", ""))
        key = f"field.{path.rpartition('.')[2]}"
        if "cause" in error.details or (self.language == "en" and not self.has(key)):
            return self.label(path)
        return self(key if self.has(key) else "form.this_entry")

    def label(self, name: str) -> str:
        return label(name)


@lru_cache(1024)
def _formatted(minute: datetime, pattern: str, language: Language) -> str:
    from babel.dates import format_datetime  # slow to import, and few commands need it

    return format_datetime(minute, pattern, locale=language)


@lru_cache(256)
def time_zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def pick_language(*preferences: str | None) -> Language:
    """The first of ours that is named, in a setting, a locale or an Accept-Language header."""
    for preference in preferences:
        if found := re.search(r"(?:^|,)\s*(en|zh)(?![a-z])", (preference or "").lower()):
            return "zh" if found[1] == "zh" else "en"
    return "en"
