"""Approvals, and the question of whether an interrupted action took effect."""

from yourcall.ledger import transitions
from yourcall.ledger.actions import call_keys, gate
from yourcall.ledger.policy import evaluation, rules
from yourcall.ledger.recovery import lost_history
from yourcall.ledger.request_types.handler import (
    ParsedAnswer,
    ParsedRequest,
    RequestTypeHandler,
    parse_choice,
)
from yourcall.ledger.requests import opening, schemas
from yourcall.ledger.secrets import credentials
from yourcall.model import quorum
from yourcall.model.actions import Action, Definition
from yourcall.model.claims import Claim, stated_risk
from yourcall.model.concerns import Lost, may_have_happened
from yourcall.model.errors import Forbidden, Invalid
from yourcall.model.goals import Goal
from yourcall.model.payloads import Question, RequestPayload
from yourcall.model.reasons import ActionReason
from yourcall.model.request_types import YES_OR_NO, ActionDetails, AgreementDetails, ApprovalDetails
from yourcall.model.requests import Answer, Request
from yourcall.model.states import ActionStatus, Level, RequestStatus, highest
from yourcall.model.values import (
    MAX_PAYLOAD,
    Json,
    Name,
    Text,
    canonical,
    derived_id,
    digest,
    encode,
    too_large,
)
from yourcall.policy.gate import Ruling
from yourcall.policy.operators import joined_roles
from yourcall.store.transaction import Transaction


class Approval(RequestPayload, frozen=True, kw_only=True, tag="approval_request"):
    """An approval for something that the agent does by itself, outside `@action`."""

    action: Question
    rationale: Text | None = None
    arguments: Json | None = None
    arguments_schema: Json | None = None
    irreversible: bool | None = None
    category: Name | None = None
    risk: Level | None = None
    context: Claim | None = None
    impact_analysis: Claim | None = None
    rollback_plan: Claim | None = None
    proposed_changes: Json | list[Json] | None = None
    options: list[Json] = []
    cut_off: bool = False  # the agent had begun this, and does not know how it ended


def parse_request(tx: Transaction, goal: Goal, payload: Approval) -> ParsedRequest:
    details = ApprovalDetails(**payload.own_fields())
    details.concerns = (
        [Lost(None)]
        if payload.cut_off
        else lost_history.add_restore_warning(tx, goal, payload.run, [])
    )
    ruling = evaluation.judge(
        tx, goal, payload.action, _definition(details), payload.arguments or {}
    )
    if ruling.effect == "forbid":
        raise Forbidden(f"Policy forbids this. {ruling.reason or ''}".strip())
    evaluation.count_rules(tx, goal, ruling)
    is_identifier = payload.action.replace(".", "_").isidentifier() and payload.action.isascii()
    return ParsedRequest(
        details,
        None if is_identifier else payload.action,
        highest(ruling.urgency, payload.urgency),
        ruling.risk,
        fingerprints(tx, goal, payload.action, payload.arguments, payload.proposed_changes),
        ruling.roles,
    )


def _definition(details: ApprovalDetails) -> Definition:
    return Definition(
        approval=True,
        irreversible=bool(details.irreversible),
        category=details.category,
        risk=details.risk or stated_risk(details.impact_analysis) or "medium",
    )


def fingerprints(tx: Transaction, goal: Goal, *what: object) -> list[str]:
    return [derived_id(*salt, *what) for salt in credentials.salts(tx, goal, what)]


