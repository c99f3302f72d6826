"""The real ledger on a real database, with a clock that stands still and commits that can fail."""

import asyncio
from contextlib import AsyncExitStack

from yourcall.access import accounts, tokens
from yourcall.ledger import reactions, timers
from yourcall.ledger.actions import leases
from yourcall.ledger.secrets import credentials
from yourcall.ledger.service import Ledger
from yourcall.model.clock import Clock
from yourcall.model.commands import COMMANDS
from yourcall.model.errors import Unavailable, YourCallError
from yourcall.server import registry
from yourcall.settings.server import build
from yourcall.store import addresses, database_copy
from yourcall.store.reader import Reader
from yourcall.store.store import open_store

# refused: nothing is written. unheard: it is written, but the server is told that it failed.
# crash: it is written, and the server dies before it replies.
FAULTS = ("refused", "unheard", "crash")
CAST = {
    "agent": ("agent", []),
    "stranger": ("agent", []),
    "ann": ("person", ["finance"]),
    "bob": ("person", ["legal"]),
    "eve": ("person", []),
}


class StillClock(Clock):
    def now(self):
        return 1_800_000_000_000 + self._ahead


class World:
    """`faults` gives the fault, if any, for the commit with this number."""

    def __init__(self, home, database_url, faults):
        registry.commands()
        self.settings, self.clock = build(home, {"database_url": database_url}), StillClock()
        self.commits, self.faults, self._has_crashed = 0, lambda number: None, False
        self._planned_faults = faults

    async def __aenter__(self):
        await self._start()
        self.callers = await self.ledger.store.write(_add_cast)
        self._outside = database_copy.reading(self.settings)
        self._db = self._outside.__enter__()
        self.commits, self.faults = 0, self._planned_faults
        return self

    async def __aexit__(self, *exception):
        self._outside.__exit__(None, None, None)
        await self._server.aclose()

    def on_disk(self):
        """What a connection that is not the server's sees now."""
        self._db.rollback()
        self._db.begin_reading()
        return Reader(self._db, self.settings, self.clock.now())

    async def call(self, who, name, fields):
        """The reply, or the error."""
        outcome = asyncio.get_running_loop().create_future()
        try:
            self.ledger.submit(COMMANDS[name], self.callers[who], fields, outcome.set_result)
        except YourCallError as error:
            return error
        return (await outcome).value

    async def pass_time(self, seconds, *, timely):
        """Unless `timely`, the timer is running late."""
        self.clock.advance(seconds)
        if timely:
            await self._despite_faults(timers.fire_due)

    async def restart(self):
        await self._server.aclose()
        await self._start()
        await self._despite_faults(lambda store: store.write(leases.extend_all))

    async def recover(self):
        while self._has_crashed:
            self._has_crashed = False
            await self.restart()

    async def _despite_faults(self, duty):
        while True:
            try:
                return await duty(self.ledger.store)
            except Unavailable:
                await self.recover()

    async def _start(self):
        self._server = AsyncExitStack()
        opening = open_store(self.settings, self.clock, credentials.open_all)
        store = await self._server.enter_async_context(opening)
        store.writer.reactions.append(reactions.react)
        self.ledger = Ledger(store)
        db = store.writer._db
        if not self.settings.database_url:
            db.rows("PRAGMA synchronous=OFF")  # no power is cut here, and it is far quicker
        commit = db.commit

        def faulty_commit(writes, head):
            self.commits += 1
            fault = self.faults(self.commits)
            if fault == "refused":
                db.write(writes)
            else:
                commit(writes, head)
            self._has_crashed |= fault == "crash"
            if fault:
                raise Unavailable(f"Commit {self.commits}: {fault}.")

        db.commit = faulty_commit


def _add_cast(tx):
    callers = {}
    for name, (kind, roles) in CAST.items():
        account = accounts.add(tx, kind, name, roles, "the simulation")
        callers[name] = tokens.holder(tx, tokens.issue(tx, account, "api", "first"), "api")
    tx.update(addresses.roster(tx), address_ids={"somebody": []})  # so that notices are queued
    return callers
