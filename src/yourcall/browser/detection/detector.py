"""Judging a live page."""

from __future__ import annotations

from typing import TYPE_CHECKING

from yourcall.browser.detection.verdict import AuthType, Detection, Field, Role

if TYPE_CHECKING:
    from playwright.async_api import Page

_SELECTORS: dict[Role, str] = {
    "username": "[autocomplete=username]",
    "password": "[type=password]",
    "otp": "[autocomplete=one-time-code]",
    "card_number": "[autocomplete=cc-number]",
    "card_name": "[autocomplete=cc-name]",
    "card_expiry": "[autocomplete=cc-exp]",
    "card_cvc": "[autocomplete=cc-csc]",
    "submit": "form button",
}
_ASKS: dict[Role, AuthType] = {"card_number": "card", "password": "password", "otp": "otp"}
_FIND = """selectors => ({elements: selectors.map(
    it => [...document.querySelectorAll(it)].find(element => element.checkVisibility()))})"""


async def detect(page: Page) -> Detection:
    """Whether the page needs a person now, judged by the fields that it declares."""
    fields = []
    for frame in page.frames:
        found = await frame.evaluate_handle(_FIND, list(_SELECTORS.values()))
        filled = await found.evaluate("it => it.elements.map(e => e ? !!e.value : null)")
        fields += [
            Field(
                role=role,
                frame=frame,
                filled=filled[index],
                max_length=None,
                placeholder="",
                options=(),
                _elements=found,
                _index=index,
            )
            for index, role in enumerate(_SELECTORS)
            if filled[index] is not None
        ]
    for role, auth_type in _ASKS.items():
        if any(field.role == role for field in fields):
            return Detection(auth_type=auth_type, confidence=0.9, fields=tuple(fields))
    return Detection(confidence=0.5)
