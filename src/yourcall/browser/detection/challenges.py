"""CAPTCHAs that are on show and not yet solved."""

import re
from collections.abc import Iterator

from yourcall.browser.detection.finding import (
    CERTAIN,
    DOUBTFUL,
    LEANING,
    LIKELY,
    UNLIKELY,
    Finding,
    Part,
    with_submit,
)
from yourcall.browser.detection.snapshot import Control, Embed, Item, View, Widget
from yourcall.browser.detection.vocabulary import brand, fold, says

_PICTURES = ("img", "canvas")
_BESIDE = 5  # controls and links apart
_FRAME = re.compile(r"captcha|challenges\.cloudflare\.com|arkoselabs|geetest", re.I)
# These score the visitor in the background, and show a badge at most.
_PASSIVE = re.compile(r"size=invisible|checkbox-invisible|badge|grecaptcha-(logo|error)|-v3|terms")


def answer_boxes(view: View) -> list[Control]:
    """Where a picture's characters go: boxes that say so, or else the one beside the picture."""
    boxes = [it for it in view.controls if it.type in ("text", "tel", "number")]
    if named := [it for it in boxes if says("challenge.field", it.about)]:
        return named
    beside = [
        (not says("login.any_code", box.about), abs(box.order - picture.order - 0.1), position)
        for picture in view.widgets
        if picture.tag in _PICTURES
        for position, box in enumerate(boxes)
        if box.frame == picture.frame and abs(box.order - picture.order) < _BESIDE
    ]
    return [boxes[min(beside)[-1]]] if beside else []


def _is_challenge(embed: Embed) -> bool:
    address = embed.url.partition("?")[0]
    return bool(_FRAME.search(f"{address} {embed.title}")) and not _PASSIVE.search(embed.url)


def _is_shown(widget: Widget, view: View) -> bool:
    if widget.size == "invisible" or _PASSIVE.search(f"{widget.classes} {widget.names}"):
        return False
    if says("challenge.small_print", fold(widget.text)):
        return False
    if _is_only_a_gate(view):  # the widget is what the visitor waits for, drawn yet or not
        return True
    is_known = brand("captcha_providers", f"{widget.tag} {widget.names} {widget.classes}")
    is_drawn = widget.width >= 30 and 30 <= widget.height < 700
    return is_drawn and bool(is_known or says("challenge.demand", fold(widget.text)))


def _is_only_a_gate(view: View) -> bool:
    fields = [it for it in view.controls if it.takes_text and not says("login.search", it.about)]
    is_tiny = view.length < 600 and view.links <= 5 and not fields
    return is_tiny and (view.blocks or any(it.submits for it in view.buttons))


def find(view: View) -> Iterator[Finding]:
    answers = answer_boxes(view)
    widgets = [it for it in view.widgets if it.tag not in _PICTURES and _is_shown(it, view)]
    frames = [it for it in view.frames if _is_challenge(it)]
    drawn: list[Embed | Widget] = [*frames, *widgets]
    if any(it.solved for it in drawn) or (answers and all(it.filled for it in answers)):
        return

    is_demanded = (view.is_bare or view.blocks) and says(
        "challenge.demand", f"{view.headline}\n{view.words}"
    )
    signs: list[Item] = [*drawn, *answers]
    provider = brand(
        "captcha_providers",
        *(f"{it.url.partition('?')[0]} {it.title}" for it in frames),
        *(f"{it.tag} {it.names} {it.classes}" for it in widgets),
    )
    parts: list[Part] = [("captcha", it) for it in answers[:1]]
    if signs:
        belief = CERTAIN if is_demanded else max(_prominence(view, it) for it in signs)
        yield Finding("captcha", belief, provider, parts=with_submit(view, parts, "login.go_on"))
    elif says("login.code_in_app", view.words):  # whose heading may speak of a security check
        return
    elif is_demanded and view.prose < 700 and view.links <= 10:
        is_headline = says("challenge.demand", fold(view.title)) or view.prose < 400
        yield Finding("captcha", LIKELY if is_headline else LEANING)


def _prominence(view: View, sign: Item) -> float:
    """A CAPTCHA under an article's comment box stops nobody from reading."""
    if view.blocks:
        return CERTAIN
    if view.is_bare:
        return DOUBTFUL if sign.margin and view.prose > 200 else LIKELY
    if sign.margin or view.is_reading:
        return UNLIKELY
    return LEANING if view.prose < 600 else DOUBTFUL
