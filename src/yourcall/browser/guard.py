"""The guard: gets a page past whatever needs a person, and keeps their secrets from the agent."""

from __future__ import annotations

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urldefrag

from playwright.async_api import Error, Page

from yourcall.browser import filling, intervention
from yourcall.browser.detection.detector import detect
from yourcall.browser.detection.verdict import Detection
from yourcall.browser.redaction import Secrets
from yourcall.browser.tab import Reopen, Tab
from yourcall.client.adapters import Entry, Wait, current_scope
from yourcall.model.errors import Conflict, Invalid, Rejected, Unavailable, VaultLocked
from yourcall.model.origins import origin_of
from yourcall.model.values import Json, new_id

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_SIGN_IN_STEPS = ("social", "username", "password", "otp")
_ANSWER_SECONDS = 15  # for a site to answer a form
_GLANCE_SECONDS = 0.2
_MAX_PICTURE_SIZE = 2**21
_TOKEN_LENGTHS = range(12, 4097)


class OtherRoute(Rejected):
    """The person gave up on this page, but not on the task."""


@dataclass
class _Use:
    """An authorisation to use one vault entry. A sign-in may take several pages."""

    id: str
    entry_id: str | None = None
    steps: set[str] = field(default_factory=set)
    began_on: Page | None = None  # the page with the provider's button, if there was one
    is_unsent: bool = False  # the form is filled, and a CAPTCHA beside it had to come first


@dataclass
class _Round:
    """The state of one call of `check`."""

    tried: list[str] = field(default_factory=list)
    sent: set[str] = field(default_factory=set)
    handed_back: list[tuple[str | None, str]] = field(default_factory=list)


