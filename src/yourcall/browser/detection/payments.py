"""Card forms, and pages on which one click pays."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from yourcall.browser.detection import pay_buttons
from yourcall.browser.detection.amounts import amount_due, may_be_total
from yourcall.browser.detection.finding import (
    CERTAIN,
    DOUBTFUL,
    LEANING,
    LIKELY,
    Finding,
    Part,
)
from yourcall.browser.detection.snapshot import Button, Control, View
from yourcall.browser.detection.verdict import Role
from yourcall.browser.detection.vocabulary import brand, fold, says

_DECLARED: dict[str, Role] = {
    "cc-number": "card_number",
    "cc-name": "card_name",
    "cc-given-name": "card_name",
    "cc-family-name": "card_name",
    "cc-exp": "card_expiry",
    "cc-exp-month": "card_month",
    "cc-exp-year": "card_year",
    "cc-csc": "card_cvc",
}
_NAMED: tuple[Role, ...] = ("card_cvc", "card_name", "card_expiry", "card_number")
_DATES: tuple[Role, ...] = ("card_month", "card_year")
_ENDINGS = ("payment.pay", "payment.confirm")
_YEAR = re.compile(r"(20)?[1-4]\d")


def find(view: View) -> Iterator[Finding]:
    parts = _card_parts(view)
    roles = {role for role, _ in parts}
    hosted = [
        it for it in view.frames if says("payment.card_frame", fold(f"{it.title} {it.names}"))
    ]
    addresses = [  # origins; a frame's address may be malformed
        "/".join(url.split("/")[:3]) for url in (*(it.url for it in hosted), view.url)
    ]
    if parts or hosted:
        has_date = bool(roles & {"card_expiry", *_DATES})
        signs = ("card_number" in roles or bool(hosted)) + has_date + ("card_cvc" in roles)
        is_declared = any(isinstance(it, Control) and "cc-" in it.autocomplete for _, it in parts)
        is_paying = _is_paying(view)
        if signs >= 2:
            belief = CERTAIN + 0.01  # ahead of a sign-in that a checkout also offers
        elif hosted or "card_number" in roles:
            is_login = any(it.type == "password" for it in view.controls) and not is_paying
            belief = LIKELY if hosted or is_declared or is_paying else LEANING
            belief = DOUBTFUL if is_login else belief
        else:  # the security code of a saved card
            belief = LIKELY if "card_cvc" in roles and (is_paying or is_declared) else 0
        is_aside = all(it.margin for it in (*hosted, *(it for _, it in parts)))
        if view.is_reading and is_aside and not is_paying:  # such as an appeal for donations
            belief = min(belief, DOUBTFUL)
        provider = brand("payment_providers", *addresses, *(it.names for it in hosted))
        last = parts[-1][1] if parts else None
        if "card_number" in roles and _has_chosen_another_method(view):
            yield _with_button(Finding("express", belief, provider), view, last)
        else:
            yield _with_button(Finding("card", belief, provider, parts=parts), view, last)
    yield from _express(view)


def find_last_step(view: View, page: View) -> Finding | None:
    """A button that ends a checkout. It counts only where a payment is expected.

    `view` is the page, or a dialog in front of it, which need not repeat the page's sums.
    """
    ends = any(says(topic, it.words) for topic in _ENDINGS for it in view.buttons if not it.link)
    if ends and not says("payment.paid", view.headline) and page.sums:
        return _with_button(Finding("express", LEANING), view, None)
    return None


def _with_button(finding: Finding, view: View, last_field: Control | Button | None) -> Finding:
    field = last_field if isinstance(last_field, Control) else None
    button, finding.rivals = pay_buttons.choose(view, field)
    if button:
        finding.parts.append(("submit", button))
    return finding


def _has_chosen_another_method(view: View) -> bool:
    """The card's fields are shown, but a saved card or a wallet would pay."""
    chosen = [it.text for it in view.choices]
    chosen += (it.text[2:] for it in view.lines if it.text.startswith("✓ "))
    return any(says("payment.other_method", fold(text)) for text in chosen)


def _is_paying(view: View) -> bool:
    address = urlsplit(view.url)
    return says("payment.paying", f"{view.headline}\n{fold(address.netloc + address.path)}")


