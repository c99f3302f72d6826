"""The button that pays: whether an input would press one, and seeing that it was pressed."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from playwright.async_api import ElementHandle, Error, JSHandle

from yourcall.browser.detection.sums import Line, sums_in
from yourcall.browser.detection.verdict import Detection
from yourcall.browser.detection.vocabulary import fold, says
from yourcall.model.errors import Invalid

_READY_MILLISECONDS = 10_000
_SCRIPT = Path(__file__).with_name("buttons.js").read_text("utf-8").strip().removesuffix(";")

# Why a page that is not detected as a payment may be one all the same.
Expectation = Literal["next_step", "same_site"] | None


@dataclass
class Press:
    """An input that may pay. With no `element`, it presses the button that detection finds."""

    perform: Callable[[], Awaitable[object]] | None = None  # by default, a click on the button
    element: ElementHandle | None = None
    text: str | None = None

    async def is_possible(self, found: Detection) -> bool:
        if self.element is None:
            return found.intervention_type == "payment"
        with suppress(Error):
            return bool(await self.element.evaluate("it => it.isConnected"))
        return False


async def press_by(
    found: Detection, target: ElementHandle, key: str | None, expectation: Expectation
) -> Press | None:
    """What a click on this element, or a key in it, may pay with. None if it plainly does not.

    On a payment page, or beside a saved card, a control that is not known to be harmless pays.
    """
    is_payment = found.intervention_type == "payment"
    pressed = (await target.evaluate_handle(_call("pressedBy"), key)).as_element()
    if pressed is None:
        return None
    frame = await pressed.owner_frame()
    own = found.button if is_payment and found.button and found.button.frame is frame else None
    facts = await pressed.evaluate(_call("describe"), own and await own.element())
    if facts["isPayButton"] or facts["isOpaque"]:
        return Press() if is_payment else None
    words = fold(facts["text"])
    can_charge = bool(found.view and found.view.can_charge)
    if is_payment or can_charge or (expectation == "next_step" and found.sums):
        has_other = is_payment and found.button is not None
        is_harmless = facts["isLink"] or _is_harmless(facts["text"], has_other)
        is_named = any(says(f"payment.{it}", words) for it in ("pay", "confirm", "instalments"))
        pays = facts["sendsPayForm"] or is_named or not is_harmless
    else:
        pays = says("payment.pay", words) or (bool(expectation) and says("payment.confirm", words))
        if found.view and found.view.has_total:  # the shop need not say how it would be paid
            topics = ("harmless", "leads_on", "goes_to_checkout")
            is_harmless = any(says(f"payment.{it}", words) for it in topics)
            pays |= says("payment.confirm", words) or not is_harmless
        pays = pays and not facts["isLink"] and bool(found.sums)
    return Press(element=pressed, text=facts["text"] or "…") if pays else None


def _is_harmless(text: str, has_other_pay_button: bool) -> bool:
    """“Apply” is for a coupon beside “Pay”. Where nothing else pays, it may be what does."""
    words = fold(text)
    if says("payment.commits", words):
        return has_other_pay_button and says("payment.harmless", words)
    if sums_in([Line(text, 0)]):
        return False
    return says("payment.harmless", words)


async def rows_of(button: ElementHandle | None) -> list[str]:
    """If other buttons say the same, as in a table of invoices: each one's row, its own first."""
    return [*await button.evaluate(_call("rows"))] if button else []


async def make_ready(button: ElementHandle) -> None:
    """Do all of a click but the click, since a page may change its sums on losing the focus."""
    if missing := await button.evaluate(_call("invalidField")):
        raise Invalid(
            f"Nothing was paid: the form's field {missing!r} is empty or wrong.", why="form_invalid"
        )
    try:
        await button.click(trial=True, timeout=_READY_MILLISECONDS)
    except Error:
        if await button.evaluate("it => it.isConnected"):
            raise Invalid(
                "Nothing was paid: the button is disabled or covered. Complete the form first.",
                why="button_unavailable",
            ) from None
        raise
    await button.focus()


async def watch(button: ElementHandle, amounts: list[str] | None = None) -> JSHandle:
    """Note the next press. With `amounts`, stop it if one of those has left the page by then."""
    return await button.evaluate_handle(_call("watch"), amounts)


async def until_pressed(watcher: JSHandle) -> bool:
    """False if the page goes first."""
    with suppress(Error):
        return bool(await watcher.evaluate("it => it.pressed"))
    return False


async def was_stopped(watcher: JSHandle) -> bool:
    """Ends the watch. A page that has gone was not stopped."""
    with suppress(Error):
        return bool(await watcher.evaluate("it => it.end()"))
    return False


def _call(name: str) -> str:
    return f"(element, argument) => ({_SCRIPT})().{name}(element, argument)"
