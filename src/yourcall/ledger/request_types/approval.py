"""Approvals, and the question of whether an interrupted action took effect."""

from msgspec.structs import asdict

from yourcall.ledger import transitions
from yourcall.ledger.actions import call_keys, gate
from yourcall.ledger.policy import evaluation
from yourcall.ledger.recovery import lost_history
from yourcall.ledger.request_types.handler import Filing, Kind, Reading, choice
from yourcall.ledger.requests import opening, schemas
from yourcall.ledger.secrets import credentials
from yourcall.model.accounts import fold
from yourcall.model.actions import Action, Definition
from yourcall.model.errors import Forbidden, Invalid
from yourcall.model.goals import Goal
from yourcall.model.payloads import Approval, Packet
from yourcall.model.reasons import ActionReason
from yourcall.model.requests import Answer, Request
from yourcall.model.states import LEVELS, ActionStatus, Level, RequestStatus, highest
from yourcall.model.values import (
    MAX_PAYLOAD,
    Json,
    canonical,
    derived_id,
    digest,
    encode,
    too_large,
)
from yourcall.policy.gate import Ruling
from yourcall.store.transaction import Transaction

_MAY_HAVE_HAPPENED = {"failed_before", "similar", "lost", "restored", "used_before"}


def file(tx: Transaction, goal: Goal, packet: Approval) -> Filing:
    definition = _definition(asdict(packet))
    ruling = evaluation.judge(tx, goal, packet.action, definition, packet.arguments or {})
    if ruling.effect == "forbid":
        raise Forbidden(f"Policy forbids this. {ruling.reason or ''}".strip())
    is_identifier = packet.action.replace(".", "_").isidentifier() and packet.action.isascii()
    return Filing(
        None if is_identifier else packet.action,
        highest(ruling.urgency, packet.urgency),
        ruling.risk,
        fingerprints(tx, goal, packet.action, packet.arguments, packet.proposed_changes),
        ruling.roles,
        {"concerns": [{"kind": "lost", "at": None}]}
        if packet.cut_off
        else after_restore(tx, goal, packet),
    )


def _definition(packet: Json) -> Definition:
    return Definition(
        approval=True,
        irreversible=bool(packet.get("irreversible")),
        category=packet.get("category"),
        risk=packet.get("risk") or stated_risk(packet.get("impact_analysis")) or "medium",
    )


def fingerprints(tx: Transaction, goal: Goal, *what: object) -> list[str]:
    return [derived_id(*salt, *what) for salt in credentials.salts(tx, goal, what)]


def after_restore(tx: Transaction, goal: Goal, packet: Packet) -> Json:
    """What to add to the packet, if its deed may have been done since the backup."""
    concerns = lost_history.doubted(tx, goal, packet.run, [])
    return {"concerns": concerns} if concerns else {}


def may_have_happened(request: Request) -> bool:
    return any(each["kind"] in _MAY_HAVE_HAPPENED for each in request.packet.get("concerns", ()))


def stated_risk(assessment: Json | None) -> Level | None:
    stated = str((assessment or {}).get("risk_level")).lower()
    return next((level for level in LEVELS if level == stated), None)


def read_approval(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> Reading:
    choices = ["approve", "reject", "modify"]
    if may_have_happened(request):
        choices.append("happened")
    decision = choice(answer, choices)
    if decision == "happened":
        return _happened(tx, goal, request, answer)
    if decision != "modify":
        if answer.arguments is not None and decision == "approve":
            raise Invalid("To approve with other arguments, send `modify` as the decision.")
        return Reading(decision, {"digest": request.digest})
    if answer.arguments is None:
        return Reading("modify", ends=False)
    return _edit(tx, goal, request, answer.arguments)


def _edit(tx: Transaction, goal: Goal, request: Request, changes: Json) -> Reading:
    packet = tx.reveal(goal, request.packet)
    shown = packet.get("arguments") or {}
    arguments = shown | tx.reveal(goal, changes)
    if len(encode(arguments)) > MAX_PAYLOAD:
        raise too_large("`arguments`")
    schemas.check(arguments, packet.get("arguments_schema") or schemas.like(shown), "arguments")
    if request.action_id is None:
        return _edit_of_deed(tx, goal, request, packet, arguments)
    action = tx.need(Action, request.action_id)
    _require_edit_allowed(gate.ruling_on(tx, goal, action, arguments))
    agreed = call_keys.approval_digests(tx, goal, action.name, action.definition, arguments)[0]
    return Reading("modify", {"arguments": arguments, "digest": agreed})


def _edit_of_deed(
    tx: Transaction, goal: Goal, request: Request, packet: Json, arguments: Json
) -> Reading:
    """No action is gated again afterwards, so the edit must need nobody who has not agreed."""
    ruling = evaluation.judge(tx, goal, packet["action"], _definition(packet), arguments)
    _require_edit_allowed(ruling)
    if len(request.roles) > 1 or {*map(fold, ruling.roles)} - {*map(fold, request.roles)}:
        raise Invalid(
            "Several people must agree to this, so it cannot be edited. Reject it and say why.",
            why="not_editable",
        )
    return Reading("modify", {"arguments": arguments, "digest": digest(tx.mask(goal, arguments))})


def _require_edit_allowed(ruling: Ruling) -> None:
    if ruling.effect == "forbid":
        raise Forbidden(
            f"Policy forbids the edited action. {ruling.reason or ''}".strip(), why="edit_forbidden"
        )


def read_unknown(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> Reading:
    decision = choice(answer, ("happened", "retry", "stop"))
    if decision == "happened":
        return _happened(tx, goal, request, answer)
    return Reading(decision, {"digest": request.digest})


def _happened(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> Reading:
    if answer.result is not None and (schema := request.packet.get("result_schema")):
        schemas.check(tx.reveal(goal, answer.result), tx.reveal(goal, schema), "result")
    return Reading("happened", {"result": answer.result})


def settle(tx: Transaction, goal: Goal, request: Request) -> None:
    action = tx.need(Action, request.action_id) if request.action_id else None
    last = request.decisions[-1] if request.status is RequestStatus.ANSWERED else None
    fingerprint = action.fingerprint if action else request.fingerprint
    if last and last.decision in ("reject", "stop") and fingerprint:
        opening.remember_rejection(tx, goal, fingerprint, request)
    if action is None:
        return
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


APPROVAL = Kind(read_approval, file, settle)
OUTCOME_UNKNOWN = Kind(read_unknown, None, settle)
