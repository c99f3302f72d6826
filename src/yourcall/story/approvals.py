"""The cards for approvals, and for actions whose outcome is unknown."""

from typing import cast

from yourcall.model.concerns import (
    ActionSummary,
    Concern,
    EvidenceChanged,
    FailedBefore,
    Restored,
    Similar,
    UnfitEdit,
    may_have_happened,
)
from yourcall.model.reasons import ActionReason
from yourcall.model.request_types import (
    YES_OR_NO,
    ActionDetails,
    AgreementDetails,
    ApprovalDetails,
    OutcomeUnknownDetails,
    RiskBoundaryDetails,
)
from yourcall.model.requests import RequestView, details_of
from yourcall.model.templates import escape_invisible, fill
from yourcall.story import claims, code_changes, evidence, forms
from yourcall.story.blocks import Block, facts
from yourcall.story.cards import Card, Choice, final_edit, headline
from yourcall.story.catalogue import Words
from yourcall.story.escalations import named, texts


def approval(words: Words, request: RequestView) -> Card:
    details = details_of(request, ApprovalDetails)
    arguments = details.arguments or {}
    choices = [
        Choice(words("choice.approve"), {"decision": "approve"}, "primary"),
        Choice(words("choice.reject"), {"decision": "reject"}, "danger"),
    ]
    if may_have_happened(details.concerns):
        choices.append(Choice(words("choice.already_happened"), {"decision": "happened"}))
    if form := forms.fields(words, details.arguments_schema, arguments):
        edit = Choice(
            words("choice.modify"), {"decision": "modify"}, "primary", "", form, arguments
        )
        edit.into = "arguments"
        edit.opener = words("choice.edit")
        for concern in details.concerns:
            if isinstance(concern, UnfitEdit) and concern.error:
                forms.restore_draft(form, concern.arguments)
        choices.append(edit)
    return Card(_headline(words, request), _blocks(words, request), choices)


def outcome_unknown(words: Words, request: RequestView) -> Card:
    details = details_of(request, OutcomeUnknownDetails)
    choices = [
        Choice(words(f"choice.{name}"), {"decision": name}, detail=words(f"detail.{name}"))
        for name in ("happened", "retry", "stop")
    ]
    if (schema := details.result_schema) != {"type": "null"}:
        wrapped = {"properties": {"result": (schema or {}) | {"title": words("block.result")}}}
        form = forms.fields(words, wrapped, None)
        told = Choice(words("choice.happened"), {"decision": "happened"}, form=form, into="result")
        told.single = True
        if schema == YES_OR_NO:
            choices[0] = told
        else:
            told.opener = words("choice.give_result")
            choices.append(told)
    return Card(_headline(words, request), _blocks(words, request), choices)


def risk_boundary(words: Words, request: RequestView) -> Card:
    details = details_of(request, RiskBoundaryDetails)
    operation = named(words, details.risky_operation)
    blocks = warnings(words, request)
    blocks.append(Block(words("block.risky_operation"), facts=operation, tone="warning"))
    if assessment := details.risk_assessment:
        blocks.append(Block(words("block.impact_analysis"), facts=named(words, assessment)))
    blocks += claims.blocks(words, details, is_edited=False)
    choices = [
        Choice(words("choice.approve"), {"decision": "approve"}, "primary"),
        Choice(words("choice.reject"), {"decision": "reject"}, "danger"),
    ]
    if details.concerns:
        choices.append(Choice(words("choice.already_happened"), {"decision": "happened"}))
    return Card(
        headline(words, request), blocks + texts(words, rationale=details.rationale), choices
    )


def _headline(words: Words, request: RequestView) -> str:
    """In full, where a list has it shortened."""
    details = details_of(request, ActionDetails)
    is_in_own_words = request["headline"] and not request["action_id"]
    whole = details.action if is_in_own_words else None
    if intent := details.intent:
        whole = fill(intent, final_edit(request) or details.arguments or {}, words.language)
    own = {words.language: whole} if whole else {}
    return headline(words, cast(RequestView, {**request, "headline": own}))


