"""The Chromium that yourcall drives, and each task's own session in it."""

import asyncio
import logging
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from playwright.async_api import (
    Browser,
    BrowserContext,
    Dialog,
    Download,
    Error,
    Page,
    Playwright,
    async_playwright,
)

from yourcall.browser.detection.chromium import launch
from yourcall.browser.guard import Guard
from yourcall.browser.network import Proxy, Reach
from yourcall.model.errors import Forbidden, NotFound, Unavailable
from yourcall.model.templates import shorten
from yourcall.model.values import Json, encode, new_id
from yourcall.settings.browser import BrowserSettings

_SESSIONS = ".sessions"
_WAIT_MILLISECONDS = 15_000
# WebRTC and QUIC would otherwise send datagrams past the proxy.
_ARGUMENTS = ["--force-webrtc-ip-handling-policy=disable_non_proxied_udp", "--disable-quic"]
_PREFERENCES = {"plugins": {"always_open_pdf_externally": True}}  # so that a PDF is a download

log = logging.getLogger(__name__)


class Chromium:
    """Starts when it is first needed, and again if it has died."""

    def __init__(self, settings: BrowserSettings) -> None:
        self.settings = settings
        self.reach = Reach(settings.allow)
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._profile: tempfile.TemporaryDirectory[str] | None = None
        self._lock = asyncio.Lock()

    async def browser(self) -> Browser:
        async with self._lock:
            if self._browser is None or not self._browser.is_connected():
                self._playwright = self._playwright or await async_playwright().start()
                self._browser = await self._launch(self._playwright)
            return self._browser

    async def _launch(self, playwright: Playwright) -> Browser:
        (kept := self.settings.folder / _SESSIONS).mkdir(0o700, parents=True, exist_ok=True)
        # A page that took the browser over must not find the agent's token or a model's key.
        env = {k: v for k, v in os.environ.items() if not k.endswith(("_TOKEN", "_KEY", "_URL"))}
        options: Json = {"headless": not self.settings.visible, "args": _ARGUMENTS, "env": env}
        options["profile"] = self._new_profile()
        try:
            return await launch(playwright, chromium_sandbox=True, downloads_path=kept, **options)
        except Unavailable:
            browser = await launch(playwright, downloads_path=kept, **options)
            log.warning("Chromium's sandbox does not work here, as in many containers. It is off.")
            return browser

    def _new_profile(self) -> str:
        """It holds only preferences, which each session inherits."""
        if self._profile:  # of a browser that has died
            self._profile.cleanup()
        self._profile = tempfile.TemporaryDirectory(prefix="yourcall-", ignore_cleanup_errors=True)
        (folder := Path(self._profile.name, "Default")).mkdir()
        (folder / "Preferences").write_bytes(encode(_PREFERENCES))
        return self._profile.name

    async def close(self) -> None:
        async with self._lock:
            if self._browser:
                await self._browser.close()
            if self._profile:
                self._profile.cleanup()
            if self._playwright:
                await self._playwright.stop()
            self._browser = self._playwright = None


class Session:
    """Its cookies, storage and downloads are no other's, and end with it."""

    guard: Guard

    def __init__(self, chromium: Chromium) -> None:
        self.proxy = Proxy(chromium.reach)
        self.downloads: asyncio.Queue[Download] = asyncio.Queue()
        self.outlined: dict[str, str] = {}  # how each element in the last outline is called
        self.typed: set[str] = set()  # by the model
        self.attached: list[Json] = []
        self.notes: list[str] = []  # for the model, beside the next outline
        self.confirms = False  # whether the step being taken says OK to the page's dialogs
        self.lock = asyncio.Lock()
        self._chromium = chromium
        self._root = chromium.settings.folder
        self._context: BrowserContext | None = None

    async def open(self, person: str | None) -> None:
        model = None
        if name := self._chromium.settings.vision_model:
            from yourcall.llm.models import resolve

            model = resolve(name)
        await self._chromium.browser()
        self._address = await self.proxy.start()
        self._folder = Path(tempfile.mkdtemp(dir=self._root / _SESSIONS))
        self.guard = Guard(
            await self._new_page(), person=person, model=model, reopen=self._new_page
        )
        self.guard.tab.follows_popups = True

    async def close(self) -> None:
        await self.proxy.close()
        await asyncio.to_thread(shutil.rmtree, self._folder, ignore_errors=True)
        if self._context and self._context.browser and self._context.browser.is_connected():
            await self._context.close()

    async def _new_page(self) -> Page:
        if self._context is None or not await _is_alive(self._context):
            browser = await self._chromium.browser()
            # Without this rule, Chromium goes to loopback and link-local addresses directly.
            self._context = await browser.new_context(
                proxy={"server": self._address, "bypass": "<-loopback>"}
            )
            self._context.set_default_timeout(_WAIT_MILLISECONDS)
            self._context.on("download", lambda download: self.downloads.put_nowait(download))
            self._context.on("dialog", self._answer)
        return await self._context.new_page()

    async def _answer(self, dialog: Dialog) -> None:
        agrees = self.confirms or dialog.type in ("alert", "beforeunload")
        how = "accepted" if agrees else "declined; to accept it, click with `confirm`"
        said = shorten(self.guard.mask(dialog.message), 500)
        self.notes = [*self.notes[-4:], f"The page showed a dialog ({how}): {said}"]
        with suppress(Error):
            await (dialog.accept() if agrees else dialog.dismiss())

    def readable(self, name: str) -> Path:
        """A file that this session downloaded, or else one in the browser's folder."""
        for folder in (self._folder, self._root):
            path = (folder / name).resolve()
            is_anothers = path.is_relative_to(self._root / _SESSIONS) and folder is self._root
            if not path.is_relative_to(folder) or is_anothers:
                raise Forbidden(
                    "Only a file in the browser's own folder can be uploaded, by its name there."
                )
            if path.is_file():
                return path
        raise NotFound(f"The browser's folder has no file {name!r}.")

    def writable(self, suggested: str) -> Path:
        """A new file's place. Its name comes from a web page."""
        name = "".join(char if char.isalnum() or char in " .-_()" else "_" for char in suggested)
        path = self._folder / (name.lstrip(". ")[-60:] or "download")
        return path.with_stem(f"{path.stem}-{new_id()[:4]}") if path.exists() else path


async def _is_alive(context: BrowserContext) -> bool:
    """A browser's pages close a moment before it is known to be gone, so it has to be asked."""
    try:
        await context.cookies()
    except Error:
        return False
    return True
