"""The first start on a restored backup: voids whatever may have been spent since it was taken.

The backup itself carries the mark, so this happens however the file was put in place.
"""

import logging

from yourcall.ledger import transitions
from yourcall.ledger.actions import gate
from yourcall.ledger.grants import management
from yourcall.ledger.recovery import lost_history
from yourcall.ledger.requests import collecting, opening
from yourcall.model.actions import Action
from yourcall.model.clock import DAY, iso, millis
from yourcall.model.event_types import (
    BackupRestored,
)
from yourcall.model.goals import Goal
from yourcall.model.reasons import ActionReason
from yourcall.model.recovery import Upkeep
from yourcall.model.request_types import (
    DeedDetails,
)
from yourcall.model.states import ActionStatus
from yourcall.store import recovery, vault
from yourcall.store.store import Store
from yourcall.store.transaction import Transaction

log = logging.getLogger(__name__)
_DOUBT = millis(DAY)
_AT_ONCE = 200
# Streams and webhooks know the ids of the events that were lost, so those are never used again.
# No server has written events this fast.
_IDS_A_MILLISECOND, _FEWEST_IDS = 100, 10**6


async def make_safe(store: Store) -> None:
    """Run before any caller is served. It goes on where it left off, on any server."""
    if (backup_at := (await store.read(recovery.upkeep)).backup_at) is None:
        return
    while await store.write(_take_step):
        pass
    log.warning("Restored to %s. Unspent approvals, grants and sessions are void.", iso(backup_at))


def _take_step(tx: Transaction) -> bool:
    state = recovery.upkeep(tx)
    if state.backup_at is None:
        return False
    if state.voided_to is None:
        _begin(tx, state, state.backup_at)
    elif found := recovery.unstarted_actions(tx, state.voided_to, _AT_ONCE):
        for action in found:
            _ask_again(tx, action, state.backup_at)
        tx.update(state, voided_to=found[-1].number)
    else:
        tx.update(state, backup_at=None, voided_to=None)
    return True


def _begin(tx: Transaction, state: Upkeep, backup_at: int) -> None:
    skipped = _FEWEST_IDS + _IDS_A_MILLISECOND * max(0, tx.now - backup_at)
    tx.last_event += skipped
    tx.append_event(None, state.id, BackupRestored(backup_at=iso(backup_at), skipped=skipped))
    times = {"restored_to": backup_at, "restored_at": tx.now, "doubt_until": tx.now + _DOUBT}
    tx.update(state, voided_to=0, **times)
    recovery.delete_sessions_and_links(tx)
    vault.end_all_leave(tx)
    for grant in recovery.unrevoked_grants(tx):
        management.revoke(tx, grant, "yourcall")
    for request_id, goal_id in recovery.uncollected_approvals(tx):
        collecting.collect(tx, tx.need(Goal, goal_id), request_id, collecting.BY_RESTORE)
    for request in recovery.open_approvals(tx):
        details = request.details_as(DeedDetails)
        details.concerns = lost_history.with_doubt(details.concerns, backup_at)
        opening.update_details(tx, request, details)


def _ask_again(tx: Transaction, action: Action, backup_at: int) -> None:
    """A request that was open may have been approved since, so it too is asked anew."""
    is_gated = action.definition.irreversible or action.request_id is not None
    if not is_gated or action.reason == ActionReason.OUTCOME_UNKNOWN:
        return
    goal = tx.need(Goal, action.goal_id)
    concerns = lost_history.with_doubt(action.concerns, backup_at)
    tx.update(action, concerns=concerns, approved_at=None, reason=ActionReason.RESTORED)
    if action.status is ActionStatus.WAITING:
        gate.withdraw_question(tx, goal, action, ActionReason.RESTORED)
        transitions.move_action(tx, goal, action, ActionStatus.PENDING, ActionReason.RESTORED)
    gate.advance(tx, goal, action, None)
