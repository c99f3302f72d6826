"""The page in front: a pop-up while one is open, and a new page once the old has died."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import Error, Frame, Page

from yourcall.browser.settling import Activity
from yourcall.model.errors import Unavailable
from yourcall.model.origins import origin_of

Reopen = Callable[[], Awaitable[Page]]
_PAUSES = (0, 0.2, 0.5, 1, 3)


class Tab:
    def __init__(self, page: Page, reopen: Reopen | None) -> None:
        self.follows_popups = False
        self.changed = asyncio.Event()  # set when the page in front, or its address, changes
        self.deaths = 0
        self._reopen = reopen or page.context.new_page
        self._pages: list[Page] = []
        self._activities: dict[Page, Activity] = {}
        self._last = page
        self._url = page.url
        self._add(page)

    @property
    def page(self) -> Page:
        return self._pages[-1] if self._pages else self._last

    @property
    def is_popup(self) -> bool:
        return len(self._pages) > 1

    def is_in_front(self, page: Page) -> bool:
        return self._pages[-1:] == [page]

    async def goto(self, url: str, **options: Any) -> None:
        await (await self._activity()).watch()
        await self.page.goto(url, **options)

    async def settle(self) -> bool:
        """Wait until the page in front has done what it was doing. False if it is stuck."""
        while True:
            activity = await self._activity()
            page = self.page
            is_done = await activity.settle()
            if self.is_in_front(page):
                return is_done

    async def revive(self) -> None:
        """If it has died, open its last address in a new page."""
        if self._pages:
            return
        url = self._url
        dead = self._last
        self._add(await self._new_page())
        self.deaths += 1
        with suppress(Error):  # the page then shows what went wrong
            await dead.close()
        with suppress(Error):
            if origin_of(url):
                await self.page.goto(url, wait_until="domcontentloaded")

    async def _activity(self) -> Activity:
        while not self._pages:
            await self.revive()
        return self._activities[self.page]

    async def _new_page(self) -> Page:
        """A dying browser closes its pages first, and only then is seen to need replacing."""
        for pause in _PAUSES:
            await asyncio.sleep(pause)
            with suppress(Error):
                return await self._reopen()
        raise Unavailable(
            "The browser has died. Start it again and go to the same page: a request that is "
            "open will be found again.",
            why="browser_died",
        )

    def _add(self, page: Page) -> None:
        self._pages.append(page)
        self._activities[page] = Activity(page)
        page.on("popup", self._popped_up)
        page.on("close", self._lost)
        page.on("crash", self._lost)
        page.on("framenavigated", self._navigated)
        if page.is_closed():
            self._lost(page)
        self.changed.set()

    def _popped_up(self, page: Page) -> None:
        if self.follows_popups:
            self._add(page)

    def _lost(self, page: Page) -> None:
        if page in self._pages:
            self._pages.remove(page)
            del self._activities[page]
            self._last = page
            self.changed.set()

    def _navigated(self, frame: Frame) -> None:
        if frame.parent_frame is None:
            if self._pages[:1] == [frame.page] and origin_of(frame.url):
                self._url = frame.url
            self.changed.set()
