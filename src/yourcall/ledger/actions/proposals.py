"""A proposal finds its call's latest attempt, or becomes a new one."""

from operator import attrgetter

from msgspec.structs import astuple, replace

from yourcall.ledger import transitions
from yourcall.ledger.actions import call_keys, gate, leases, rewording
from yourcall.ledger.goals import lifecycle
from yourcall.ledger.policy import agent_secrets, evidence
from yourcall.ledger.recovery import lost_history
from yourcall.ledger.requests import callbacks, opening
from yourcall.model.accounts import Caller
from yourcall.model.actions import Action, ActionReply, Definition, Proposal
from yourcall.model.claims import stated_risk
from yourcall.model.clock import iso
from yourcall.model.commands import command
from yourcall.model.concerns import (
    ActionSummary,
    Concern,
    FailedBefore,
    Similar,
    may_have_happened,
)
from yourcall.model.errors import Invalid
from yourcall.model.goals import Goal
from yourcall.model.masks import masked_ids_in_json
from yourcall.model.reasons import ActionReason, HeldBy
from yourcall.model.requests import Request
from yourcall.model.states import ActionStatus, highest
from yourcall.model.templates import LANGUAGES, fill, shorten
from yourcall.model.values import encode
from yourcall.store import actions, hosts
from yourcall.store.transaction import Transaction

_MAX_SHOWN = 5
_definition_fields = attrgetter(*Definition.__struct_fields__)


@command("propose_action", "POST /actions", "agent", status=201)
def propose_action(tx: Transaction, caller: Caller, body: Proposal) -> ActionReply:
    """Propose an action, or find the same call again. It may run only once it has started."""
    goal = lifecycle.get_and_claim(tx, caller, body.goal_id)
    if goal.secret_ids:  # a model or a workflow knows a credential only by its mask
        body = replace(body, arguments=tx.reveal(goal, body.arguments))
    known = body.evidence.known_secrets if body.evidence else []
    agent_secrets.seal_named(tx, goal, [*body.secrets, *known])
    if body.judged_by or body.is_from_host:
        agent_secrets.seal_call(tx, goal, body.arguments, body.judged_by or {}, body.rationale)
    call, first = call_keys.find(tx, goal, body)
    if stand_in := None if first else rewording.stand_in(tx, goal, body):
        body = replace(body, arguments=tx.reveal(goal, stand_in.arguments))
        call, first = stand_in.call, tx.get(Action, f"{stand_in.call}-1")
    action = actions.latest_attempt(tx, call) if first else None
    fields = zip(Definition.__struct_fields__, _definition_fields(body), strict=True)
    definition = Definition(**dict(fields))
    if stated := stated_risk(definition.impact_analysis):
        definition = replace(definition, risk=highest(stated, definition.risk))
    if action is not None:
        leases.repeat_start(tx, goal, action, body.lease)
        _rejoin(tx, goal, action, definition, body.entry or goal.entries)
        evidence.refresh(tx, goal, action, body.evidence)
    if action is None or _needs_further_attempt(tx, goal, action, body):
        lifecycle.require_open(goal)
        action = _new_attempt(tx, goal, call, action, definition, body)
        if first:
            tx.update(first, attempts=action.attempt)
    # The agent has not yet seen a person's edit, so it must start that by a call of its own.
    gate.advance(tx, goal, action, body.lease if action.edited is None else None)
    if body.callback_url is not None:
        asked = tx.get(Request, action.request_id) if action.request_id else None
        callbacks.register(tx, caller, goal, action.id, body.callback_url, asked)
    reply = gate.watch_and_reply(tx, goal, action, body.lease)
    reply.stands_in = stand_in is not None
    if action.status is ActionStatus.RUNNING and action.definition.code != definition.code:
        reply.held_by = HeldBy.OTHER_CODE
    return reply


def _require_own_masks(goal: Goal, encoded_arguments: bytes) -> None:
    """Another goal's mask would be written in place of the password that it stands for."""
    if not masked_ids_in_json(encoded_arguments).issubset(goal.secret_ids or ()):
        raise Invalid(
            "The arguments hold a «vault:…» mask from another goal, whose value is not known here. "
            "Leave that part as it is, or get the value anew, as by reading its file again.",
            why="foreign_mask",
        )


def _rejoin(
    tx: Transaction, goal: Goal, action: Action, definition: Definition, entry: int
) -> None:
    """Note that this entry made the call. Cancel an unstarted action whose definition has
    changed.
    """
    is_tracked = action.exposed or action.ended_at is None or definition.may_be_reworded
    if action.entry < entry and is_tracked:
        tx.update(action, entry=entry)
    if action.status not in (ActionStatus.PENDING, ActionStatus.WAITING):
        return
    if action.reason == ActionReason.OUTCOME_UNKNOWN and action.definition.code == definition.code:
        return
    if _terms(action.definition) != _terms(definition):
        gate.cancel(tx, goal, action, ActionReason.SUPERSEDED)


