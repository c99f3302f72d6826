"""Detects a stuck goal: the same error three times in a row, from one action or one call."""

from msgspec.structs import replace

from yourcall.ledger.requests import opening
from yourcall.model.actions import Action
from yourcall.model.clock import iso
from yourcall.model.goals import Goal, Streak
from yourcall.model.request_types import (
    StuckDetails,
)
from yourcall.model.requests import Request
from yourcall.model.states import ActionStatus, RequestStatus
from yourcall.model.templates import fill, shorten
from yourcall.model.values import Json, encode
from yourcall.policy import error_signature
from yourcall.store.transaction import Transaction

_STUCK_AFTER = 3
_MAX_KEPT = 100


def note_outcome(tx: Transaction, goal: Goal, action: Action) -> None:
    if goal.has_ended or open_request_about(tx, goal, action.name):
        return
    streaks = dict(goal.streaks or {})
    before = streaks.pop(action.name, Streak())
    streak = Streak(request_id=before.request_id)
    if action.status is ActionStatus.FAILED:
        signature = error_signature(action.error or "")
        in_a_row = before.action_ids if before.signature == signature else []
        ids = max([*in_a_row, action.id], _same_call(tx, action, signature, before), key=len)
        if len(ids) < _STUCK_AFTER:
            streak = Streak(signature, ids, before.request_id)
        else:
            is_one_call = all(
                tx.get_or_raise(Action, id_).fingerprint == action.fingerprint for id_ in ids
            )
            request_id = _ask(tx, goal, action, signature, ids).id
            streak = Streak(signature, [], request_id, action.fingerprint if is_one_call else None)
    if streak != Streak():
        streaks[action.name] = streak
    if streak != before:
        tx.update(goal, streaks=dict([*streaks.items()][-_MAX_KEPT:]) or None)


def _same_call(tx: Transaction, action: Action, signature: str, before: Streak) -> list[str]:
    """The ids of this call's latest attempts that failed alike, whatever succeeded between them."""
    ids = [action.id]
    asked = tx.get_or_raise(Request, before.request_id).number if before.request_id else 0
    while len(ids) < _STUCK_AFTER and action.attempt > 1:
        action = tx.get_or_raise(Action, f"{action.call}-{action.attempt - 1}")
        if action.number < asked or not action.error or error_signature(action.error) != signature:
            break
        ids.insert(0, action.id)
    return ids


def _ask(tx: Transaction, goal: Goal, action: Action, signature: str, ids: list[str]) -> Request:
    for name, streak in (goal.streaks or {}).items():  # an outer action fails with its inner one
        if streak.signature == signature and (already := open_request_about(tx, goal, name)):
            return already
    details = StuckDetails(
        raised_by="ledger",
        action=action.name,
        error_signature=signature,
        attempts=[
            _attempt(tx.get_or_raise(Action, id_), number) for number, id_ in enumerate(ids, 1)
        ],
    )
    return opening.open_request(
        tx,
        goal,
        details,
        headline={},
        urgency="high",
        item_id=action.item_id,
        parent_id=action.parent_id,
        assignees=action.definition.assignees,
        run=action.run,
    )


def _attempt(action: Action, number: int) -> Json:
    tried = (
        f"{name}: {value if isinstance(value, str) else encode(value).decode()}"
        for name, value in action.arguments.items()
    )
    return {
        "run_number": number,
        "strategy": fill(action.definition.intent or action.name, action.arguments, "en"),
        "error": action.error,
        "what_tried": [shorten(text, 1000) for text in tried],
        "at": iso(action.ended_at),
    }


def blocking_request(tx: Transaction, goal: Goal, action: Action) -> Request | None:
    """The open request, if there is one, about the failures that this action would continue."""
    streak = goal.streaks.get(action.name) if goal.streaks else None
    is_further = streak and streak.fingerprint in (None, action.fingerprint)
    return open_request_about(tx, goal, action.name) if is_further else None


def open_request_about(tx: Transaction, goal: Goal, name: str) -> Request | None:
    streak = goal.streaks.get(name) if goal.streaks else None
    request = tx.get_or_raise(Request, streak.request_id) if streak and streak.request_id else None
    return request if request and request.status is RequestStatus.PENDING else None


def replace_server_request(tx: Transaction, goal: Goal, request: Request) -> None:
    """Replace the server's `stuck` request with the one that the agent has filed."""
    streaks = dict(goal.streaks or {})
    earlier = {name: open_request_about(tx, goal, name) for name in streaks}
    for name, old in earlier.items():
        if old is None or old.item_id != request.item_id:
            continue
        if (recorded := old.details_as(StuckDetails)).raised_by:
            opening.supersede(tx, goal, old)
            streaks[name] = replace(streaks[name], request_id=request.id)
            details = request.details_as(StuckDetails)
            details.attempts = details.attempts or recorded.attempts
            details.error_signature = details.error_signature or recorded.error_signature
            opening.update_details(tx, request, details)
            tx.update(goal, streaks=streaks)
