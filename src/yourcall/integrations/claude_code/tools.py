"""Claude Code's tools, as actions."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from yourcall.settings import paths

Json = dict[str, Any]

QUESTION = "AskUserQuestion"
READERS = ("Read", "Grep", "Glob")
_SHELL = {"command": "shell"}, "Run {command}", "运行 {command}"
_CHANGE = "Change {file_path}", "修改 {file_path}"
# By tool: what policy reads in its input, and what it does in English and in Chinese.
GATED: dict[str, tuple[dict[str, str], str, str]] = {
    "Bash": _SHELL,
    "Monitor": _SHELL,
    "Write": ({"file_path": "path", "content": "content"}, "Write {file_path}", "写入 {file_path}"),
    "Edit": ({"file_path": "path", "old_string": "replaces", "new_string": "content"}, *_CHANGE),
    "MultiEdit": (
        {"file_path": "path", "edits.*.old_string": "replaces", "edits.*.new_string": "content"},
        *_CHANGE,
    ),
    "NotebookEdit": (
        {"notebook_path": "path", "new_source": "content"},
        "Change {notebook_path}",
        "修改 {notebook_path}",
    ),
    "PowerShell": ({}, *_SHELL[1:]),  # policy cannot read it, so it always asks
}
_INTENTS = {
    "WebFetch": ("Fetch {url}", "获取 {url}"),
    "WebSearch": ("Search the web for {query}", "在网上搜索 {query}"),
    "Read": ("Read {file_path}", "读取 {file_path}"),
    "ExitPlanMode": ("Carry out its plan", "执行其计划"),
}
# The model words these anew each time, and they change nothing that a command does.
_INCIDENTAL = ("description", "timeout", "timeout_ms")
_FOLDER = "folder"


def is_gated(event: Json) -> bool:
    is_socket = event["tool_name"] == "Monitor" and "command" not in event["tool_input"]
    return event["tool_name"] in GATED and not is_socket


def reads_home(event: Json) -> bool:
    """Whether a read reaches yourcall's home folder. No other read is gated."""
    if event["tool_name"] not in READERS:
        return False
    given = event["tool_input"].get("file_path") or event["tool_input"].get("path") or "."
    path = Path(event["cwd"], Path(given).expanduser()).resolve()
    home = paths.home().resolve()
    # Grep reads hidden files too. One that is kept to a type or a glob of source files stays out.
    only = event["tool_input"].get("glob") or "*"
    is_wide = not event["tool_input"].get("type") and any(
        fnmatchcase(name, only.rpartition("/")[2]) or "{" in only or only.startswith("!")
        for name in paths.PRIVATE_FILES
    )
    is_searched = event["tool_name"] == "Grep" and is_wide and home.is_relative_to(path)
    return is_searched or path.is_relative_to(home)


def arguments(event: Json) -> Json:
    given: Json = event["tool_input"]
    incidental = _INCIDENTAL if is_gated(event) else ()
    return {name: value for name, value in given.items() if name not in incidental}


def definition(event: Json) -> Json:
    """What policy goes by."""
    judged = GATED[event["tool_name"]][0] if is_gated(event) else {}
    if judged:
        return {"judged_by": judged | {_FOLDER: "directory"}}
    return {"irreversible": is_gated(event)}


def proposal(event: Json) -> Json:
    name = event["tool_name"]
    shown = arguments(event)
    fields = definition(event) | {"name": name, "arguments": shown, "source": "claude-code"}
    intent = GATED[name][1:] if is_gated(event) else _INTENTS.get(name)
    if intent:
        fields["intent"] = {"en": intent[0], "zh": intent[1]}
    if is_gated(event):
        editable = {
            key: {"type": "string"} if isinstance(v, str) else {} for key, v in shown.items()
        }
        shown[_FOLDER] = event["cwd"]
        properties = editable | {_FOLDER: {"const": event["cwd"]}}
        fields["arguments_schema"] = {"properties": properties, "additionalProperties": False}
        fields["rationale"] = event["tool_input"].get("description")
    return fields


def edited_input(event: Json, approved: Json) -> Json:
    ours = (_FOLDER,) if is_gated(event) else ()
    given: Json = event["tool_input"]
    return given | {name: value for name, value in approved.items() if name not in ours}