def _blocks(words: Words, request: RequestView) -> list[Block]:
    details = details_of(request, ActionDetails)
    blocks = warnings(words, request) + evidence.consequences(words, details.evidence)
    if receiver := details.receiver:
        classes = (name.rpartition(".")[2] for name in receiver.split(", "))
        blocks.append(Block(words("block.receiver"), escape_invisible(words.listed(classes))))
    edit = final_edit(request)
    if arguments := edit or details.arguments:
        listed = facts(words, arguments, details.arguments if edit else details.proposed_arguments)
        judged = {words.label(name) for name in details.judged_by or ()}
        titles = forms.titles(words, details.arguments_schema)
        for fact in listed:
            fact.is_code |= fact.label in judged
            fact.label = titles.get(fact.label, fact.label)
        is_ahead = request["status"] == "pending" and request["type"] == "approval_request"
        title = "block.arguments" if is_ahead else "block.as_edited" if edit else "block.asked"
        blocks.append(Block(words(title), facts=listed))
    is_edited = edit is not None or details.proposed_arguments is not None
    blocks += claims.blocks(words, details, is_edited=is_edited)
    if rationale := details.rationale:
        blocks.append(Block(words("block.rationale"), escape_invisible(rationale), tone="prose"))
    if reasons := details.policy_reason:
        blocks.append(
            Block(words("block.policy_reason"), escape_invisible(reasons[words.language]))
        )
    blocks += evidence.scripts(words, details.evidence)
    return blocks + (_escalated(words, details) if isinstance(details, ApprovalDetails) else [])


def _escalated(words: Words, details: ApprovalDetails) -> list[Block]:
    """What only `goal.escalate` can say."""
    blocks = []
    changes = details.proposed_changes
    for part in filter(None, changes if isinstance(changes, list) else [changes]):
        blocks.append(Block(words("block.proposed_changes"), facts=named(words, part)))
    for option in details.options:
        rest = {name: value for name, value in option.items() if name != "option"}
        key = f"block.if_you_{option.get('option')}"
        title, shown = (words(key), rest) if words.has(key) else (words("block.option"), option)
        blocks.append(Block(title, facts=named(words, shown)))
    return blocks


def warnings(words: Words, request: RequestView) -> list[Block]:
    """Why a person should look twice."""
    details = details_of(request, AgreementDetails)
    blocks = [_concern(words, details, concern) for concern in details.concerns]
    if isinstance(details, ActionDetails) and details.code_change:
        blocks.append(code_changes.warning(words, details.code_change, details.arguments or {}))
    if details.why_asked is ActionReason.APPROVAL_LAPSED:
        blocks.append(Block(words("concern.lapsed"), tone="warning"))
    if details.why_asked is ActionReason.REPEAT_NOT_GRANTED:
        blocks.append(Block(words("concern.repeat"), words("concern.repeat_means"), tone="warning"))
    return blocks


def _concern(words: Words, details: AgreementDetails, concern: Concern) -> Block:
    kind: str = concern.kind
    asked = details.arguments if isinstance(details, ActionDetails) else None
    if isinstance(concern, Similar) and concern.arguments == asked:
        kind = "same"
    block = Block(words(f"concern.{kind}"), words(f"concern.{kind}_means"), tone="warning")
    if isinstance(concern, FailedBefore | UnfitEdit) and concern.error:
        block.facts += facts(words, {words("block.error"): concern.error})
    if isinstance(concern, Restored) and concern.at:
        block.items.append(words("concern.backup_at", at=words.moment(concern.at)))
    if isinstance(concern, EvidenceChanged):
        block.items += [escape_invisible(name, lines=False) for name in concern.files]
    if isinstance(concern, Similar):
        block.items.append(_step(words, concern))
    if isinstance(concern, Similar | UnfitEdit) and isinstance(details, ActionDetails):
        compared = facts(words, details.arguments or {}, concern.arguments)
        block.facts += [fact for fact in compared if fact.was is not None]
    if isinstance(concern, FailedBefore):
        block.items += [words("concern.since", what=_step(words, each)) for each in concern.since]
    return block


def _step(words: Words, step: ActionSummary | Similar) -> str:
    what = step.headline.get(words.language) or words.label(step.action)
    status = words(f"action_status.{step.status}")
    return words("concern.step", what=escape_invisible(what, lines=False), status=status)
