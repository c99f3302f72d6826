"""Picks up work that a model handed to an inner agent, and now asks for in other words.

Inner calls are known by the call that they are made in, whose arguments may decide what they mean.
So they are never moved to the new call. The earlier call stands in for it, and the model is told.
"""

import re
from operator import itemgetter

from yourcall.model.actions import Action, Proposal
from yourcall.model.goals import Goal
from yourcall.model.values import Json
from yourcall.store import actions
from yourcall.store.transaction import Transaction


def stand_in(tx: Transaction, goal: Goal, body: Proposal) -> Action | None:
    """The closest like call that this entry has not made, if the goal was left with work open."""
    entry = body.entry or goal.entries
    if not (body.may_be_reworded and entry > 1 and goal.actions_open):
        return None
    found = []
    for earlier in actions.with_gated_calls_within(tx, goal, body.name, body.run):
        is_sent_again = earlier.leases[-1:] == [body.lease]
        old = tx.reveal(goal, earlier.arguments)
        is_beside = _call_of(earlier.parent_id) == _call_of(body.parent_id)
        is_like = is_beside and _differs_in_prose(old, body.arguments)
        is_latest = earlier is actions.latest_attempt(tx, earlier.call)
        if is_like and is_latest and (earlier.entry < entry or is_sent_again):
            found.append(((is_sent_again, len(_words(old) & _words(body.arguments))), earlier))
    return max(found, key=itemgetter(0))[1] if found else None


def _words(arguments: Json) -> set[str]:
    return set(re.findall(r"[A-Za-z0-9]+|\w", str(arguments).lower()))


def _call_of(action_id: str | None) -> str | None:
    return action_id and action_id.rpartition("-")[0]


def _differs_in_prose(old: Json, new: Json) -> bool:
    """And in nothing else: a name, an id or a number makes it another task."""
    if old.keys() != new.keys():
        return False
    changed = [(old[name], new[name]) for name in old if old[name] != new[name]]
    return bool(changed) and all(
        isinstance(one, str) and isinstance(other, str) and _is_prose(one + other)
        for one, other in changed
    )


def _is_prose(text: str) -> bool:
    return " " in text or not text.isascii()