def _terms(definition: Definition) -> tuple[object, ...]:
    caution = definition.approval, definition.required_approvals, definition.assignees
    return *definition.code, *caution, definition.category, definition.risk, definition.judged_by


def _needs_further_attempt(tx: Transaction, goal: Goal, latest: Action, body: Proposal) -> bool:
    if latest.ended_at is None or latest.status is ActionStatus.COMPLETED:
        return False
    if latest.reason in (ActionReason.REJECTED, ActionReason.STOPPED):
        earlier = evidence.revealed(tx, goal, latest.definition)
        is_other = evidence.circumstances(earlier) != evidence.circumstances(body)
        return is_other or opening.find_rejection(tx, goal, latest.fingerprint) is None
    if latest.reason == ActionReason.EXPIRED:  # the agent is told once, however long it was away
        return body.lease is None or latest.collected_by not in (None, body.lease)
    return not goal.has_ended or latest.status is ActionStatus.FAILED


def _new_attempt(
    tx: Transaction,
    goal: Goal,
    call: str,
    previous: Action | None,
    definition: Definition,
    body: Proposal,
) -> Action:
    encoded = encode(body.arguments)
    _require_own_masks(goal, encoded)
    attempt = previous.attempt + 1 if previous else 1
    edited = previous.edited if previous and previous.definition.code == definition.code else None
    fingerprints = call_keys.fingerprints(tx, goal, body, encoded)
    digests = call_keys.approval_digests(tx, goal, body.name, definition, edited or body.arguments)
    action = Action(
        id=f"{call}-{attempt}",
        number=tx.next_number,
        goal_id=goal.id,
        call=call,
        attempt=attempt,
        name=body.name,
        created_at=tx.now,
        fingerprint=fingerprints[0],
        digest=digests[0],
        run=body.run,
        parent_id=body.parent_id,
        item_id=body.work_item_id,
        entry=body.entry or goal.entries,
        exposed=bool(previous and previous.exposed),
        definition=definition,
        proposed=body.arguments,
        edited=edited,
        edit_checked=edited is None or bool(previous and previous.edit_checked),
    )
    may_repeat = body.retries_get_new_keys and definition.irreversible and previous is None
    earlier = hosts.failed_twin(tx, goal, body.name, fingerprints) if may_repeat else previous
    concerns = _concerns(tx, goal, action, earlier)
    if definition.irreversible:
        concerns = lost_history.add_restore_warning(tx, goal, action.run, concerns)
    if previous:
        tx.update(previous, exposed=False)
    transitions.add_action(tx, goal, action)
    if concerns:
        tx.update(action, concerns=concerns)
    if refusal := opening.find_rejection(tx, goal, *fingerprints):
        transitions.move_action(
            tx, goal, action, ActionStatus.REJECTED, ActionReason.REJECTED, request_id=refusal.id
        )
    return action


def _concerns(
    tx: Transaction, goal: Goal, action: Action, previous: Action | None
) -> list[Concern]:
    """Signs that the effect may already have happened."""
    if previous and previous.exposed:
        if previous.status is not ActionStatus.FAILED:
            is_warned = may_have_happened(previous.concerns)
            return previous.concerns if is_warned else [leases.lost_concern(previous)]
        since = [_summary(other) for other in actions.ended_after(tx, previous, _MAX_SHOWN)]
        return [FailedBefore(previous.error, iso(previous.ended_at), since)]
    # A reversible action is `exposed` only while it is open.
    if action.entry > 1 and (action.definition.irreversible or goal.actions_open):
        found = [*_twins(tx, action), *actions.unmatched(tx, action, _MAX_SHOWN)]
        others = {other.id: other for other in found}
        return [
            Similar(other.arguments, *astuple(_summary(other)))
            for other in others.values()
            if action.definition.irreversible or other.ended_at is None
        ]
    return []


def _twins(tx: Transaction, action: Action) -> list[Action]:
    """Identical calls that this entry has met, and may well make again all the same.

    What a confirmed call changed in memory is lost. And a model whose reworded call got the earlier
    one's result may hand the same work on again.
    """
    if not action.definition.irreversible:
        return []
    parent = tx.get(Action, action.parent_id) if action.parent_id else None
    is_handed_on = parent and parent.definition.may_be_reworded
    handed_on = actions.twins_in_other_calls(tx, action) if is_handed_on else []
    return [*actions.confirmed_twins(tx, action), *handed_on]


def _summary(action: Action) -> ActionSummary:
    intent = action.definition.intent
    filled: dict[str, str] = {
        key: shorten(fill(intent, action.arguments, key)) for key in LANGUAGES if intent
    }
    at = iso(action.started_at or action.created_at)
    return ActionSummary(action.name, filled, action.status, at)
