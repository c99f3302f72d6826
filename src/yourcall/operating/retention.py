"""Removes goals that ended more than `retention_days` ago, and records that it did."""

import asyncio
import logging
from functools import partial

from yourcall.model.clock import DAY, HOUR, millis
from yourcall.model.errors import YourCallError
from yourcall.model.event_types import (
    GoalsRemoved,
)
from yourcall.model.goals import Goal
from yourcall.model.recovery import SpentKey
from yourcall.store import recovery
from yourcall.store import retention as stored_retention
from yourcall.store.store import Store
from yourcall.store.transaction import Transaction

log = logging.getLogger(__name__)
_BATCH_SIZE = 50


async def run_retention(store: Store, days: float) -> None:
    """Runs until cancelled."""
    while True:
        try:
            if count := await remove_old(store, days):
                log.info("Retention removed %d goals", count)
        except YourCallError as error:
            log.warning("Retention must wait: %s", error)
        await asyncio.sleep(HOUR)


async def remove_old(store: Store, days: float) -> int:
    """A few goals at a time, so that other commands get their turn."""
    cutoff = store.clock.now() - millis(days * DAY)
    after = 0
    count = 0
    find = partial(stored_retention.ended_before, moment=cutoff, limit=_BATCH_SIZE)
    while found := await store.read(partial(find, after=after)):
        count += await store.write(partial(_remove, ids=[id_ for _, id_ in found], cutoff=cutoff))
        after = found[-1][0]
    return count


def _remove(tx: Transaction, ids: list[str], cutoff: int) -> int:
    found = [tx.get(Goal, id_) for id_ in ids]  # it may have been reopened, or removed, meanwhile
    old = [g for g in found if g and g.has_ended and g.updated_at < cutoff and not g.actions_open]
    if not old:
        return 0
    for goal in old:
        if goal.key is not None:
            _spend_key(tx, goal)
    tx.append_event(None, "retention", GoalsRemoved(goals=stored_retention.delete_goals(tx, old)))
    return len(old)


def _spend_key(tx: Transaction, goal: Goal) -> None:
    tx.update(recovery.recovery_state(tx), has_spent_keys=True)
    for id_ in (goal.id, *(run.id for run in stored_retention.finished_runs(tx, goal))):
        if spent := tx.get(SpentKey, id_):
            tx.update(spent, status=goal.status.value)
        else:
            tx.insert(SpentKey(id=id_, status=goal.status.value))