def parse_approval(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> ParsedAnswer:
    choices = ["approve", "reject", "modify"]
    if may_have_happened(request.details_as(AgreementDetails).concerns):
        choices.append("happened")
    decision = parse_choice(answer, choices)
    if decision == "happened":
        return _happened(tx, goal, request, answer)
    if decision != "modify":
        if answer.arguments is not None and decision == "approve":
            raise Invalid("To approve with other arguments, send `modify` as the decision.")
        return ParsedAnswer(decision, {"digest": request.digest})
    if answer.arguments is None:
        return ParsedAnswer("modify", ends=False)
    return _edit(tx, goal, request, answer.arguments)


def _edit(tx: Transaction, goal: Goal, request: Request, changes: Json) -> ParsedAnswer:
    details = tx.revealed_details(goal, request, ApprovalDetails)
    shown = details.arguments or {}
    arguments = shown | tx.reveal(goal, changes)
    if len(encode(arguments)) > MAX_PAYLOAD:
        raise too_large("`arguments`")
    if canonical(arguments) == canonical(shown):
        return ParsedAnswer("approve", {"digest": request.digest})
    schema = details.arguments_schema or schemas.infer_from(shown)
    schemas.check(arguments, schema, "arguments", before=shown)
    if request.action_id is None:
        return _edit_of_escalation(tx, goal, request, details, arguments)
    action = tx.get_or_raise(Action, request.action_id)
    _require_edit_allowed(gate.evaluate_policy(tx, goal, action, arguments))
    agreed = call_keys.approval_digests(tx, goal, action.name, action.definition, arguments)[0]
    return ParsedAnswer("modify", {"arguments": arguments, "digest": agreed})


def _edit_of_escalation(
    tx: Transaction, goal: Goal, request: Request, details: ApprovalDetails, arguments: Json
) -> ParsedAnswer:
    """Check the edit of a `goal.escalate` approval. No gate follows, so it must need no further
    role.
    """
    ruling = evaluation.judge(tx, goal, details.action, _definition(details), arguments)
    _require_edit_allowed(ruling)
    needs_more = len(joined_roles([request.roles, ruling.roles])) > len(request.roles)
    if len(quorum.seats(request.roles)) > 1 or needs_more:
        raise Invalid(
            "Several people must agree to this, so it cannot be edited. Reject it and say why.",
            why="not_editable",
        )
    return ParsedAnswer(
        "modify", {"arguments": arguments, "digest": digest(tx.mask(goal, arguments))}
    )


def _require_edit_allowed(ruling: Ruling) -> None:
    if ruling.effect == "forbid":
        raise Forbidden(
            f"Policy forbids the edited action. {ruling.reason or ''}".strip(), why="edit_forbidden"
        )


def parse_outcome_answer(
    tx: Transaction, goal: Goal, request: Request, answer: Answer
) -> ParsedAnswer:
    decision = parse_choice(answer, ("happened", "retry", "stop"))
    if decision == "happened":
        return _happened(tx, goal, request, answer)
    return ParsedAnswer(decision, {"digest": request.digest})


def _happened(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> ParsedAnswer:
    schema = request.details_as(ActionDetails).result_schema
    if answer.result is None and schema == YES_OR_NO and request.type == "outcome_unknown":
        message = "The agent would read no result as false. Give `result`: true or false."
        raise Invalid(message, why="needs_result", path="result")
    if answer.result is not None and schema:
        schemas.check(tx.reveal(goal, answer.result), tx.reveal(goal, schema), "result")
    return ParsedAnswer("happened", {"result": answer.result})


def on_ended(tx: Transaction, goal: Goal, request: Request) -> None:
    action = tx.get_or_raise(Action, request.action_id) if request.action_id else None
    last = request.decisions[-1] if request.status is RequestStatus.ANSWERED else None
    fingerprint = action.fingerprint if action else request.fingerprint
    if last and last.decision in ("reject", "stop") and fingerprint:
        opening.remember_rejection(tx, goal, fingerprint, request)
    if action is None:
        return
    if last and last.decision in ("reject", "modify"):
        rules.retire_contradicted(tx, goal, action, last.by)
    if last is None:
        gate.cancel(tx, goal, action, ActionReason.EXPIRED)
    elif last.decision == "reject":
        transitions.move_action(
            tx, goal, action, ActionStatus.REJECTED, ActionReason.REJECTED, last.by
        )
    elif last.decision == "stop":
        gate.cancel(tx, goal, action, ActionReason.STOPPED, last.by)
    elif last.decision == "happened":
        reason = ActionReason.PERSON_SAYS_IT_HAPPENED
        transitions.move_action(
            tx, goal, action, ActionStatus.COMPLETED, reason, last.by, result=last.result
        )
    else:
        is_respelt = last.arguments and canonical(last.arguments) != canonical(action.arguments)
        if last.digest != action.digest or is_respelt:
            tx.update(action, edited=last.arguments, digest=last.digest, edit_checked=False)
        transitions.move_action(
            tx,
            goal,
            action,
            ActionStatus.PENDING,
            ActionReason.APPROVED,
            last.by,
            approved_at=tx.now,
        )
        if last.arguments is not None:  # the edit may need others to agree
            gate.advance(tx, goal, action, None)


APPROVAL = RequestTypeHandler(parse_approval, parse_request, on_ended)
OUTCOME_UNKNOWN = RequestTypeHandler(parse_outcome_answer, None, on_ended)
