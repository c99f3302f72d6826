"""Runs `look.js` in a page and its visible frames, and puts their reports together."""

from __future__ import annotations

import asyncio
import copy
from contextlib import suppress
from pathlib import Path

import msgspec
from playwright.async_api import Error, Frame, JSHandle, Page

from yourcall.browser.detection.chromium import first_line
from yourcall.browser.detection.snapshot import Embed, Snapshot
from yourcall.browser.detection.verdict import element_of
from yourcall.model.errors import Unavailable

PAGE_SECONDS = 15.0
FRAME_SECONDS = 3.0
_NAVIGATIONS = 4
_FRAMES = 16
_FRAME_DEPTH = 3
_LIMITS = {"text": 60_000, "items": 400, "links": 160, "depth": 400}
_SCRIPT = Path(__file__).with_name("look.js").read_text("utf-8")

# Each frame that was looked at, with its elements. `Item.frame` is a position in this list.
Held = list[tuple[Frame, JSHandle]]


async def take_snapshot(page: Page) -> tuple[Snapshot, Held]:
    """Raises `Unavailable` if the page cannot be read, so that it is not taken to need nobody."""
    cause = ""
    try:
        async with asyncio.timeout(PAGE_SECONDS):
            for _ in range(_NAVIGATIONS):
                held: Held = []
                try:
                    await page.wait_for_load_state("domcontentloaded")
                    return (await _look_into(page.main_frame, held, 0))[0], held
                except (Error, msgspec.DecodeError) as error:  # most often, it has just navigated
                    cause = first_line(error)
    except TimeoutError:
        cause = f"it did not answer within {PAGE_SECONDS:g} seconds"
    raise Unavailable(f"The page cannot be read: {cause}", why="page_unreadable", cause=cause)


async def _look_into(frame: Frame, held: Held, depth: int) -> tuple[Snapshot, int]:
    handle = await frame.evaluate_handle(_SCRIPT, _LIMITS)
    position = len(held)
    held.append((frame, handle))
    sight = msgspec.json.decode(await handle.evaluate("it => it.json"), type=Snapshot)
    sight.page.title = sight.title
    sight.page.url = frame.url
    if sight.front:
        sight.front.blocks = True
        sight.front.url = frame.url
    if depth == _FRAME_DEPTH or not any(child.url for child in frame.child_frames):
        return sight, position

    fronted = {it.index: it for it in sight.front.frames} if sight.front else {}
    embeds = sorted(sight.page.frames, key=lambda it: (it.index not in fronted, it.margin))
    embeds = embeds[:_FRAMES]
    inside = await asyncio.gather(*(_look_through(it, handle, held, depth) for it in embeds))
    for embed, found in zip(embeds, inside, strict=True):
        if found:
            inner, number = found
            if sight.front and embed.index in fronted:
                sight.front.absorb(copy.deepcopy(inner.page), fronted[embed.index], number)
            sight.page.absorb(inner.page, embed, number)
    return sight, position


async def _look_through(
    embed: Embed, handle: JSHandle, held: Held, depth: int
) -> tuple[Snapshot, int] | None:
    """A frame that is stuck, gone or not loaded is judged by its address and title alone."""
    with suppress(Error, TimeoutError, msgspec.DecodeError):
        async with asyncio.timeout(FRAME_SECONDS):
            element = await element_of(handle, embed.index)
            frame = await element.content_frame()
            await element.dispose()
            if frame and frame.url and not frame.url.startswith("chrome-error:"):
                return await _look_into(frame, held, depth + 1)
    return None


async def release(held: Held, kept: set[Frame]) -> None:
    """Let go of the elements in all frames but these."""
    spent = (handle for frame, handle in held if frame not in kept)
    with suppress(TimeoutError):
        async with asyncio.timeout(FRAME_SECONDS):
            await asyncio.gather(*(handle.dispose() for handle in spent), return_exceptions=True)
