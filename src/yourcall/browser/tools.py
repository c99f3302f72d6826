"""Browser tools for a model. Each is an action, with the guard before it and after it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Literal

from playwright.async_api import Error, Locator
from playwright.async_api import TimeoutError as PlaywrightTimeout

from yourcall.browser import downloads
from yourcall.browser.guarded_page import OtherRoute
from yourcall.browser.outline import outline
from yourcall.browser.sessions import Session
from yourcall.client.adapters import SCOPE, action, current_scope
from yourcall.model.errors import (
    Cancelled,
    Expired,
    Forbidden,
    Invalid,
    NotFound,
    Rejected,
    Unavailable,
)
from yourcall.model.origins import origin_of

PageAction = Callable[[], Awaitable[Any]]
Verb = Callable[..., Awaitable[Any]]
_MAX_WAIT_LENGTH = 30
_CONFIRM = "confirm"
_NO_PAGE = "No page is open. If one was, the browser has been restarted. Navigate first."
_MOVED_ON = "That was not done, because a person first had to deal with the page. It now is:\n"
_PRESSING_KEYS: dict[Literal["Enter", "Space"], tuple[str, ...]] = {
    "Enter": ("Enter", "\n", "\r"),
    "Space": ("Space", " "),
}
_PAGE_TROUBLES = ("page_unreadable", "page_stuck", "payment_unknown")
_DEED: ContextVar[Verb] = ContextVar("yourcall_browser_deed")


class PageError(Exception):
    """The page did not do as it was told."""


class Refused(Cancelled):
    """A person refused what a page needed, or nobody answered. It ends the model's loop."""


def _verb(name: str, english: str, chinese: str) -> Verb:
    """The `PageAction` is not stored: it holds live objects, and follows from the arguments."""

    async def perform(site: str, what: str, value: Any = None) -> Any:
        return await _DEED.get()(site, what, value)

    return action(name=f"browser.{name}", intent={"en": english, "zh": chinese})(perform)


_navigate = _verb("navigate", "Open {what}", "打开 {what}")
_click = _verb("click", "Click “{what}” on {site}", "在 {site} 点击“{what}”")
_type = _verb("type", "Type into “{what}” on {site}", "在 {site} 的“{what}”中输入")
_select = _verb(
    "select", "Choose {value} in “{what}” on {site}", "在 {site} 的“{what}”中选择 {value}"
)
_check = _verb("check", "Set the box “{what}” on {site}", "在 {site} 设置“{what}”的勾选")
_scroll = _verb("scroll", "Scroll the page on {site}", "在 {site} 滚动页面")
_hover = _verb("hover", "Point at “{what}” on {site}", "在 {site} 指向“{what}”")
_press = _verb("press", "Press {what} on {site}", "在 {site} 按下 {what}")
_upload = _verb("upload", "Upload {value} to {site}", "向 {site} 上传 {value}")
_download = _verb("download", "Download “{what}” from {site}", "从 {site} 下载“{what}”")


