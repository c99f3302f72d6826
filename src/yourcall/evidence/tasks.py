"""What a task runner would find: the packages of a monorepo."""

import json
import os
from contextlib import suppress

from yourcall.evidence.places import Places, sendable
from yourcall.evidence.texts import text_of

_MAX_DEPTH = 4
_MAX_LENGTH = 500


def packages(places: Places, key: str) -> dict[str, str]:
    """`key` is a task. Folders that are not declared as workspaces count too."""
    found = {}
    for folder, folders, files in os.walk(places.project):
        is_deepest = folder[len(places.project) :].count(os.sep) >= _MAX_DEPTH or places.is_late
        kept = (name for name in folders if name != "node_modules" and not name.startswith("."))
        folders[:] = [] if is_deepest else sorted(kept)
        if "package.json" in files:
            with suppress(ValueError, AttributeError, TypeError):
                package = json.loads(text_of(os.path.join(folder, "package.json")))
                if key in package.get("scripts", ()):
                    name = sendable(str(package.get("name", ""))[:_MAX_LENGTH])
                    found[sendable(os.path.relpath(folder, places.directory))] = name
    return found
