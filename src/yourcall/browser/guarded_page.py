"""What signing in and paying both do to a page: judge it, hand it over, and fill it in."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urldefrag

import msgspec
from playwright.async_api import Error, FloatRect, Page

from yourcall.browser import filling, intervention
from yourcall.browser.detection.detector import detect
from yourcall.browser.detection.verdict import Detection
from yourcall.browser.redaction import Secrets
from yourcall.browser.tab import Tab
from yourcall.client.adapters import Wait, current_scope
from yourcall.model.checkouts import Checkout
from yourcall.model.errors import Invalid, Rejected, Unavailable, YourCallError
from yourcall.model.origins import origin_of
from yourcall.model.values import Json, new_id

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_MAX_PICTURE_SIZE = 2**21
_AREA_PIXELS = 2400
_MAX_ERRORS = 10
_LOOK_SECONDS = 1


class OtherRoute(Rejected):
    """The person gave up on this page, but not on the task."""


@dataclass
class Attempts:
    """What has been tried since the guard was called."""

    tried: list[str] = field(default_factory=list)  # entries that the page did not accept
    sent: set[str] = field(default_factory=set)  # the steps of a sign-in
    handed_back: list[tuple[str | None, str]] = field(default_factory=list)
    errors: int = 0

    @contextmanager
    def despite_navigation(self) -> Iterator[None]:
        """A page may move on at any moment, and is then judged anew. But not for ever."""
        try:
            yield
        except Error:
            self.errors += 1
            if self.errors > _MAX_ERRORS:
                message = "The page keeps changing under each attempt to deal with it."
                raise Unavailable(message, why="page_unreadable") from None


class Answer(NamedTuple):
    decision: str  # `approve`, `done` or `proceed`
    id: str  # of the authorisation, if it is `approve`
    entry_id: str | None = None


class GuardedPage:
    def __init__(self, tab: Tab, person: str | None, model: Model | str | None) -> None:
        self.tab = tab
        self.secrets = Secrets()
        self.interventions = 0
        self.last_need: Json = {}
        self._person = person
        self._model = model
        self._waived: set[tuple[object, ...]] = set()

    @property
    def page(self) -> Page:
        return self.tab.page

    async def screenshot(self) -> bytes:
        if (picture := await self.secrets.picture(self.page, "png")) is None:
            raise Unavailable("No picture of the page could be taken.", why="page_unreadable")
        return picture

    async def detect(self, *, expects_payment: bool = False) -> Detection:
        while True:
            await self.tab.revive()
            page = self.page
            try:
                return await detect(
                    page,
                    model=self._model,
                    screenshot=self.screenshot,
                    expects_payment=expects_payment,
                )
            except Unavailable:
                if self.tab.is_in_front(page):
                    raise

    def need(self, found: Detection) -> tuple[object, ...]:
        return urldefrag(self.page.url).url, found.auth_type, found.amount

    def is_waived(self, found: Detection) -> bool:
        """Whether a person has said that this page needs nobody."""
        return self.need(found) in self._waived

    async def hand_over(
        self,
        found: Detection,
        form: filling.Form,
        attempts: Attempts,
        checkout: Checkout | None = None,
    ) -> Answer:
        """Wait for a person's answer. Raises `Rejected` or `OtherRoute` if they say no."""
        if (site := origin_of(self.page.url)) is None:
            raise Invalid("Only a page at an http or https address can be handed to a person.")
        need = self.need(found)
        challenge = (site, found.intervention_type)
        self.interventions += 1
        self.last_need = self._described(site, found)
        scope = current_scope("Guard.check")
        entry = scope.entry
        fields = self.last_need | {
            "goal_id": entry.goal_id,
            "run": entry.run,
            "key": new_id(),
            "parent_id": scope.parent_id,
            "work_item_id": scope.item_id,
            "failures": attempts.handed_back.count(challenge),
            "tried": attempts.tried,
            "is_code_sent": found.is_code_sent,
            "frames": form.frames,
            "user_id": self._person,
            "checkout": msgspec.to_builtins(checkout),
        }
        picture = None
        if checkout:
            picture = await self.secrets.picture(self.page, "jpeg", await self._around_form(found))
        picture = picture or await self.secrets.picture(self.page, "jpeg")
        if picture and len(picture) <= _MAX_PICTURE_SIZE:
            fields["screenshot"] = picture
        reply = (await entry.link.awaiting.call("hand_over", fields)).value
        if standing := reply["standing"]:
            self._person = standing["person_id"]
            attempts.tried.append(standing["vault_id"])  # or a failure would repeat, unseen
            return Answer("approve", standing["use_id"], standing["vault_id"])
        request = reply["request"]
        watching = asyncio.create_task(self._withdraw_once_confirmed(found, request["id"]))
        try:
            decision = await intervention.decision_on(entry, request, self.tab, self.secrets)
        finally:
            watching.cancel()
        if decision is None:
            return Answer("done", request["id"])
        self._person = decision.person_id  # from now on, the browser holds what is theirs
        if decision.decision == "approve":
            return Answer("approve", request["id"], decision.result["vault_id"])
        if decision.decision == "other_route":
            message = f"{decision.by} says to find another way. {decision.rationale or ''}"
            raise OtherRoute(message.strip(), reason=decision.rationale, by=decision.by)
        if decision.decision == "proceed":
            self._waived.add(need)
        attempts.handed_back.append(challenge)
        return Answer(decision.decision, request["id"])

    async def _withdraw_once_confirmed(self, found: Detection, request_id: str) -> None:
        """Whoever has confirmed on their phone need not also say so here."""
        wire = current_scope("Guard.check").entry.link.awaiting
        looks_without_it = 0
        while found.intervention_type == "confirmation":
            await asyncio.sleep(_LOOK_SECONDS)
            with suppress(YourCallError):
                is_gone = (await detect(self.page)).auth_type != found.auth_type
                looks_without_it = looks_without_it + 1 if is_gone else 0
                if looks_without_it > 1:  # a page that reloads is blank for a moment
                    await wire.call("withdraw_page", {"request_id": request_id})
                    return

    async def release(self, use_id: str, form: filling.Form, amount: str | None = None) -> Json:
        """What the vault gives for this form. Raises `Conflict` if the authorisation is void."""
        site = origin_of(self.page.url) or "nowhere"
        page = {"site": site, "frames": form.frames, "amount": amount}
        released = await call_when_active("fill_page", page | {"use_id": use_id, "key": new_id()})
        values = released["values"]
        self.secrets.add(*(values[slot] for slot in filling.SECRET_SLOTS if slot in values))
        self.interventions += 1
        return released

    async def _around_form(self, found: Detection) -> FloatRect:
        """A checkout's total is seldom in the viewport, but is never far from its button."""
        box = await (await found.fields[-1].element()).bounding_box() if found.fields else None
        bottom = box["y"] + await self.page.evaluate("scrollY") + _AREA_PIXELS / 4 if box else 0
        top = max(0, bottom - _AREA_PIXELS)
        return {"x": 0, "y": top, "width": _AREA_PIXELS, "height": _AREA_PIXELS}

    def _described(self, site: str, found: Detection) -> Json:
        address = site + self.secrets.hide(re.sub(r"^\w+://[^/]*", "", self.page.url))
        return {
            "url": address[:100_000],
            "intervention_type": found.intervention_type,
            "auth_type": found.auth_type,
            "provider": found.provider,
            "details": found.details,
            "oauth_url": found.oauth_url and self.secrets.hide(found.oauth_url)[:100_000],
            "amount": found.amount,
        }


async def call_when_active(command: str, fields: Json) -> Json:
    """Call a command that the server holds for as long as the goal is paused."""
    entry = current_scope("Guard.check").entry
    wire = entry.link.awaiting
    wait = Wait(entry, wire, fields["key"])
    while (reply := await wire.call(command, fields, wait.patience)).held is not None:
        await wait.for_change(reply.held, None, "", "waiting, because the goal is paused")
    value: Json = reply.value
    return value
