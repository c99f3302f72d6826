"""The one feed of committed events, which serves every stream and every wait."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress

from yourcall.model.errors import Unavailable
from yourcall.model.events import Event

Wake = Callable[[], None]
_RECENT = 4096
_PAGE = 512


class Feed:
    """Ids have no gaps and commit in order. So a follower is only a cursor: one that has fallen
    behind reads from the database, and holds up nobody."""

    def __init__(self, last: int, fetch: Callable[[int, int], Awaitable[list[Event]]]) -> None:
        self.last = last
        self.listeners: list[Callable[[list[Event]], None]] = []
        self._fetch = fetch
        self._recent: list[Event] = []
        self._watchers: dict[str, set[Wake]] = {}
        self._followers: set[asyncio.Future[None]] = set()
        self._catching_up: asyncio.Task[None] | None = None
        self._behind = self._closed = False

    def publish(self, events: list[Event]) -> None:
        """Take this server's own events. If another's came in between, read those first."""
        if events and events[0].id > self.last + 1:
            self.catch_up()
        else:
            self._spread(events)

    def catch_up(self) -> None:
        self._behind = True
        if self._catching_up is None and not self._closed:
            self._catching_up = asyncio.create_task(self._read_on())

    def watch(self, subjects: Sequence[str], after: int, wake: Wake) -> Callable[[], None]:
        """Call `wake` once, at the first event past `after` about any subject. Returns a cancel."""

        def cancel() -> None:
            for subject in subjects:
                if (watchers := self._watchers.get(subject)) is not None:
                    watchers.discard(fire)
                    if not watchers:
                        del self._watchers[subject]

        def fire() -> None:
            cancel()
            wake()

        missed = self._recent_after(after, _RECENT)
        if self._closed or missed is None or any(event.subject in subjects for event in missed):
            wake()
        else:
            for subject in subjects:
                self._watchers.setdefault(subject, set()).add(fire)
        return cancel

    async def follow(self, after: int) -> AsyncIterator[list[Event]]:
        """Every event past the cursor, in order and in pages, until the feed closes."""
        while not self._closed:
            if after >= self.last:
                self._followers.add(arrival := asyncio.get_running_loop().create_future())
                try:
                    await arrival
                finally:
                    self._followers.discard(arrival)
                continue
            known = self.last
            page = self._recent_after(after, _PAGE) or await self._fetch(after, _PAGE)
            after = page[-1].id if page else known
            yield page

    @property
    def closed(self) -> bool:
        return self._closed

    def close(self) -> None:
        """End every stream and wait."""
        self._closed = True
        if self._catching_up:
            self._catching_up.cancel()
        self._wake(list(self._watchers))

    def _recent_after(self, after: int, limit: int) -> list[Event] | None:
        start = len(self._recent) - (self.last - after)
        return None if start < 0 else self._recent[start : start + limit]

    def _spread(self, events: list[Event]) -> None:
        if events and events[0].id <= self.last:
            events = [event for event in events if event.id > self.last]
        if not events:
            return
        if events[-1].id - self.last != len(events):  # old goals have been deleted
            self._recent.clear()
        else:
            self._recent += events
        if len(self._recent) > 2 * _RECENT:
            del self._recent[:-_RECENT]
        self.last = events[-1].id
        for listener in self.listeners:
            listener(events)
        self._wake([event.subject for event in events if event.subject in self._watchers])

    def _wake(self, subjects: list[str]) -> None:
        for subject in subjects:
            for fire in tuple(self._watchers.get(subject, ())):
                fire()
        for arrival in self._followers:
            if not arrival.done():
                arrival.set_result(None)

    async def _read_on(self) -> None:
        try:
            with suppress(Unavailable):  # the listener calls again within a second
                while self._behind:
                    self._behind = False
                    page = await self._fetch(self.last, _PAGE)
                    self._spread(page)
                    self._behind |= len(page) == _PAGE
        finally:
            self._catching_up = None