class Tools:
    """Each tool returns the page as it then stands."""

    def __init__(self, session: Callable[[], AbstractAsyncContextManager[Session]]) -> None:
        self._session = session

    def all(self) -> list[Callable[..., Any]]:
        return [getattr(self, name) for name in vars(Tools) if name.startswith("browser_")]

    async def browser_navigate(self, url: str) -> str:
        """Open an http or https address. People deal with sign-ins, cards and CAPTCHAs for you."""
        if (site := origin_of(url)) is None:
            raise Invalid("Only an http or https address can be opened.")
        async with self._using() as session:
            has_gone = False

            async def go() -> None:
                nonlocal has_gone
                has_gone = True
                session.proxy.refused = None
                try:
                    await session.guard.tab.goto(url, wait_until="domcontentloaded")
                except Error as error:
                    if "Download is starting" not in str(error):
                        raise

            await _perform(session, _navigate, go, site, url)
            if not has_gone:  # it is on record from before a restart, and this browser is new
                await go()
            return await _afterwards(session)

    async def browser_look(self, part: int = 1) -> str:
        """Read the page. A long one comes in parts. Act on an element by its [reference]."""
        async with self._using() as session:
            return await _afterwards(session, part)

    async def browser_click(self, ref: str, confirm: bool = False) -> str:
        """Click an element. With `confirm`, say OK if the page then asks whether you are sure."""
        value = _CONFIRM if confirm else None
        return await self._act(_click, ref, lambda it: it.click(), value, presses="click")

    async def browser_type(self, ref: str, text: str, submit: bool = False) -> str:
        """Replace a field's text. With `submit`, press Enter after it."""
        if submit:
            return await self._act(
                _type, ref, lambda it: it.press("Enter"), text, presses="Enter", types=text
            )
        return await self._act(_type, ref, lambda it: it.fill(text), text)

    async def browser_select(self, ref: str, option: str) -> str:
        """Choose an option of a list, by its label."""
        return await self._act(_select, ref, lambda it: it.select_option(option), option)

    async def browser_check(self, ref: str, checked: bool = True) -> str:
        """Tick or clear a checkbox, or choose a radio button."""
        return await self._act(_check, ref, lambda it: it.set_checked(checked), checked)

    async def browser_hover(self, ref: str) -> str:
        """Point at an element, as to open its menu."""
        return await self._act(_hover, ref, lambda it: it.hover())

    async def browser_scroll(self, direction: Literal["down", "up"] = "down") -> str:
        """Scroll by a screen, as to load more."""
        script = f"() => scrollBy(0, innerHeight * {0.9 if direction == 'down' else -0.9})"
        return await self._act(_scroll, None, lambda it: it.evaluate(script), direction)

    async def browser_press(self, key: str) -> str:
        """Press a key, such as Enter, Escape, Tab or ArrowDown."""
        # A copy and a paste would move a secret to where the model can read it.
        if "+" in key.removeprefix("Shift+") or "Insert" in key or key in ("Copy", "Cut", "Paste"):
            raise Invalid("Press one key, with Shift at most. Type text with browser_type.")
        presses = next((name for name, keys in _PRESSING_KEYS.items() if key.endswith(keys)), None)
        return await self._act(
            _press, None, lambda it: it.page.keyboard.press(key), what=key, presses=presses
        )

    async def browser_wait(self, text: str | None = None, seconds: float = 5) -> str:
        """Wait until the page shows this text, or without one, for so many seconds."""
        seconds = min(max(seconds, 0.01), _MAX_WAIT_LENGTH)
        async with self._using() as session:
            until = asyncio.get_running_loop().time() + seconds
            # In the outline, not the page: a search of the page would tell a guess at a secret.
            while asyncio.get_running_loop().time() < until:
                shown = text and await outline(session.guard.page, session.guard.secrets, set())
                if text and shown and text.casefold() in "".join(shown.parts).casefold():
                    break
                await asyncio.sleep(min(seconds, 0.5))
            return await _afterwards(session)

    async def browser_upload(self, ref: str, file: str) -> str:
        """Give a file to a file field or its button. `file` is a name in the browser's folder."""
        async with self._using() as session:
            path = session.readable(file)

        async def page_action(button: Locator) -> None:
            async with button.page.expect_file_chooser() as chooser:
                await button.click()
            await (await chooser.value).set_files(path)

        return await self._act(_upload, ref, page_action, file, presses="click")

    async def browser_download(self, ref: str) -> str:
        """Click what starts a download or opens a PDF, and attach the file to the goal."""

        async def page_action(link: Locator) -> None:
            try:
                async with link.page.context.expect_event("download"):
                    await link.click()
            except PlaywrightTimeout:
                raise PageError("No download began. Look for another way to the file.") from None

        return await self._act(_download, ref, page_action, presses="click")

    async def _act(
        self,
        verb: Verb,
        ref: str | None,
        page_action: Callable[[Locator], Awaitable[Any]],
        value: Any = None,
        *,
        what: str = "",
        presses: Literal["click", "Enter", "Space"] | None = None,
        types: str | None = None,
    ) -> str:
        """`presses` is how the step could press a button, which may be one that pays.

        What it `types` first may change the sums, so a payment is authorised after that.
        """
        async with self._using() as session:
            guard = session.guard
            ref = ref and ref.strip("[] ")
            if guard.page.url == "about:blank":
                return _NO_PAGE
            if ref is not None and ref not in session.outlined:
                raise NotFound(f"The page has no element [{ref}]. Look at it again.")
            before = guard.interventions
            page = guard.page
            site = origin_of(guard.page.url)
            target = page.locator(f"aria-ref={ref}" if ref else ":root")
            found = await guard.check()
            if guard.interventions > before or guard.page is not page:
                return _MOVED_ON + await _afterwards(session)
            press = None
            if presses:
                key = None if presses == "click" else presses
                element = await target.element_handle()
                press = await guard.press_by(found, element, key)
            if press:
                press.perform = lambda: page_action(target)
                if types is None and not await guard.authorise(press):
                    return _MOVED_ON + await _afterwards(session)

            async def checked_deed() -> None:
                if origin_of(page.url) != site:
                    raise PageError("This was not done, because the page has gone to another site.")
                session.proxy.refused = None
                session.confirms = (verb, value) == (_click, _CONFIRM)
                try:
                    if types is not None:
                        await target.fill(types)
                    if press is None:
                        await page_action(target)
                    elif not await guard.press(press):
                        raise PageError("This was not done, because the page has moved on.")
                finally:
                    session.confirms = False

            if verb is _type:
                session.typed.add(value)
            what = session.outlined[ref] if ref else what
            await _perform(session, verb, checked_deed, site or "", what, value)
            return await _afterwards(session)

    @asynccontextmanager
    async def _using(self) -> AsyncIterator[Session]:
        """The page must stay open for the person, so no wait here gives way to `Pending`."""
        scope = current_scope("A browser tool")
        outer = SCOPE.set(replace(scope, entry=replace(scope.entry, wait=None)))
        try:
            async with self._session() as session, session.lock:
                try:
                    yield session
                except Error as error:
                    raise _explained(session, error) from None
                except (Rejected, Expired) as error:
                    if isinstance(error, OtherRoute) or "action_id" in error.details:
                        raise
                    raise Refused(str(error), **error.details | {"cause": error.code}) from None
                except Unavailable as error:
                    if error.details.get("why") not in _PAGE_TROUBLES:
                        raise
                    raise PageError(session.guard.mask(str(error))) from None
        finally:
            SCOPE.reset(outer)


