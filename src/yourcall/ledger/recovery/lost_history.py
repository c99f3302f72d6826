"""Prevents repeats of work that a restore or retention has erased from the database."""

from yourcall.model.clock import iso
from yourcall.model.concerns import (
    Concern,
    Restored,
)
from yourcall.model.errors import GoalFinished
from yourcall.model.goals import Goal
from yourcall.model.recovery import SpentKey
from yourcall.model.states import GoalStatus
from yourcall.store import recovery
from yourcall.store.transaction import Transaction


def with_restore_warning(concerns: list[Concern], backup_at: int | None) -> list[Concern]:
    others = [concern for concern in concerns if not isinstance(concern, Restored)]
    return [*others, Restored(iso(backup_at))]


def may_predate_restore(tx: Transaction, goal: Goal) -> bool:
    """It is in the backup, or it has a key and was opened so soon after the restore that it may be
    a goal which the backup lacks."""
    state = recovery.recovery_state(tx)
    return goal.created_at < (state.doubt_until if goal.key else state.restored_at)


def add_restore_warning(
    tx: Transaction, goal: Goal, run: str | None, concerns: list[Concern]
) -> list[Concern]:
    """The concerns about something new, with `Restored` if it may have run since the backup."""
    if not may_predate_restore(tx, goal):
        return concerns
    state = recovery.recovery_state(tx)
    is_later_run = run is not None and tx.now >= state.doubt_until
    if is_later_run and not recovery.run_began_before(tx, goal, run or "", state.doubt_until):
        return concerns
    return with_restore_warning(concerns, state.restored_to)


def refuse_spent_key(tx: Transaction, goal_id: str, run_id: str | None, *, exists: bool) -> None:
    """Refuse the key of a goal that retention has removed, unless a new run may reopen it."""
    if (
        not recovery.recovery_state(tx).has_spent_keys
        or (spent := tx.get(SpentKey, goal_id)) is None
    ):
        return
    if run_id is None:
        is_spent = not exists
    else:
        is_spent = spent.status != GoalStatus.COMPLETED or tx.get(SpentKey, run_id) is not None
    if is_spent:
        raise GoalFinished(
            f"The goal with this key was {spent.status}, and retention has since removed it. "
            "New work needs a new `key`.",
            goal_id=goal_id,
            goal_status=spent.status,
            why="goal_ended",
        )
