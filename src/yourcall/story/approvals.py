"""The cards for approvals, and for actions whose outcome is unknown."""

from yourcall.model.templates import fill, visible
from yourcall.model.values import Json
from yourcall.story import forms
from yourcall.story.blocks import Block, facts
from yourcall.story.cards import Card, Choice, headline
from yourcall.story.catalogue import Words
from yourcall.story.escalations import named, texts


def approval(words: Words, request: Json) -> Card:
    arguments = request.get("arguments") or {}
    choices = [
        Choice(words("choice.approve"), {"decision": "approve"}, "primary"),
        Choice(words("choice.reject"), {"decision": "reject"}, "danger"),
    ]
    if any(each["kind"] != "edit_unfit" for each in request.get("concerns", ())):
        choices.append(Choice(words("choice.already_happened"), {"decision": "happened"}))
    if form := forms.fields(words, request.get("arguments_schema"), arguments):
        edit = Choice(
            words("choice.modify"), {"decision": "modify"}, "primary", "", form, arguments
        )
        edit.into, edit.opener = "arguments", words("choice.edit")
        choices.append(edit)
    return Card(_headline(words, request), _blocks(words, request), choices)


def outcome_unknown(words: Words, request: Json) -> Card:
    choices = [
        Choice(words(f"choice.{name}"), {"decision": name}, detail=words(f"detail.{name}"))
        for name in ("happened", "retry", "stop")
    ]
    if (schema := request.get("result_schema")) != {"type": "null"}:
        wrapped = {"properties": {"result": (schema or {}) | {"title": words("block.result")}}}
        form = forms.fields(words, wrapped, None)
        told = Choice(words("choice.happened"), {"decision": "happened"}, form=form, into="result")
        told.single, told.opener = True, words("choice.give_result")
        choices.append(told)
    return Card(_headline(words, request), _blocks(words, request), choices)


def risk_boundary(words: Words, request: Json) -> Card:
    operation = named(words, request["risky_operation"])
    blocks = warnings(words, request)
    blocks.append(Block(words("block.risky_operation"), facts=operation, tone="warning"))
    if assessment := request.get("risk_assessment"):
        blocks.append(Block(words("block.impact_analysis"), facts=named(words, assessment)))
    choices = [
        Choice(words("choice.approve"), {"decision": "approve"}, "primary"),
        Choice(words("choice.reject"), {"decision": "reject"}, "danger"),
    ]
    if request.get("concerns"):
        choices.append(Choice(words("choice.already_happened"), {"decision": "happened"}))
    return Card(headline(words, request), blocks + texts(words, request, "rationale"), choices)


def _headline(words: Words, request: Json) -> str:
    """In full, where a list has it shortened."""
    whole = request["action"] if request["headline"] else None
    if intent := request.get("intent"):
        whole = fill(intent, request["arguments"], words.language)
    return headline(words, request | {"headline": {words.language: whole}})


def _blocks(words: Words, request: Json) -> list[Block]:
    blocks = warnings(words, request)
    if receiver := request.get("receiver"):
        classes = (name.rpartition(".")[2] for name in receiver.split(", "))
        blocks.append(Block(words("block.receiver"), visible(words.listed(classes))))
    if arguments := request.get("arguments"):
        listed = facts(words, arguments, request.get("proposed_arguments"))
        judged = {words.label(name) for name in request.get("judged_by") or ()}
        for fact in listed:
            fact.is_code |= fact.label in judged
        is_ahead = request["status"] == "pending" and request["type"] == "approval_request"
        blocks.append(Block(words("block.arguments" if is_ahead else "block.asked"), facts=listed))
    if rationale := request.get("rationale"):
        blocks.append(Block(words("block.rationale"), visible(rationale), tone="prose"))
    if reasons := request.get("policy_reason"):
        blocks.append(Block(words("block.policy_reason"), visible(reasons[words.language])))
    for name in ("impact_analysis", "proposed_changes"):
        given = request.get(name) or []
        for part in given if isinstance(given, list) else [given]:
            blocks.append(Block(words(f"block.{name}"), facts=named(words, part)))
    for option in request.get("options", ()):
        rest = {name: value for name, value in option.items() if name != "option"}
        key = f"block.if_you_{option.get('option')}"
        title, shown = (words(key), rest) if words.has(key) else (words("block.option"), option)
        blocks.append(Block(title, facts=named(words, shown)))
    return blocks


def warnings(words: Words, request: Json) -> list[Block]:
    """Why a person should look twice."""
    blocks = [_concern(words, request, concern) for concern in request.get("concerns", ())]
    if request.get("why_asked") == "approval_lapsed":
        blocks.append(Block(words("concern.lapsed"), tone="warning"))
    if request.get("why_asked") == "repeat_not_granted":
        blocks.append(Block(words("concern.repeat"), words("concern.repeat_means"), tone="warning"))
    return blocks


def _concern(words: Words, request: Json, concern: Json) -> Block:
    kind = concern["kind"]
    block = Block(words(f"concern.{kind}"), words(f"concern.{kind}_means"), tone="warning")
    if concern.get("error"):
        block.facts += facts(words, {words("block.error"): concern["error"]})
    if kind == "restored":
        block.items.append(words("concern.backup_at", at=words.moment(concern["at"])))
    if kind == "similar":
        block.items.append(_step(words, concern))
    if "arguments" in concern:
        compared = facts(words, request["arguments"], concern["arguments"])
        block.facts += [fact for fact in compared if fact.was is not None]
    block.items += [words("concern.since", what=_step(words, s)) for s in concern.get("since", ())]
    return block


def _step(words: Words, step: Json) -> str:
    what = step["headline"].get(words.language) or words.label(step["action"])
    status = words(f"action_status.{step['status']}")
    return words("concern.step", what=visible(what, lines=False), status=status)
