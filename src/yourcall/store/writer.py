"""The one writer. It commits whatever is queued, together and without waiting for more."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from yourcall.model.clock import Clock
from yourcall.model.errors import Unavailable, YourCallError
from yourcall.model.events import Event
from yourcall.settings.server import Settings
from yourcall.store.database import Connection, Head
from yourcall.store.transaction import Memory, Transaction

log = logging.getLogger(__name__)
_LARGEST_BATCH = 128


class Outcome(NamedTuple):
    """`value` is the command's reply or its error. `watched` may change after event `cursor`."""

    value: Any
    watched: tuple[str, ...] = ()
    cursor: int = 0


Work = Callable[[Transaction], Any]
Done = Callable[[Outcome], None]
React = Callable[[Transaction, Event], None]


class _Spoiled(Exception):
    """A command failed after changing something, so its batch must be run again without it."""

    def __init__(self, index: int, error: YourCallError) -> None:
        self.index, self.error = index, error


class Writer:
    """A command may be run more than once, so it touches nothing but its transaction.

    It refuses by raising, which leaves no trace, or by returning the error, which keeps what it
    changed (a counted attempt, say).
    """

    def __init__(
        self,
        db: Connection,
        settings: Settings,
        clock: Clock,
        publish: Callable[[list[Event]], None],
        *,
        remote: bool,
    ) -> None:
        self._db, self._settings, self._clock, self._publish = db, settings, clock, publish
        self.react: React = lambda tx, event: None  # runs after the command, as a part of it
        self._memory = Memory()
        self._queue: deque[tuple[Work, Done]] = deque()
        self._draining: asyncio.Task[None] | None = None
        self._closed = False
        # A local commit is quicker than handing the interpreter to a thread and back, and the
        # calls that arrive meanwhile make the next batch. A network can hang, so that has a thread.
        self._thread = ThreadPoolExecutor(1, "yourcall-writer") if remote else None

    def submit(self, work: Work, done: Done) -> None:
        """Queue a command. `done` is called once its transaction is on disk."""
        if self._closed:
            done(Outcome(Unavailable("The server is shutting down.")))
            return
        self._queue.append((work, done))
        if self._draining is None:
            self._draining = asyncio.get_running_loop().create_task(self._drain())

    async def close(self) -> None:
        self._closed = True
        if self._draining:
            await self._draining
        if self._thread:
            self._thread.shutdown()
        self._db.close()

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._queue:
            jobs = [self._queue.popleft() for _ in range(min(len(self._queue), _LARGEST_BATCH))]
            batch = [work for work, _ in jobs]
            if self._thread:
                outcomes, events = await loop.run_in_executor(self._thread, self._settle, batch)
            else:
                outcomes, events = self._settle(batch)
            self._publish(events)
            for (_, done), outcome in zip(jobs, outcomes, strict=True):
                try:
                    done(outcome)
                except Exception:
                    log.exception("A reply could not be handed over")
            if self._queue:
                await asyncio.sleep(0)
        self._draining = None

    def _settle(self, batch: list[Work]) -> tuple[list[Outcome], list[Event]]:
        refused: dict[int, YourCallError] = {}
        while True:
            try:
                return self._commit(batch, refused)
            except _Spoiled as spoiled:
                refused[spoiled.index] = spoiled.error
            except Unavailable as outage:
                return [Outcome(outage)] * len(batch), []
            except Exception:
                if len(batch) == 1:
                    return [Outcome(_internal_error())], []
                # The database refused some row, and only trying each command can tell whose.
                alone = [self._settle([work]) for work in batch]
                return [outcome for (outcome,), _ in alone], [e for _, own in alone for e in own]

    def _commit(
        self, batch: list[Work], refused: dict[int, YourCallError]
    ) -> tuple[list[Outcome], list[Event]]:
        memory, self._memory = self._memory, Memory()  # kept only if this commit succeeds
        try:
            head = self._db.begin_writing()
            if not memory.holds_at(head.revision):
                memory = Memory(head.revision)
            tx = Transaction(self._db, self._settings, self._clock.now(), head, memory)
            outcomes = [
                Outcome(refused[index]) if index in refused else _run(tx, index, work, self.react)
                for index, work in enumerate(batch)
            ]
            if tx.changes:
                memory.revision += 1
                self._db.commit(tx.take_writes(), Head(memory.revision, tx.last_event, tx.chain))
        finally:
            self._db.rollback()
        self._memory = memory
        return outcomes, tx.events


def _run(tx: Transaction, index: int, work: Work, react: React) -> Outcome:
    changes, tx.watched = tx.changes, ()
    try:
        outcome = Outcome(work(tx), tx.watched, tx.last_event)
        while tx.followed:
            react(tx, tx.followed.popleft())
        return outcome
    except Unavailable:
        raise
    except YourCallError as refusal:
        if tx.changes != changes:
            raise _Spoiled(index, refusal) from None
        return Outcome(refusal.with_traceback(None))
    except Exception:
        raise _Spoiled(index, _internal_error()) from None


def _internal_error() -> YourCallError:
    log.exception("A command failed")
    return YourCallError("The server failed, and changed nothing. Its log has the cause.")
