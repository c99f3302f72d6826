"""One event from Claude Code on stdin, and the hook's answer on stdout."""

import json
import os
import sys
from collections.abc import Callable

from yourcall.integrations import model_messages
from yourcall.integrations.claude_code import calls, offline, tools
from yourcall.integrations.claude_code.api import Api, Json, Refused, ServerUnreachable
from yourcall.integrations.claude_code.calls import Verdict

_WITHIN_THE_HOSTS_DEFAULT = 500  # its timeout is 600 seconds
_BLOCK = 2  # on any other failure, Claude Code runs the tool
_MAX_MESSAGE_LENGTH = 500
_MAX_ERROR_LENGTH = 4000
_MAX_TITLE_LENGTH = 80


def main(wait: float = _WITHIN_THE_HOSTS_DEFAULT) -> int:
    """Returns the exit status. People are waited for up to `wait` seconds."""
    name = "PreToolUse"  # until we know better, this may be a call that must not slip through
    try:
        event = json.loads(sys.stdin.buffer.read())
        name = event["hook_event_name"]
        if name in EVENTS and (output := EVENTS[name](_Session(Api(wait), event))):
            print(json.dumps(output))
    except (Exception, KeyboardInterrupt) as error:
        print(f"yourcall's hook failed: {type(error).__name__}: {error}", file=sys.stderr)
        return _BLOCK if name == "PreToolUse" else 0
    return 0


class _Session:
    def __init__(self, server: Api, event: Json) -> None:
        self.server = server
        self.event = event
        self.key = f"claude-code:{event['session_id']}"
        self.caller: str = event.get("tool_use_id") or os.urandom(10).hex()

    def goal_id(self, prompt: str | None = None) -> str:
        title = f"Claude Code in {self.event['cwd'].replace(os.sep, '/').rpartition('/')[2]}"
        if first_line := (prompt or "").strip().partition("\n")[0][:_MAX_TITLE_LENGTH]:
            title += f": {first_line}"
        opening = {"key": self.key, "title": title, "fresh_start": prompt is not None}
        goal_id: str = self.server.post("/hosts/open", **opening)["goal_id"]
        return goal_id

    def say(self, kind: str, message: str | None) -> None:
        words = (message or "")[:_MAX_MESSAGE_LENGTH]
        self.server.post("/hosts/say", key=self.key, kind=kind, message=words)


def _before_tool(session: _Session) -> Json | None:
    verdict = _verdict(session)
    output: Json = {"additionalContext": verdict.note} if verdict.note else {}
    if verdict.deny:
        output |= {"permissionDecision": "deny", "permissionDecisionReason": verdict.deny}
    elif verdict.allow:  # which skips Claude Code's own prompt
        output["permissionDecision"] = "allow"
    if verdict.input:
        output["updatedInput"] = verdict.input
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse"} | output} if output else None


def _verdict(session: _Session) -> Verdict:
    server = session.server
    event = session.event
    is_question = event["tool_name"] == tools.QUESTION
    if tools.reads_home(event):
        return Verdict(
            deny=model_messages.trouble(
                "forbidden", "Agents may not read or search yourcall's folder."
            )
        )
    if not (is_question or tools.is_gated(event)):
        return Verdict()
    try:
        if is_question:
            return calls.questions(server, event, session.goal_id(), session.caller)
        verdict = calls.tool_call(server, event, session.goal_id(), session.caller, prompt=False)
    except Refused as error:
        return Verdict(deny=model_messages.trouble(error.code, str(error)))
    except (ServerUnreachable, LookupError, TypeError) as error:
        if is_question:
            return Verdict()  # whoever is at the keyboard is asked
        why = offline.objection(server, tools.proposal(event), tools.definition(event))
        cause = error if isinstance(error, ServerUnreachable) else "Its reply was malformed."
        return Verdict(deny=why and model_messages.trouble("unavailable", f"{cause} {why}"))
    offline.remember_rules(server)
    return verdict


def _permission(session: _Session) -> Json | None:
    """If yourcall is away this fails, and Claude Code's own prompt stands."""
    server = session.server
    event = session.event
    if event["tool_name"] == tools.QUESTION:
        return None
    verdict = calls.tool_call(server, event, session.goal_id(), session.caller, prompt=True)
    if verdict.deny:
        decision: Json = {"behavior": "deny", "message": verdict.deny}
    elif verdict.allow:
        decision = {"behavior": "allow", "updatedInput": verdict.input or event["tool_input"]}
    else:
        return None
    return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}


def _after_tool(session: _Session) -> Json | None:
    """What a tool printed or read is not sent: it may hold secrets."""
    event = session.event
    failure = session.event.get("error")
    if failure and (command := event["tool_input"].get("command")):
        # Else three different commands that end with a bare "Exit code 1" would count as stuck.
        failure = f"{failure}\n$ {command[:_MAX_MESSAGE_LENGTH]}"
    reported = session.server.post(
        "/hosts/report",
        goal_id=session.goal_id(),
        caller=session.caller,
        name=event["tool_name"],
        arguments=tools.arguments(event),
        error=failure and failure[-_MAX_ERROR_LENGTH:],
    )
    # The answer to a permission prompt has no room for the person's words, so they go here.
    if note := model_messages.remarks(reported["prompt_decisions"]):
        told = {"hookEventName": event["hook_event_name"], "additionalContext": note}
        return {"hookSpecificOutput": told}
    return None


def _prompt(session: _Session) -> None:
    is_typed = session.event.get("source", "user") in ("user", "sdk")
    session.goal_id(session.event["prompt"] if is_typed else None)


def _stop(session: _Session) -> Json | None:
    """An agent that was told to do other work is brought back when the answer comes."""
    server = session.server
    event = session.event
    if not event.get("background_tasks"):
        server.post("/hosts/settle", goal_id=session.goal_id())
    asking = {"key": session.key, "caller": session.caller}
    news = server.post("/hosts/news", **asking)
    while not news["requests"] and news["waiting"] and server.seconds_left:
        news = server.hold("/hosts/news", asking) or news
    if news["requests"]:
        answers = (
            f"- {_subject(each)}: {model_messages.answer(each)}" for each in news["requests"]
        )
        advice = "To collect an approval, make exactly the same call again, if it is still needed."
        return {
            "decision": "block",
            "reason": "\n".join(["People have answered.", *answers, advice]),
        }
    if not event.get("background_tasks"):
        session.say("finished", event.get("last_assistant_message"))
    return None


def _subject(request: Json) -> str:
    return str(request["headline"].get("en") or request.get("action") or request["type"])


def _failed(session: _Session) -> None:
    session.say("failed", session.event.get("error_details") or session.event["error"])


def _notification(session: _Session) -> None:
    if session.event.get("notification_type") in ("idle_prompt", "elicitation_dialog"):
        session.say("idle", session.event["message"])


def _end(session: _Session) -> None:
    session.server.post("/hosts/close", key=session.key)


EVENTS: dict[str, Callable[[_Session], Json | None]] = {
    "PreToolUse": _before_tool,
    "PermissionRequest": _permission,
    "PostToolUse": _after_tool,
    "PostToolUseFailure": _after_tool,
    "UserPromptSubmit": _prompt,
    "Stop": _stop,
    "StopFailure": _failed,
    "Notification": _notification,
    "SessionEnd": _end,
}
