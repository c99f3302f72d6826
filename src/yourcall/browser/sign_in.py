"""Getting past a sign-in, step by step, and past any other page that is not a payment."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import Error, Page

from yourcall.browser import filling
from yourcall.browser.detection.verdict import Detection
from yourcall.browser.guarded_page import Attempts, GuardedPage
from yourcall.model.errors import Conflict, Unavailable, VaultLocked
from yourcall.model.origins import origin_of
from yourcall.model.values import Json

_STEPS = ("social", "username", "password", "otp")
_ANSWER_SECONDS = 15  # for a site that shows no sign of having been sent the form
_GLANCE_SECONDS = 0.2
_TOKEN_LENGTHS = range(12, 4097)
_MAX_NUMBER_LENGTH = 37  # that of a UUID, and one
_NAMES_A_NUMBER = re.compile(
    "account|contract|customer|client|company|org|tenant|user|member|mail|name"
)
_NAMES_A_TOKEN = re.compile("sess|sid|token|auth|key|secret|jwt|login|remember|hash")


@dataclass
class _Use:
    """An authorisation to use one vault entry. A sign-in may take several pages."""

    id: str
    entry_id: str | None = None
    steps: set[str] = field(default_factory=set)
    began_on: Page | None = None  # the page with the provider's button, if there was one
    is_unsent: bool = False  # the form is filled, and a CAPTCHA beside it had to come first


class SignIn:
    def __init__(self, guarded: GuardedPage) -> None:
        self._guarded = guarded
        self._use: _Use | None = None

    async def advance(self, found: Detection, attempts: Attempts) -> None:
        """Take one step. The page is then judged anew, whatever went wrong."""
        with attempts.despite_navigation(), suppress(Conflict, VaultLocked):
            if not await self._continue(found, attempts):
                await self._ask(found, attempts)

    async def _continue(self, found: Detection, attempts: Attempts) -> bool:
        """False unless the sign-in that is under way can serve this page."""
        use = self._use
        step = found.auth_type
        if use is None or step not in _STEPS or found.is_code_sent:
            return False
        if use.is_unsent and _is_filled(found):
            await self._send(use, found, attempts)
            return True
        if step not in use.steps:
            await self._apply(use, found, attempts)
            return True
        if step in attempts.sent and use.entry_id:
            attempts.tried.append(use.entry_id)
        self._use = None
        return False

    async def _ask(self, found: Detection, attempts: Attempts) -> None:
        answer = await self._guarded.hand_over(found, await filling.form_of(found), attempts)
        if answer.decision == "approve":
            attempts.sent.clear()
            await self._guarded.tab.settle()
            await self._apply(_Use(answer.id), await self._guarded.detect(), attempts)

    async def _apply(self, use: _Use, found: Detection, attempts: Attempts) -> None:
        self._use = None
        page = self._guarded.page
        form = await filling.form_of(found)
        released = await self._guarded.release(use.id, form, found.amount)
        use.entry_id = released["entry_id"]
        if released["kind"] == "login":
            await self._fill(use, found, form, released["values"], attempts)
            return
        # With a wallet, the person was to connect it, and is asked to if they have not.
        attempts.tried.append(released["entry_id"])
        if released["kind"] == "state":
            await self._restore(page, released["values"]["state"])

    async def _restore(self, page: Page, saved: Json) -> None:
        state = filling.state_for(origin_of(page.url) or "", saved)
        held = [*state["cookies"], *(it for at in state["origins"] for it in at["localStorage"])]
        tokens = (it["value"] for it in held if _may_be_token(it["name"], it["value"]))
        self._guarded.secrets.add(*tokens)
        await filling.restore(page, state)
        await self._guarded.tab.settle()
        if (await self._guarded.detect()).intervention_type == "login":  # many show it regardless
            await page.goto(f"{origin_of(page.url)}/", wait_until="domcontentloaded")

    async def _fill(
        self, use: _Use, found: Detection, form: filling.Form, values: Json, attempts: Attempts
    ) -> None:
        step = found.auth_type
        if step not in _STEPS or (step != "social" and step not in values):
            if step in ("username", "password") and use.entry_id:
                attempts.tried.append(use.entry_id)
            return
        self._use = use
        use.steps.add(step)
        if step == "social":
            use.began_on = self._guarded.page
            await self._send(use, found, attempts)
            return
        await filling.fill(form, values)
        # The form may now enable its button, draw itself anew, or send a complete code by itself.
        await self._settle()
        filled = await self._guarded.detect()
        if filled.intervention_type == "captcha":
            use.is_unsent = True
        elif filled.auth_type == step and _is_filled(filled):
            await self._send(use, filled, attempts)
        else:
            attempts.sent.add(step)

    async def _send(self, use: _Use, found: Detection, attempts: Attempts) -> None:
        """Send the form, and wait until the page has answered."""
        use.is_unsent = False
        attempts.sent.add(found.auth_type or "")
        before = self._appearance(found)
        with suppress(Error):
            await _press(self._guarded.page, found)
        loop = asyncio.get_running_loop()
        deadline = loop.time() + _ANSWER_SECONDS
        while True:
            await self._settle()
            now = await self._guarded.detect()
            has_answered = self._appearance(now) != before and not self._is_between(use, now)
            if has_answered or loop.time() > deadline:
                return
            await asyncio.sleep(_GLANCE_SECONDS)

    async def _settle(self) -> None:
        is_settled = await self._guarded.tab.settle()
        if not is_settled and (await self._guarded.detect()).intervention_type != "confirmation":
            self._use = None
            raise Unavailable(
                "The site has not answered the sign-in: the page still says that it is working.",
                why="page_stuck",
            )

    def _appearance(self, found: Detection) -> tuple[object, ...]:
        """Its words leave out digits, since a countdown is no answer."""
        words = re.sub(r"\d", "", found.view.text if found.view else "")
        return self._guarded.need(found), [it.filled for it in found.fields], words

    def _is_between(self, use: _Use, now: Detection) -> bool:
        """Whether a sign-in provider's pop-up is still open, or its page has not yet reacted."""
        if use.began_on is None:
            return False
        return now.auth_type == ("social" if self._guarded.page is use.began_on else None)


def _may_be_token(name: str, value: str) -> bool:
    """A customer's number is none. It is printed on invoices, which masking would spoil."""
    is_number = len(value) < _MAX_NUMBER_LENGTH and _NAMES_A_NUMBER.search(name.lower())
    return len(value) in _TOKEN_LENGTHS and not (
        is_number and not _NAMES_A_TOKEN.search(name.lower())
    )


def _is_filled(found: Detection) -> bool:
    return all(it.filled for it in found.fields if it.role == found.auth_type)


async def _press(page: Page, found: Detection) -> None:
    if found.button:
        await (await found.button.element()).click(timeout=_ANSWER_SECONDS * 1000)
    elif found.fields:
        await (await found.fields[-1].element()).press("Enter")
    elif found.provider:
        name = re.compile(re.sub(r"[\W_]", ".?", found.provider), re.IGNORECASE)
        buttons = page.get_by_role("button", name=name)
        await buttons.or_(page.get_by_role("link", name=name)).first.click(timeout=5000)