def _express(view: View) -> Iterator[Finding]:
    """A product page has such buttons too, but there the visitor has not begun to pay."""
    if not (view.blocks or view.is_bare or _is_paying(view)):
        return
    buttons = [it for it in view.buttons if len(it.words) < 50 and not (it.margin and it.link)]
    final = [it for it in buttons if not it.link and says("payment.pay", it.words)]
    if view.can_charge and (view.blocks or _is_paying(view)):
        final += (it for it in buttons if not it.link and says("payment.confirm", it.words))
    offers = [it.text for it in buttons if says("payment.pay_with", it.words)]
    offers += [it.title for it in view.frames if not it.margin]
    provider = brand("payment_providers", *offers, urlsplit(view.url).netloc)
    if final and view.sums:
        yield _with_button(Finding("express", LEANING + 0.02, provider), view, None)
    elif provider and _is_paying(view) and not view.is_reading and _names_a_charge(view):
        has_other_steps = sum(it.takes_text for it in view.controls) > 2
        named = [it for it in buttons if brand("payment_providers", it.text) == provider]
        parts: list[Part] = [("submit", it) for it in named[:1]]
        yield Finding("express", DOUBTFUL if has_other_steps else LEANING, provider, parts=parts)


def _names_a_charge(view: View) -> bool:
    return any(map(may_be_total, view.sums)) or amount_due(view.sums, [], None) is not None


def _card_parts(view: View) -> list[Part]:
    """The fields of the first card: a page may have room for a second."""
    controls = [it for it in view.controls if it.takes_text or it.type in ("select", "month")]
    named = _without_gift_cards([_role(it) for it in controls])
    if not {"card_number", "card_cvc", "card_expiry"} & set(named):
        return []
    parts: list[Part] = []
    before: Role | None = None
    for position, (control, role) in enumerate(zip(controls, named, strict=True)):
        if before in ("card_month", "card_expiry") and (
            role == "card_expiry" or _date_role(control) == "card_year"
        ):
            parts[-1] = ("card_month", parts[-1][1])
            role = "card_year"
        elif before and not role:
            is_postal = says("payment.postal_code", control.about)
            role = "postal_code" if is_postal else _date_role(control)
        lengths = {control.max_length, controls[position - 1].max_length}
        if before == "card_number" and role in (None, before) and lengths <= {4, 5, 6}:
            role = before  # a number in several boxes
        elif role == "card_number" and any(role == taken for taken, _ in parts[:-1]):
            break
        elif role == before == "card_name" and _is_family(control) != _is_family(parts[-1][1]):
            parts.insert(len(parts) - (not _is_family(control)), ("card_name", control))
            continue  # a name in two boxes, the given name first
        elif any(role == taken for taken, _ in parts):
            role = None
        if role:
            parts.append((role, control))
        before = role
    return parts


def _without_gift_cards(roles: list[Role | None]) -> list[Role | None]:
    """A number with no date after it is not the payment card's, if a later one has a date."""
    first = roles.index("card_number") if "card_number" in roles else len(roles)
    dates = [at for at in range(first, len(roles)) if roles[at] in ("card_expiry", *_DATES)]
    if not dates:
        return roles
    start = max(at for at in range(dates[0]) if roles[at] == "card_number")
    while start > first and roles[start - 1] == "card_number":  # it may be in several boxes
        start -= 1
    return [
        None if first <= at < start and it != "card_name" else it for at, it in enumerate(roles)
    ]


def _is_family(control: Control | Button) -> bool:
    words = f"{control.about}\n{fold(control.autocomplete)}" if isinstance(control, Control) else ""
    return says("payment.family_name", words)


def _role(control: Control) -> Role | None:
    for token in control.autocomplete.split():
        if token in _DECLARED:
            return _DECLARED[token]
    if says("payment.other_card", f"{control.clues.label}\n{control.clues.names}"):
        return None
    for clue in control.clues:
        if says("payment.other_card", clue):
            return None
        for role in _NAMED:
            if says(f"payment.{role}", clue):
                if role == "card_expiry":
                    return _date_role(control) or role
                if control.type != "select":
                    return role
    return None


def _date_role(control: Control) -> Role | None:
    """Whether it takes the month alone, or the year alone."""
    numbers = [it for it in control.options if it.isdecimal()]
    if len(numbers) == 12 and int(numbers[-1]) in (11, 12):
        return "card_month"
    if len(numbers) > 3 and all(map(_YEAR.fullmatch, numbers[1:])):
        return "card_year"
    for clue in control.clues:
        named = [role for role in _DATES if says(f"payment.{role}", clue)]
        if len(named) == 1:
            return named[0]
        if named and control.type != "select":
            return None
    return None
