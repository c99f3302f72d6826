"""The keys and digests that identify a call. They are computed from true values, never masks."""

import re

from yourcall.ledger.policy import evidence
from yourcall.ledger.secrets import credentials
from yourcall.model import conditions
from yourcall.model.actions import Action, Definition, Proposal
from yourcall.model.errors import Invalid, NotFound
from yourcall.model.goals import Goal
from yourcall.model.values import Json, derived_id, digest, encode, new_id
from yourcall.store import actions, recovery
from yourcall.store.transaction import Transaction

_MAY_BE_RESPELT = re.compile(rb'\.0[,\]}]|"-?[0-9][0-9.]*"')
_MAX_NORMALIZED_BYTES = 100_000  # the writer must not walk megabytes


def find(tx: Transaction, goal: Goal, body: Proposal) -> tuple[str, Action | None]:
    """The key of the proposal's call, and its first attempt if it has been made."""
    parent = parent_of(tx, goal, body.parent_id)
    if unknown := set(body.key_arguments or ()) - set(body.arguments):
        raise Invalid(f"`key_arguments` names what is not an argument: {sorted(unknown)}.")
    location = body.run, parent and parent.call, body.name
    selected = _selected(body, body.arguments | body.keyed_on)
    key = body.key or body.idempotency_key or new_id()
    for old in _masked_in_format_1(tx, goal, body.name):
        masked = _selected(body, old.proposed)
        is_same = old.call == goal.id + derived_id(*location, masked, key)
        if is_same and tx.reveal(goal, masked) == selected and _is_same_callee(tx, old, body):
            return old.call, old
    # The first function of a name has the plain key, and any other a key with its own source.
    salts = credentials.salts(tx, goal, selected)
    for callee in ((), body.callee):
        calls = [goal.id + derived_id(*salt, *location, selected, key, *callee) for salt in salts]
        found = (tx.get(Action, f"{call}-1", within=goal) for call in calls)
        first = next(filter(None, found), None)
        if first is None or _is_same_callee(tx, first, body):
            break
    return first.call if first else calls[0], first


def parent_of(tx: Transaction, goal: Goal, parent_id: str | None) -> Action | None:
    if parent_id is None:
        return None
    parent = tx.get(Action, parent_id, within=goal)
    if parent is None or parent.goal_id != goal.id:
        raise NotFound(f"`parent_id`: this goal has no action {parent_id!r}.")
    return parent


def fingerprints(tx: Transaction, goal: Goal, body: Proposal, encoded: bytes) -> list[str]:
    """Identify identical calls anywhere in the goal. Store the first; look up by any.

    `encoded` is the JSON of the arguments.
    """
    salts = credentials.salts(tx, goal, body.arguments)
    spellings = _spellings(body, body.arguments, encoded)
    return [
        derived_id(*salt, body.name, arguments, *callee, *filter(None, [circumstances]))
        for circumstances in dict.fromkeys([evidence.circumstances(body), None])
        for arguments in spellings
        for callee in dict.fromkeys([body.callee, ()])
        for salt in salts
    ]


def approval_digests(
    tx: Transaction, goal: Goal, name: str, definition: Definition, arguments: Json
) -> list[str]:
    """Identify exactly what an approval allows. Store the first; look up by any."""
    arguments = tx.reveal(goal, arguments)
    return digests_with(credentials.salts(tx, goal, arguments), name, definition, arguments)


def digests_with(
    salts: list[tuple[str, ...]], name: str, definition: Definition, arguments: Json
) -> list[str]:
    return [
        digest(*salt, name, definition.code, spelling)
        for spelling in _spellings(definition, arguments, encode(arguments))
        for salt in salts
    ]


def _spellings(definition: Definition, arguments: Json, encoded: bytes) -> list[Json]:
    """80.0 is the same payment as 80. Format 1 knew it only as it was written."""
    if len(encoded) > _MAX_NORMALIZED_BYTES or not _MAY_BE_RESPELT.search(encoded):
        return [arguments]
    return [conditions.with_plain_numbers(arguments, definition.arguments_schema), arguments]


def _selected(body: Proposal, arguments: Json) -> Json:
    if body.key_arguments is None:
        return arguments
    return {name: arguments.get(name) for name in body.key_arguments}


def _is_same_callee(tx: Transaction, action: Action, body: Proposal) -> bool:
    stored = action.definition
    if not (stored.callee and body.callee) or stored.callee == body.callee:
        return True
    has_no_receivers = action.number <= recovery.recovery_state(tx).format_1_until
    return has_no_receivers and stored.source == body.source


def _masked_in_format_1(tx: Transaction, goal: Goal, name: str) -> list[Action]:
    """That format made a call's key from its masked arguments."""
    if not goal.secret_ids or goal.number > (until := recovery.recovery_state(tx).format_1_until):
        return []
    return actions.first_attempts_with_masks(tx, goal, name, until)
