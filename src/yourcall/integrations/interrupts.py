"""LangGraph's interrupts as requests, and their answers as the values to resume with."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
from langgraph.types import Interrupt

from yourcall.client.adapters import Scope, Wire, file_and_wait, plain, resolution_of
from yourcall.integrations import model_messages
from yourcall.integrations.call_keys import keyed_scope
from yourcall.model.errors import Expired, Pending
from yourcall.model.values import Json

_QUESTION_KEYS = ("question", "message", "prompt", "instruction", "description")
_YES_NO = {"yes": True, "no": False}


async def answer_all(scope: Scope, wire: Wire, interrupts: Sequence[Interrupt[Any]]) -> Json:
    """By the interrupt's id. People see all the requests before any is waited for."""
    asked = {each.id: _packets(each) for each in interrupts}
    pending = [(id_, n, payload) for id_ in asked for n, payload in enumerate(asked[id_])]
    hasty = replace(scope, entry=replace(scope.entry, wait=0))
    for id_, n, payload in pending if len(pending) > 1 else ():
        with suppress(Pending, Expired):
            await file_and_wait(keyed_scope(hasty, id_, n), wire, payload | {"spend": False})
    # No approval is spent until all are there, or a wait that ran out would waste the first.
    for id_, n, payload in pending if len(pending) > 1 else ():
        with suppress(Expired):
            await file_and_wait(keyed_scope(scope, id_, n), wire, payload | {"spend": False})
    answers = {}
    for each in interrupts:
        packets = enumerate(asked[each.id])
        if _is_tool_review(each.value):
            decided = [await _decide(keyed_scope(scope, each.id, n), wire, p) for n, p in packets]
            answers[each.id] = {"decisions": decided}
        else:
            answers[each.id] = await _answer(
                keyed_scope(scope, each.id, 0), wire, each, asked[each.id][0]
            )
    return answers


def approved_calls(interrupts: Sequence[Interrupt[Any]], answers: Json) -> list[Json]:
    """The `name` and `args` of each tool call that these answers let run."""
    return [
        decision.get("edited_action") or {"name": call["name"], "args": plain(call["args"])}
        for each in interrupts
        if _is_tool_review(each.value)
        for call, decision in zip(
            each.value["action_requests"], answers[each.id]["decisions"], strict=True
        )
        if decision["type"] != "reject"
    ]


async def confirm_repeat(scope: Scope, wire: Wire, calls: list[Json]) -> None:
    """Raise, unless a person lets these calls run again. The graph would repeat them unasked."""
    payload = {
        "type": "approval_request",
        "action": ", ".join(call["name"] for call in calls),
        "arguments": (shown := calls[0]["args"] if len(calls) == 1 else {"calls": calls}),
        "arguments_schema": {"const": shown},
        "cut_off": True,
    }
    resolution_of(await file_and_wait(scope, wire, payload))


def _is_tool_review(value: Any) -> bool:
    """As LangChain's `HumanInTheLoopMiddleware` interrupts."""
    return isinstance(value, dict) and {"action_requests", "review_configs"} <= value.keys()


def _packets(interrupt: Interrupt[Any]) -> list[Json]:
    value = plain(interrupt.value)
    if _is_tool_review(value):
        configs = {each["action_name"]: each for each in value["review_configs"]}
        return [_approval(each, configs[each["name"]]) for each in value["action_requests"]]
    details = dict(value) if isinstance(value, dict) else {}
    key = next((key for key in _QUESTION_KEYS if isinstance(details.get(key), str)), None)
    question = details.pop(key) if key else model_messages.spell(value)
    payload: Json = {"type": "clarification", "question": question}
    schema: Any = interrupt.response_schema or {}
    if schema.get("properties"):
        payload["form"] = schema
    elif schema.get("type") == "boolean":
        payload["options"] = list(_YES_NO)
    elif options := schema.get("enum") or _options(details if key else {}):
        payload["options"] = options
    elif schema.get("type", "string") != "string":
        payload["form"] = {"properties": {"answer": schema}, "required": ["answer"]}
    if key and details:
        payload["context"] = "\n".join(
            f"{k}: {model_messages.spell(v)}" for k, v in details.items()
        )
    return [payload]


def _options(details: Json) -> list[Any] | None:
    options = details.get("options")
    is_flat = isinstance(options, list) and all(isinstance(o, str | int | float) for o in options)
    return details.pop("options") if is_flat else None


def _approval(action: Json, config: Json) -> Json:
    may_edit = "edit" in config["allowed_decisions"]
    return {
        "type": "approval_request",
        "action": action["name"],
        "arguments": action["args"],
        "arguments_schema": config.get("args_schema") if may_edit else {"const": action["args"]},
    }


async def _decide(scope: Scope, wire: Wire, payload: Json) -> Json:
    try:
        request = msgspec.to_builtins(await file_and_wait(scope, wire, payload))
    except Expired as error:
        return {"type": "reject", "message": f"The request expired. {error}"}
    last = request["decisions"][-1]
    if last["decision"] == "approve":
        return {"type": "approve"}
    if last["decision"] == "modify":
        edited = {"name": payload["action"], "args": last["arguments"]}
        return {"type": "edit", "edited_action": edited}
    return {"type": "reject", "message": model_messages.answer(request)}


async def _answer(scope: Scope, wire: Wire, interrupt: Interrupt[Any], payload: Json) -> Any:
    while True:
        try:
            outcome = (await file_and_wait(scope, wire, payload))["outcome"]
            break
        except Expired:  # a graph has no way to hear of it, so the question is put again
            continue
    assert outcome
    schema: Any = interrupt.response_schema or {}
    if schema.get("type") == "boolean":
        return _YES_NO[outcome["answer"]]
    is_wrapped = "form" in payload and payload["form"] is not interrupt.response_schema
    return outcome["answer"]["answer"] if is_wrapped else outcome["answer"]
