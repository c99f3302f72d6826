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
from yourcall.model.recovery import RecoveryState
from yourcall.model.request_types import (
    AgreementDetails,
)
from yourcall.model.states import ActionStatus
from yourcall.store import recovery, vault
from yourcall.store.store import Store
from yourcall.store.transaction import Transaction

log = logging.getLogger(__name__)
_WARNING_PERIOD = millis(DAY)
_BATCH_SIZE = 200
# Streams and webhooks know the ids of the events that were lost, so those are never used again.
# No server has written events this fast.
_IDS_A_MILLISECOND = 100
_MIN_IDS = 10**6


async def void_after_restore(store: Store) -> None:
    """Run before any caller is served. It goes on where it left off, on any server."""
    if (backup_at := (await store.read(recovery.recovery_state)).backup_at) is None:
        return
    while await store.write(_take_step):
        pass
    log.warning("Restored to %s. Unspent approvals, grants and sessions are void.", iso(backup_at))


def _take_step(tx: Transaction) -> bool:
    state = recovery.recovery_state(tx)
    if state.backup_at is None:
        return False
    if state.voided_to is None:
        _begin(tx, state, state.backup_at)
    elif found := recovery.unstarted_actions(tx, state.voided_to, _BATCH_SIZE):
        for action in found:
            _ask_again(tx, action, state.backup_at)
        tx.update(state, voided_to=found[-1].number)
    else:
        tx.update(state, backup_at=None, voided_to=None)
    return True


def _begin(tx: Transaction, state: RecoveryState, backup_at: int) -> None:
    skipped = _MIN_IDS + _IDS_A_MILLISECOND * max(0, tx.now - backup_at)
    tx.last_event += skipped
    tx.append_event(None, state.id, BackupRestored(backup_at=iso(backup_at), skipped=skipped))
    times = {
        "restored_to": backup_at,
        "restored_at": tx.now,
        "doubt_until": tx.now + _WARNING_PERIOD,
    }
    tx.update(state, voided_to=0, **times)
    recovery.delete_sessions_and_links(tx)
    vault.revoke_all_authorizations(tx)
    for grant in recovery.unrevoked_grants(tx):
        management.revoke(tx, grant, "yourcall")
    for request_id, goal_id in recovery.uncollected_approvals(tx):
        collecting.collect_once(
            tx, tx.get_or_raise(Goal, goal_id), request_id, collecting.BY_RESTORE
        )
    for request in recovery.open_approvals(tx):
        details = request.details_as(AgreementDetails)
        details.concerns = lost_history.with_restore_warning(details.concerns, backup_at)
        opening.update_details(tx, request, details)


def _ask_again(tx: Transaction, action: Action, backup_at: int) -> None:
    """A request that was open may have been approved since, so it too is asked anew."""
    is_gated = action.definition.irreversible or action.request_id is not None
    if not is_gated or action.reason == ActionReason.OUTCOME_UNKNOWN:
        return
    goal = tx.get_or_raise(Goal, action.goal_id)
    concerns = lost_history.with_restore_warning(action.concerns, backup_at)
    tx.update(action, concerns=concerns, approved_at=None, reason=ActionReason.RESTORED)
    if action.status is ActionStatus.WAITING:
        gate.withdraw_request(tx, goal, action, ActionReason.RESTORED)
        transitions.move_action(tx, goal, action, ActionStatus.PENDING, ActionReason.RESTORED)
    gate.advance(tx, goal, action, None)
