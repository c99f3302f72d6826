"""A tool call or a question of Claude Code's, put to yourcall."""

from typing import NamedTuple

from yourcall.integrations import model_messages
from yourcall.integrations.claude_code import tools
from yourcall.integrations.claude_code.api import Api, Json, ServerUnreachable

_BY_A_PERSON = ("started_as_approved", "started_by_grant")


class Verdict(NamedTuple):
    """With neither `allow` nor `deny`, Claude Code goes on as it would without the hook."""

    allow: bool = False
    deny: str | None = None
    input: Json | None = None
    note: str = ""


def tool_call(server: Api, event: Json, goal_id: str, caller: str, *, prompt: bool) -> Verdict:
    """Gate one tool call. With `prompt`, Claude Code itself is asking for permission."""
    body = tools.proposal(event) | {"goal_id": goal_id, "caller": caller}
    if prompt:
        body |= {"approval": True, "urgency": "medium"}  # the agent stands still meanwhile
    action = server.post("/hosts/pass", **body)
    while action["status"] in ("waiting", "pending"):
        is_asked = action["awaits_person"]
        request_id = action["request_id"] if is_asked else None
        if not server.seconds_left:
            return Verdict(deny=model_messages.still_pending(request_id, action["url"]))
        if not is_asked:  # its goal is paused
            server.pause()
        elif action["status"] == "pending":
            server.hold(f"/requests/{request_id}")
        elif (now := server.hold(f"/actions/{action['id']}")) is None:
            continue
        elif prompt and now["status"] in ("completed", "failed") and now["reason"] == "reported":
            return Verdict()  # it was allowed at the keyboard
        try:
            action = server.post("/hosts/pass", **body)
        except ServerUnreachable:
            server.pause()
    if action["status"] == "completed":
        return Verdict(deny=model_messages.remarks(action["decisions"]) or model_messages.REPLAYED)
    if action["status"] != "running":
        return Verdict(deny=model_messages.refusal(action))
    if action["lease"] != caller:
        raise ServerUnreachable("Protocol error: the action started under another lease.")
    edit = tools.edited_input(event, action["arguments"]) if action["edited"] else None
    is_agreed = prompt or bool(edit) or action["reason"] in _BY_A_PERSON
    return Verdict(allow=is_agreed, input=edit, note=model_messages.remarks(action["decisions"]))


def questions(server: Api, event: Json, goal_id: str, caller: str) -> Verdict:
    """The answers are collected together, so that a retry finds them all."""
    asked = event["tool_input"]["questions"]
    filed = [server.post("/hosts/join-request", goal_id=goal_id, **_packet(q)) for q in asked]
    for request in filed:
        while request["status"] == "pending":
            if not server.seconds_left:
                return Verdict(deny=model_messages.still_pending(request["id"], request["url"]))
            request = server.hold(f"/requests/{request['id']}") or request
    answers = {}
    notes = []
    for question, request in zip(asked, filed, strict=True):
        ended = server.post("/hosts/collect", request_id=request["id"], caller=caller)["request"]
        has_answer = "answer" in ended["outcome"]
        said = (
            _chosen(question, ended["outcome"]["answer"])
            if has_answer
            else model_messages.answer(ended)
        )
        answers[question["question"]] = said
        notes.append(model_messages.remarks(ended["decisions"], answers=False))
    note = "\n".join(filter(None, notes))
    return Verdict(allow=True, input=event["tool_input"] | {"answers": answers}, note=note)


def _packet(question: Json) -> Json:
    payload: Json = {"type": "clarification", "question": question["question"]}
    options = question.get("options", ())
    if question.get("multiSelect") and options:
        boxes = {
            f"option_{n}": {"type": "boolean", "title": o["label"], "description": o["description"]}
            for n, o in enumerate(options)
        }
        return payload | {"form": {"properties": boxes | {"other": {"type": "string"}}}}
    listed = [{"value": each["label"], "description": each.get("description")} for each in options]
    return payload | {"options": listed, "allow_other": True}


def _chosen(question: Json, answer: object) -> str:
    if not isinstance(answer, dict):
        return model_messages.spell(answer)
    labels = [o["label"] for n, o in enumerate(question["options"]) if answer.get(f"option_{n}")]
    return ", ".join(filter(None, [*labels, answer.get("other")])) or "None of these"
