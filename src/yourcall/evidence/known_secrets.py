"""The project's own secrets that a call repeats, perhaps with nothing to say what they are."""

import os

from yourcall.evidence.places import Places

_FILES = (".env", ".env.local", ".env.production")
_MAX_FILE_SIZE = 2**16
_MIN_LENGTH = 8
_SEPARATORS = str.maketrans(dict.fromkeys("=:@/'\"", " "))


def repeated_in(places: Places, text: str) -> list[str]:
    """Patterns are slow to load, so they are used only if the text has a word of such a file."""
    found: list[str] = []
    for folder in dict.fromkeys([places.directory, places.project]):
        for path in filter(os.path.isfile, (os.path.join(folder, name) for name in _FILES)):
            from yourcall.evidence.texts import text_of

            settings = text_of(path, _MAX_FILE_SIZE)
            words = settings.translate(_SEPARATORS).split()
            if any(len(word) >= _MIN_LENGTH and word in text for word in words):
                found += (secret for secret in _secrets_of(settings) if secret in text)
    return [*dict.fromkeys(found)]


def _secrets_of(settings: str) -> list[str]:
    """Not a local default such as `postgres`, which is also a word."""
    from yourcall.model import secret_patterns

    found = {settings[it.start : it.end]: it.is_likely for it in secret_patterns.find(settings)}
    return [it for it, is_likely in found.items() if is_likely or secret_patterns.is_opaque(it)]