async def _perform(
    session: Session, verb: Verb, page_action: PageAction, site: str, what: str, value: Any = None
) -> None:
    async def explained(*approved: Any) -> None:
        if approved != (site, what, value):  # the step would use what was proposed, not the edit
            raise Invalid(f"This was not done. A person wants this step instead: {approved}")
        try:
            await page_action()
        except Error as error:
            raise _explained(session, error) from None

    token = _DEED.set(explained)
    try:
        await verb(site, what, value)
    finally:
        _DEED.reset(token)


def _explained(session: Session, error: Error) -> Exception:
    if session.proxy.refused and "ERR_SOCKS" in str(error):
        return Forbidden(_out_of_reach(session))
    return PageError(session.guard.mask(str(error)).partition("\n")[0])


def _out_of_reach(session: Session) -> str:
    address = session.guard.mask(session.proxy.refused or "")
    return f"{address} is a private address. Its operator can list it in YOURCALL_BROWSER_ALLOW."


async def _afterwards(session: Session, part: int = 1) -> str:
    guard = session.guard
    await guard.tab.settle()
    notes = [f"Downloaded and attached: {it['name']}" for it in await downloads.attach_new(session)]
    notes = notes + session.notes
    session.notes = []
    if guard.page.url == "about:blank":
        return "\n".join(notes) or _NO_PAGE
    if guard.page.url.startswith("chrome-error:"):
        return _out_of_reach(session) if session.proxy.refused else "The page could not be loaded."
    await guard.check()
    shown = await outline(guard.page, guard.secrets, session.typed)
    session.outlined = shown.names
    count = len(shown.parts)
    part = min(max(part, 1), count)
    if count > 1:
        notes.append(f"This is part {part} of {count}. Read another with browser_look.")
    return "\n".join([*notes, shown.parts[part - 1]])
