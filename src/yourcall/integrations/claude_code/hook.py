"""Claude Code's events and tools."""

import os

from yourcall.integrations.hooks import reading
from yourcall.integrations.hooks.calls import RUN, Call, Verdict, from_table
from yourcall.integrations.hooks.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from yourcall.integrations.hooks.api import Json
    from yourcall.integrations.hooks.calls import Tools
    from yourcall.integrations.hooks.session import Session
    from yourcall.integrations.hooks.usage import Response

QUESTION = "AskUserQuestion"
PLAN = "ExitPlanMode"
READERS = ("Read", "Grep", "Glob")
SKILL_LOADERS = ("Skill", "Agent", "Task")
_SHELL = {"command": "shell"}, RUN
_CHANGE = "Change {file_path}", "修改 {file_path}"
GATED: "Tools" = {
    "Bash": _SHELL,
    "Monitor": _SHELL,
    "Write": (
        {"file_path": "path", "content": "content"},
        ("Write {file_path}", "写入 {file_path}"),
    ),
    "Edit": ({"file_path": "path", "old_string": "replaces", "new_string": "content"}, _CHANGE),
    "MultiEdit": (
        {"file_path": "path", "edits.*.old_string": "replaces", "edits.*.new_string": "content"},
        _CHANGE,
    ),
    "NotebookEdit": (
        {"notebook_path": "path", "new_source": "content"},
        ("Change {notebook_path}", "修改 {notebook_path}"),
    ),
    "PowerShell": ({}, RUN),  # policy cannot read it, so it always asks
}
_INTENTS = {
    "WebFetch": ("Fetch {url}", "获取 {url}"),
    "WebSearch": ("Search the web for {query}", "在网上搜索 {query}"),
    "Read": ("Read {file_path}", "读取 {file_path}"),
    PLAN: ("Carry out its plan", "执行其计划"),
}
_ROUTINE = (*READERS, *SKILL_LOADERS, "WebFetch", "WebSearch")
_UNPROMPTED_MODES = ("auto", "bypassPermissions")


class ClaudeCode(Host):
    name = "claude-code"
    label = "Claude Code"
    events = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "UserPromptExpansion": "slash_command",
        "PreToolUse": "before_call",
        "PermissionRequest": "permission",
        "PostToolUse": "after_call",
        "PostToolUseFailure": "after_call",
        "Stop": "stop",
        "StopFailure": "failed",
        "Notification": "notification",
        "SessionEnd": "end",
    }

    def started_in(self, event: "Json") -> str | None:
        return os.environ.get("CLAUDE_PROJECT_DIR")

    def before(self, session: "Session", event: "Json") -> Call | Verdict | None:
        name, given = event["tool_name"], event["tool_input"]
        if name == QUESTION:
            from yourcall.integrations.hooks import questions

            return questions.ask(session, given["questions"], self.caller(session, event))
        if name == PLAN and session.is_unattended:  # its own prompt may have nowhere to wait
            return Call(name, given, intent=_INTENTS[name], needs_approval=True, is_editable=False)
        if name in SKILL_LOADERS:
            from yourcall.integrations.claude_code import skills

            return skills.of_tool(event)
        if name in READERS:
            # Grep reads hidden files too. One that is kept to a type of source file stays out.
            searched = (
                given.get("glob") or "*" if name == "Grep" and not given.get("type") else None
            )
            named = given.get("file_path") or given.get("path")
            if refusal := reading.refusal(event["cwd"], named, searched):
                return refusal
        return self._gated(session, event)

    def _gated(self, session: "Session", event: "Json") -> Call | None:
        name, given = event["tool_name"], event["tool_input"]
        if name in GATED and not (name == "Monitor" and "command" not in given):  # that is a socket
            return from_table(GATED, name, given)
        if name == "Read":
            return reading.of_secrets(name, given, "file_path", event["cwd"])
        if name == "Grep" and given.get("output_mode") == "content":
            call = reading.of_secrets(name, given, "path", event["cwd"])
            if call or given.get("type"):
                return call
            return reading.of_search(name, given, _search(given), event["cwd"])
        if name.startswith("mcp__"):
            from yourcall.integrations.claude_code.mcp_servers import configs
            from yourcall.integrations.hooks import mcp_tools

            is_unprompted = (
                session.is_unattended or event.get("permission_mode") in _UNPROMPTED_MODES
            )
            return mcp_tools.call_of(
                name, given, configs(event["cwd"]), is_unprompted=is_unprompted
            )
        return None

    def call(self, session: "Session", event: "Json") -> Call:
        name = event["tool_name"]
        return self._gated(session, event) or Call(
            name,
            event["tool_input"],
            intent=_INTENTS.get(name),
            is_routine=name in _ROUTINE or name.startswith("mcp__"),  # which the proxy gates
            is_question=name == QUESTION,
        )

    def gate_output(self, session: "Session", event: "Json", verdict: Verdict) -> "Json":
        """A tool that needs a person counts as answered only if its input comes back."""
        if event["tool_name"] == PLAN and verdict.allow:
            verdict.edit = event["tool_input"]
        return super().gate_output(session, event, verdict)

    def slash_command(self, event: "Json") -> Call | None:
        from yourcall.integrations.claude_code import skills

        return skills.of_slash_command(event)

    def goes_on(self, event: "Json") -> bool:
        response = event.get("tool_response")
        is_in_background = isinstance(response, dict) and "backgroundTaskId" in response
        return is_in_background or event["tool_name"] == "Monitor"

    def ended_at(self, transcript: str, caller: str) -> float | None:
        from datetime import datetime

        from yourcall.integrations.hooks.usage import records

        try:
            for record in records(transcript, f'"tool_use_id":"{caller}"'.encode()):
                if record.get("type") == "user":
                    return datetime.fromisoformat(record["timestamp"]).timestamp()
        except (OSError, KeyError, TypeError, ValueError):  # its shape is not documented
            pass
        return None

    def responses(self, transcript: str) -> "Iterator[Response]":
        from glob import escape, glob

        from yourcall.integrations.hooks.usage import Response, records

        of_subagents = f"{escape(transcript.removesuffix('.jsonl'))}/subagents/**/*.jsonl"
        for path in [transcript, *glob(of_subagents, recursive=True)] if transcript else ():
            for record in records(path, b'"usage"'):
                if record.get("type") == "assistant":
                    message = record["message"]
                    used = message["usage"]
                    read = used.get("cache_read_input_tokens") or 0
                    written = used.get("cache_creation_input_tokens") or 0
                    tokens = used["input_tokens"] + read + written, used["output_tokens"]
                    yield Response(
                        message["id"], message["model"], "anthropic", *tokens, read, written
                    )


HOST = ClaudeCode()


def _search(given: "Json") -> "Json":
    counts = (str(given.get(name)) for name in ("-A", "-B", "-C", "context"))
    return {
        "folder": given.get("path") or ".",
        "pattern": given.get("pattern") or "",
        "globs": (given.get("glob") or "").split(),
        "context": max((int(count) for count in counts if count.isdecimal()), default=0),
        "ignores_case": bool(given.get("-i")),
        "reads_hidden": True,
        "reads_ignored": False,
    }
