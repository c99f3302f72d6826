"""Wallet choosers, and notices that must be answered before the page can be used."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from yourcall.browser.detection.finding import CERTAIN, DOUBTFUL, LEANING, LIKELY, Finding
from yourcall.browser.detection.snapshot import READING, View
from yourcall.browser.detection.vocabulary import brand, brands, fold, says


def find_wallets(view: View) -> Iterator[Finding]:
    """A "Connect wallet" button in the header only offers; a chooser asks."""
    if view.prose > 2 * READING:  # a chooser may describe each of its wallets
        return
    buttons = "\n".join(it.words for it in view.buttons if not it.margin and len(it.words) < 60)
    headings = fold("\n".join(it.text for it in view.headings if not it.margin))
    is_headed = says("gate.wallet", f"{view.headline}\n{headings}")
    if not (view.blocks or view.is_bare or is_headed or "wallet" in view.headline):
        return
    offered = brands("wallet_providers", f"{buttons}\n{headings}")
    if view.is_reading:
        if is_headed and len(offered) > 2:
            yield Finding("wallet", LEANING, offered[0])
        return
    is_asked = is_headed or says("gate.wallet", view.words if view.blocks else buttons)
    if view.blocks or is_headed:
        offered = offered or brands("wallet_providers", view.words)
    if is_asked and offered:
        yield Finding("wallet", CERTAIN, offered[0])
    elif is_asked and buttons:
        is_alone = view.blocks or (view.is_bare and is_headed) or len(view.buttons) <= 3
        yield Finding("wallet", LIKELY if is_alone else DOUBTFUL)
    elif len(offered) >= 2 and "wallet" in view.words:
        yield Finding("wallet", LIKELY if view.blocks else LEANING, offered[0])


def find_notices(view: View) -> Iterator[Finding]:
    """A bar at the edge of a usable page is not one."""
    if not view.blocks and view.links > 60:
        return
    buttons = [it for it in view.buttons if 0 < len(it.words) < 70 and not it.margin]
    accepts = [it for it in buttons if says("gate.accept", it.words)]
    answers = accepts or [it for it in buttons if says("gate.yes", it.words)]
    words = view.words
    if view.blocks:
        belief = LIKELY
        subject = words
    else:  # the page must be about the notice, and not merely carry it
        belief = LEANING
        is_alone = view.is_bare and view.links <= 12 and len(view.headings) <= 2
        subject = view.headline + (f"\n{words}" if is_alone else "")
    texts = [it for it in view.controls if it.takes_text and not it.margin]
    texts = [it for it in texts if not says("login.search", it.about)]
    if any(it.type == "email" or says("login.mailing", it.about) for it in texts):
        return  # an offer, whose small print names terms and ages

    if answers and says("gate.age", subject) and not view.is_reading:
        yield Finding("age", belief)
    elif (answers and says("gate.cookies", words)) if view.blocks else _is_cookie_page(view):
        names = [f"{it.names} {it.classes}" for it in (*answers, *view.frames)]
        yield Finding("cookies", belief, brand("consent_providers", *names))
    elif says("gate.region", subject) and (view.blocks or view.is_bare) and not view.is_reading:
        is_headed = view.blocks or says("gate.region", view.headline)
        yield Finding("region", belief if is_headed and view.buttons else DOUBTFUL)
    elif not texts and _asks_for_terms(view, subject):
        yield Finding("terms", belief)


def _is_cookie_page(view: View) -> bool:
    """A page of its own, and not a small page with a bar, or a cookie policy."""
    buttons = [it for it in view.buttons if not it.link and says("gate.accept", it.words)]
    if not buttons or not says("gate.cookies", view.words):
        return False
    address = urlsplit(view.url)
    if says("gate.before", view.headline) or "consent" in address.netloc + address.path[:20]:
        return True
    is_named = says("gate.cookies", view.headline) or (view.links <= 5 and not view.headings)
    return is_named and view.prose < 4000 and not all(it.margin for it in buttons)


def _asks_for_terms(view: View, subject: str) -> bool:
    accepts = [
        it
        for it in view.buttons
        if not it.margin and len(it.words) < 100 and says("gate.accept", it.words)
    ]
    boxes = [it for it in view.controls if it.type == "checkbox" and not it.margin]
    if view.blocks or view.is_bare:
        is_ticked = any(says("gate.terms", it.about) and not it.filled for it in boxes)
        if is_ticked and len(boxes) == len(view.controls):
            return True
    if any(says("gate.terms", it.words) and says("gate.i_agree", it.words) for it in accepts):
        return True
    is_notice = view.blocks or not says("gate.cookies", fold(view.text[-600:]))
    return (
        any(view.blocks or not it.link for it in accepts)
        and is_notice
        and says("gate.terms", subject)
    )
