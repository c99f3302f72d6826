"""Opening one address or saved file in a browser of its own, to judge it."""

import re
from contextlib import suppress
from pathlib import Path
from urllib.request import url2pathname

from playwright.async_api import Error, Page, async_playwright

from yourcall.browser.detection.chromium import first_line, launch
from yourcall.browser.detection.detector import detect
from yourcall.browser.detection.verdict import Detection
from yourcall.model.errors import Invalid, Unavailable

_HOST = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?([/?#].*)?")
_SAVED = re.compile(r"[^/]+\.x?html?", re.I)
_LOCAL = re.compile(r"localhost|[\d.]+")


def address_of(target: str) -> str:
    """A URL, from a URL, a host name or the path of a saved page."""
    target = target.strip()
    if re.match(r"https?://[^/]", target, re.I):
        return target
    if target.startswith("file://"):
        target = url2pathname(target.removeprefix("file://"))
    is_file = False
    with suppress(OSError, RuntimeError):
        path = Path(target).expanduser()
        is_file = path.is_file()
        if is_file and _SAVED.fullmatch(path.name):  # by another name it would show as text
            return path.resolve().as_uri()
    if (host := _HOST.fullmatch(target)) and not (_SAVED.fullmatch(target) or is_file):
        return f"{'http' if _LOCAL.fullmatch(host[1]) else 'https'}://{target}"
    raise Invalid(
        f"{target!r} is neither an http(s) address nor an .html file.",
        why="not_a_page",
        target=target,
    )


async def detect_at(address: str, *, wait: float, model: str | None) -> Detection:
    """A saved page is opened offline, so that looking at it tells nobody."""
    async with async_playwright() as playwright, await launch(playwright) as browser:
        is_saved = address.startswith("file:")
        page = await browser.new_page(offline=is_saved, service_workers="block")
        if is_saved:
            await page.route(re.compile("^https?:"), lambda route: route.abort())
        await _open(page, address, wait)
        return await detect(page, model=model)


async def _open(page: Page, address: str, wait: float) -> None:
    try:
        await page.goto(address, wait_until="domcontentloaded")
    except Error as error:
        cause = first_line(error).removeprefix("Page.goto: ")
        raise Unavailable(
            f"The page did not open: {cause}", why="page_not_opened", cause=cause
        ) from None
    if wait:
        with suppress(Error):  # many pages never fall quiet
            await page.wait_for_load_state("networkidle", timeout=wait * 1000)
