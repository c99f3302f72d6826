"""Approvals, and the question of whether an interrupted action took effect."""

from yourcall.ledger import asking, credentials, gate, journal, schemas
from yourcall.ledger.answers.kind import Filing, Kind, Reading, choice
from yourcall.ledger.proposals import approval_digest
from yourcall.model.actions import Action, Definition
from yourcall.model.errors import Forbidden, Invalid
from yourcall.model.goals import Goal
from yourcall.model.packets import Approval
from yourcall.model.requests import Answer, Request
from yourcall.model.states import LEVELS, ActionStatus, Level, RequestStatus, highest
from yourcall.model.values import MAX_PAYLOAD, Json, derived_id, digest, encode, too_large
from yourcall.policy.gate import judge
from yourcall.store.transaction import Transaction

_MAY_HAVE_HAPPENED = {"failed_before", "similar", "lost", "restored"}


def file(tx: Transaction, goal: Goal, packet: Approval) -> Filing:
    definition = Definition(
        approval=True,
        irreversible=bool(packet.irreversible),
        category=packet.category,
        risk=packet.risk or stated_risk(packet.impact_analysis) or "medium",
    )
    ruling = judge(tx.settings, goal.agent_name, packet.action, definition, packet.arguments or {})
    if ruling.effect == "forbid":
        raise Forbidden(f"Policy forbids this. {ruling.reason or ''}".strip())
    fingerprint = derived_id(packet.action, packet.arguments, packet.proposed_changes)
    urgency = highest(ruling.urgency, packet.urgency)
    is_identifier = packet.action.replace(".", "_").isidentifier() and packet.action.isascii()
    headline = None if is_identifier else packet.action
    return Filing(headline, urgency, ruling.risk, fingerprint, ruling.roles)


def stated_risk(assessment: Json | None) -> Level | None:
    stated = str((assessment or {}).get("risk_level")).lower()
    return next((level for level in LEVELS if level == stated), None)


def read_approval(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> Reading:
    choices = ["approve", "reject", "modify"]
    if any(each["kind"] in _MAY_HAVE_HAPPENED for each in request.packet.get("concerns", ())):
        choices.append("happened")
    decision = choice(answer, choices)
    if decision == "happened":
        return _happened(request, answer)
    if decision != "modify":
        if answer.arguments is not None and decision == "approve":
            raise Invalid("To approve with other arguments, send `modify` as the decision.")
        return Reading(decision, {"digest": request.digest})
    if answer.arguments is None:
        return Reading("modify", ends=False)
    return _edit(tx, goal, request, answer.arguments)


def _edit(tx: Transaction, goal: Goal, request: Request, changes: Json) -> Reading:
    shown = request.packet.get("arguments") or {}
    arguments = shown | changes
    if len(encode(arguments)) > MAX_PAYLOAD:
        raise too_large("`arguments`")
    schema = request.packet.get("arguments_schema") or schemas.like(shown)
    schemas.check(arguments, schema, "arguments")
    arguments = credentials.masked(tx, goal, arguments)
    if request.action_id is None:
        if len(request.roles) > 1:
            raise Invalid(
                "Several people must agree to this, so it cannot be edited. Reject it and say why.",
                why="not_editable",
            )
        return Reading("modify", {"arguments": arguments, "digest": digest(arguments)})
    action = tx.need(Action, request.action_id)
    ruling = gate.ruling_on(tx, goal, action, arguments)
    if ruling.effect == "forbid":
        raise Forbidden(
            f"Policy forbids the edited action. {ruling.reason or ''}".strip(), why="edit_forbidden"
        )
    agreed = approval_digest(action.name, action.definition, arguments)
    return Reading("modify", {"arguments": arguments, "digest": agreed})


def read_unknown(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> Reading:
    decision = choice(answer, ("happened", "retry", "stop"))
    if decision == "happened":
        return _happened(request, answer)
    return Reading(decision, {"digest": request.digest})


def _happened(request: Request, answer: Answer) -> Reading:
    if answer.result is not None and (schema := request.packet.get("result_schema")):
        schemas.check(answer.result, schema, "result")
    return Reading("happened", {"result": answer.result})


def settle(tx: Transaction, goal: Goal, request: Request) -> None:
    action = tx.need(Action, request.action_id) if request.action_id else None
    last = request.decisions[-1] if request.status is RequestStatus.ANSWERED else None
    fingerprint = action.fingerprint if action else request.fingerprint
    if last and last.decision in ("reject", "stop") and fingerprint:
        asking.remember_rejection(tx, goal, fingerprint, request)
    if action is None:
        return
    if last is None:
        gate.cancel(tx, goal, action, "expired")
    elif last.decision == "reject":
        journal.move_action(tx, goal, action, ActionStatus.REJECTED, "rejected", last.by)
    elif last.decision == "stop":
        gate.cancel(tx, goal, action, "stopped", last.by)
    elif last.decision == "happened":
        reason = "person_says_it_happened"
        journal.move_action(
            tx, goal, action, ActionStatus.COMPLETED, reason, last.by, result=last.result
        )
    else:
        if last.digest != action.digest:
            tx.update(action, edited=last.arguments, digest=last.digest, edit_checked=False)
        journal.move_action(
            tx, goal, action, ActionStatus.PENDING, "approved", last.by, approved_at=tx.now
        )
        if last.arguments is not None:  # the edit may need others to agree
            gate.advance(tx, goal, action, None)


APPROVAL = Kind(read_approval, file, settle)
OUTCOME_UNKNOWN = Kind(read_unknown, None, settle)
