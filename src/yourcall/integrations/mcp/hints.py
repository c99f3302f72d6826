"""What another server's description of a tool says about its risk."""

import re

from yourcall.integrations.toolbox import Toolbox
from yourcall.model.values import Json

# An argument is read as code only if its name fits and the tool speaks of that language too:
# a robot's `command` must not pass for a harmless shell line.
_LANGUAGES = {
    "shell": (
        {"command", "cmd", "script", "command_line", "commandline"},
        re.compile(r"(?<![a-z])(shell|bash|zsh|terminal)(?![a-z])|^(run|exec|execute)_?command\n"),
    ),
    "sql": (
        {"sql", "query", "statement", "sql_query"},
        re.compile(r"(?<![a-z])(sql|sqlite|mysql|postgres|postgresql)(?![a-z])"),
    ),
}


def declare(toolbox: Toolbox, name: str, tool: Json) -> Json:
    """`tool` is as listed, or empty. Only what is marked as harmless is taken to be."""
    hints = tool.get("annotations") or {}
    only_adds = hints.get("destructiveHint") is False and hints.get("openWorldHint") is False
    harmless = hints.get("readOnlyHint") is True or only_adds
    judged = _judged_by(name, tool)
    return toolbox.declare(name, harmless=harmless, **({"judged_by": judged} if judged else {}))


def _judged_by(name: str, tool: Json) -> dict[str, str]:
    found = {}
    for argument, schema in ((tool.get("inputSchema") or {}).get("properties") or {}).items():
        about = schema.get("description") if isinstance(schema, dict) else ""
        words = f"{name}\n{argument}\n{tool.get('description')}\n{about}".lower()
        for language, (names, mention) in _LANGUAGES.items():
            if argument.lower() in names and mention.search(words):
                found[argument] = language
    return found
