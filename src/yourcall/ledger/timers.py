"""The one loop that serves every lease and deadline. What is waiting costs it nothing."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial

from yourcall.ledger import deadlines, jobs, leases, schedule, workers
from yourcall.model.actions import Action
from yourcall.model.errors import Unavailable, YourCallError
from yourcall.model.goals import Goal
from yourcall.model.jobs import Job, Presence
from yourcall.model.requests import Request
from yourcall.model.rows import Row
from yourcall.store import timers
from yourcall.store.store import Store

log = logging.getLogger(__name__)

# Each table has an indexed `due_at`. Its duty serves up to `limit` due rows, and counts them.
DUTIES: dict[type[Row], Callable[..., int]] = {
    Action: leases.expire_due,
    Request: deadlines.fire_due,
    Goal: schedule.fire_due,
    Presence: workers.expire_due,
    Job: jobs.serve_due,
}
_TICK_SECONDS = 0.25
_AT_ONCE = 200


async def fire_due(store: Store) -> None:
    """Serve all that is due, a little at a time so that other commands get their turn."""
    for duty in DUTIES.values():
        try:
            while await store.write(partial(duty, limit=_AT_ONCE)):
                await asyncio.sleep(0)
        except Unavailable:
            raise
        except YourCallError:  # the writer has logged it, and the other duties go on
            await asyncio.sleep(_TICK_SECONDS)


async def keep_time(store: Store) -> None:
    """Runs until cancelled."""
    last_served = float("-inf")
    while True:
        try:
            due = await store.read(lambda reader: timers.any_due(reader, DUTIES))
            # Agents cannot renew while the server is down, frozen or cut off from its database.
            if time.monotonic() - last_served > store.settings.lease_seconds / 3 + _TICK_SECONDS:
                await store.write(leases.extend_all)
            if due:
                await fire_due(store)
            last_served = time.monotonic()
        except YourCallError as error:
            log.warning("Deadlines must wait: %s", error)
            await asyncio.sleep(1)
        await asyncio.sleep(_TICK_SECONDS)