class Guard:
    """Watches an async Playwright page. Use it inside a goal.

    `person` is whom to ask: by default, whoever owns a fitting entry or answers first. `model` is
    a vision model for `detect`. `reopen` gives a new page if this one dies; by default it comes
    from the same context.
    """

    def __init__(
        self,
        page: Page,
        *,
        person: str | None = None,
        model: Model | str | None = None,
        reopen: Reopen | None = None,
    ) -> None:
        self.tab = Tab(page, reopen)
        self.secrets = Secrets()
        self.interventions = 0
        self.last_need: Json = {}  # what was last handed over, with its whole address
        self._person = person
        self._model = model
        self._lock = asyncio.Lock()
        self._use: _Use | None = None
        self._waived: set[tuple[object, ...]] = set()
        self._may_pay: tuple[object, ...] | None = None
        self._has_paid: tuple[object, ...] | None = None

    @property
    def page(self) -> Page:
        """The page, which is a new one if the first has died."""
        return self.tab.page

    async def goto(self, url: str, **options: Any) -> Detection:
        """`page.goto`, then `check`."""
        async with self._lock:
            await self.tab.revive()
            await self.page.goto(url, **options)
        return await self.check()

    async def check(self, *, to_pay: bool = False) -> Detection:
        """Return once the page needs nobody. Call it after navigating and before typing or sending.

        A login is filled and sent. A card is filled, and `pay` sends it. Raises `Rejected` if the
        person refuses, or its subclass `OtherRoute`.
        """
        entry = current_scope("Guard.check").entry
        if self.secrets.hide not in entry.hiders:
            entry.hiders.append(self.secrets.hide)
        async with self._lock:
            followed = self.tab.follows_popups
            self.tab.follows_popups = True
            try:
                round_ = _Round()
                while not self._is_settled(found := await self._detect(), to_pay):
                    self.interventions += 1
                    await self._intervene(entry, found, round_)
                return found
            finally:
                self.tab.follows_popups = followed

    async def pay(self) -> None:
        """Press the payment form's button, once, and only for the amount that was authorised."""
        found = await self.check(to_pay=True)
        if found.intervention_type == "payment":
            self.spend()
            await self._send(found)

    def spend(self) -> None:
        """The authorised payment is about to be made. Making it again will ask again."""
        self._may_pay, self._has_paid = None, self._may_pay or self._has_paid

    def mask(self, text: str) -> str:
        """The text without the secrets that have gone into the page. Use it before a model does."""
        return str(self.secrets.hide(text))

    async def screenshot(self) -> bytes:
        """A PNG of the viewport, with its fields and any secret painted over."""
        if (picture := await self.secrets.picture(self.page, "png")) is None:
            raise Unavailable("No picture of the page could be taken.", why="page_unreadable")
        return picture

    async def _detect(self) -> Detection:
        while True:
            await self.tab.revive()
            page = self.page
            try:
                return await detect(page, model=self._model, screenshot=self.screenshot)
            except Unavailable:
                if self.tab.is_in_front(page):
                    raise

    def _is_settled(self, found: Detection, to_pay: bool) -> bool:
        if found.intervention_type == "none" or self._need(found) in self._waived:
            return True
        payment = (origin_of(self.page.url), found.amount)
        if found.intervention_type != "payment":
            return False
        if payment == self._may_pay:
            return all(it.filled for it in found.fields if it.role == "card_number")
        return payment == self._has_paid and not to_pay

    def _need(self, found: Detection) -> tuple[object, ...]:
        return urldefrag(self.page.url).url, found.auth_type, found.amount

    async def _intervene(self, entry: Entry, found: Detection, round_: _Round) -> None:
        use = self._use
        step = found.auth_type
        if use and step in _SIGN_IN_STEPS:
            if use.is_unsent and all(it.filled for it in found.fields if it.role == step):
                use.is_unsent = False
                round_.sent.add(step)
                await self._send(found)
                return
            if step not in use.steps:
                await self._apply(entry, use, found, round_)
                return
            if step in round_.sent and use.entry_id:
                round_.tried.append(use.entry_id)
            self._use = None
        await self._hand_over(entry, found, round_)

    async def _hand_over(self, entry: Entry, found: Detection, round_: _Round) -> None:
        if (site := origin_of(self.page.url)) is None:
            raise Invalid("Only a page at an http or https address can be handed to a person.")
        need = self._need(found)
        challenge = (site, found.intervention_type)
        try:
            frames = (await filling.form_of(found)).frames
        except Error:  # it has navigated, and is looked at anew
            return
        picture = await self.secrets.picture(self.page, "jpeg")
        address = site + self.mask(re.sub(r"^\w+://[^/]*", "", self.page.url))
        self.last_need = {
            "url": address[:100_000],
            "intervention_type": found.intervention_type,
            "auth_type": found.auth_type,
            "provider": found.provider,
            "details": found.details,
            "oauth_url": found.oauth_url and self.mask(found.oauth_url)[:100_000],
            "amount": found.amount,
        }
        scope = current_scope("Guard.check")
        place = {"goal_id": entry.goal_id, "run": entry.run, "key": new_id()}
        place |= {"parent_id": scope.parent_id, "work_item_id": scope.item_id}
        history = {"failures": round_.handed_back.count(challenge), "tried": round_.tried}
        fields = place | history | self.last_need | {"frames": frames, "user_id": self._person}
        if picture and len(picture) <= _MAX_PICTURE_SIZE:
            fields["screenshot"] = picture
        reply = (await entry.link.awaiting.call("hand_over", fields)).value
        if standing := reply["standing"]:
            use_id = standing["use_id"]
            self._person = standing["person_id"]
            round_.tried.append(standing["vault_id"])  # or a failure would repeat, unseen, for ever
        else:
            request = reply["request"]
            decision = await intervention.decision_on(entry, request, self.tab, self.secrets)
            self._person = decision.person_id  # from now on, the browser holds what is theirs
            if decision.decision == "other_route":
                message = f"{decision.by} says to find another way. {decision.rationale or ''}"
                raise OtherRoute(message.strip(), reason=decision.rationale, by=decision.by)
            if decision.decision == "proceed":
                self._waived.add(need)
            if decision.decision != "approve":
                round_.handed_back.append(challenge)
                await self.settle()
                return
            use_id = request["id"]
            found = await self._detect()
        self._use = _Use(use_id)
        round_.sent.clear()
        await self._apply(entry, self._use, found, round_)

    async def _apply(self, entry: Entry, use: _Use, found: Detection, round_: _Round) -> None:
        """Whatever goes wrong here, the page is then judged and asked about anew."""
        self._use = None
        page = self.page
        with suppress(Error, Conflict, VaultLocked):
            form = await filling.form_of(found)
            site = origin_of(page.url)
            wanted = {"use_id": use.id, "key": new_id(), "site": site or "nowhere"}
            released = await _release(
                entry, wanted | {"frames": form.frames, "amount": found.amount}
            )
            use.entry_id = released["entry_id"]
            values = released["values"]
            self.secrets.add(*(values[slot] for slot in filling.SECRET_SLOTS if slot in values))
            if released["kind"] == "state":
                round_.tried.append(released["entry_id"])
                await self._restore(page, filling.state_for(site or "", values["state"]))
            elif released["kind"] == "login":
                await self._sign_in(use, found, form, values, round_)
            elif found.intervention_type == "payment":
                round_.tried.append(released["entry_id"])
                await filling.fill(form, values)
                self._may_pay = (site, found.amount)
            else:  # the person was to connect the wallet, and is asked to if they have not
                round_.tried.append(released["entry_id"])

    async def _restore(self, page: Page, state: Json) -> None:
        held = [*state["cookies"], *(it for at in state["origins"] for it in at["localStorage"])]
        self.secrets.add(*(it["value"] for it in held if len(it["value"]) in _TOKEN_LENGTHS))
        await filling.restore(page, state)
        await self.settle()
        if (await self._detect()).intervention_type == "login":  # many show their form regardless
            await page.goto(f"{origin_of(page.url)}/", wait_until="domcontentloaded")
            await self.settle()

    async def _sign_in(
        self, use: _Use, found: Detection, form: filling.Form, values: Json, round_: _Round
    ) -> None:
        step = found.auth_type
        if step not in _SIGN_IN_STEPS or (step != "social" and step not in values):
            if step in ("username", "password") and use.entry_id:
                round_.tried.append(use.entry_id)
            return
        self._use = use
        use.steps.add(step)
        if step == "social":
            use.began_on = self.page
        await filling.fill(form, values)
        use.is_unsent = found.has_captcha
        if not use.is_unsent or (await self._detect()).intervention_type != "captcha":
            use.is_unsent = False
            round_.sent.add(step)
            await self._send(found)

    async def _send(self, found: Detection) -> None:
        """Send the form, and wait until the page has answered."""
        page = self.page
        before = self._need(found)
        filled = sum(it.filled for it in (await self._detect()).fields)
        with suppress(Error):
            if button := next((it for it in found.fields if it.role == "submit"), None):
                await (await button.element()).click(timeout=_ANSWER_SECONDS * 1000)
            elif found.fields:
                await (await found.fields[-1].element()).press("Enter")
            elif found.provider:
                name = re.compile(re.sub(r"[\W_]", ".?", found.provider), re.IGNORECASE)
                buttons = page.get_by_role("button", name=name)
                await buttons.or_(page.get_by_role("link", name=name)).first.click(timeout=5000)
        with suppress(TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                while True:
                    await self.settle()
                    now = await self._detect()
                    is_emptied = sum(it.filled for it in now.fields) < filled
                    if (is_emptied or self._need(now) != before) and not self._is_between(now):
                        return

    def _is_between(self, now: Detection) -> bool:
        """Whether a sign-in provider's pop-up is still open, or its page has not yet reacted."""
        if self._use is None or self._use.began_on is None:
            return False
        return now.auth_type == ("social" if self.page is self._use.began_on else None)

    async def settle(self) -> None:
        """Give the page a moment to answer what was just done to it."""
        await asyncio.sleep(_GLANCE_SECONDS)
        with suppress(Error):
            await self.page.wait_for_load_state("load", timeout=5000)


async def _release(entry: Entry, fields: Json) -> Json:
    wire = entry.link.awaiting
    wait = Wait(entry, wire, fields["key"])
    while (reply := await wire.call("fill_page", fields, wait.patience)).held is not None:
        await wait.for_change(reply.held, None, "", lambda: "waiting, because the goal is paused")
    released: Json = reply.value
    return released
