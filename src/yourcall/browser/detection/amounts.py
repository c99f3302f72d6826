"""The sum that a page is about to charge. A wrong one misleads, so in doubt there is none."""

import re

from yourcall.browser.detection.snapshot import View
from yourcall.browser.detection.vocabulary import fold, says

_CODES = "USD|EUR|GBP|JPY|CNY|RMB|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|UAH|TRY|INR|BRL"
_CODES += "|MXN|KRW|HKD|TWD|SGD|THB|IDR|MYR|PHP|VND|ZAR|AED|SAR|ILS"
_SIGN = r"(?:\b[A-Z]{1,3})?\$|[€£¥￥₹₩₽₺₴₪₫฿₱]"
_NUMBER = r"(?:\d{1,3}(?:[.,'’ ]\d{3}|,\d\d(?=,))+|\d{1,12})(?:[.,]\d{1,2})?(?!\d)"
_MONEY = re.compile(
    rf"(?:{_SIGN}|\b(?:{_CODES}|kr\.?|Rs\.?|Rp|RM)) ?{_NUMBER}(?: (?:{_CODES})\b)?"
    rf"|(?<![\d.,]){_NUMBER}(?:,-)? ?"
    rf"(?:(?:{_SIGN})(?! ?\d)|[元円원]|(?:{_CODES}|kr|zł|Kč|Ft|lei|TL|руб|грн|лв)\b)"
)
_MAX_LABEL_LENGTH = 60


def amount_due(view: View) -> str | None:
    """From the pay button, or else a total, or else the only sum on a small page."""
    buttons = [it for it in view.buttons if not it.link and says("payment.charge", it.words)]
    on_buttons = [sum_ for it in buttons for sum_ in _MONEY.findall(it.text)]
    lines = view.text.split("\n")
    sums = [_MONEY.findall(line) if len(line) < 300 else [] for line in lines]
    finals = []
    totals = []
    others = []
    for position, found in enumerate(sums):
        if not found or len(lines[position]) > _MAX_LABEL_LENGTH:
            continue
        label = fold(_MONEY.sub("", lines[position]))
        for above in (position - 1, position - 2):  # the label is in a cell of its own
            if len(label) < 4 and label.isascii() and above >= 0 and not sums[above]:
                label = fold(lines[above]) if len(lines[above]) <= _MAX_LABEL_LENGTH else "text"
        if says("payment.part_total", label):
            continue
        if says("payment.final_total", label):
            finals += found
        elif says("payment.total", label):
            totals += found
        elif len(_MONEY.sub("", lines[position])) < 12:  # not within a sentence, as offers are
            others += found
    is_sole = view.is_bare and len({it for found in sums for it in found}) == 1
    for candidates in (on_buttons, finals, totals, others if is_sole else []):
        if candidates:
            agree = len({re.sub(r" |[.,]00(?!\d)", "", it) for it in candidates}) == 1
            return str(candidates[0]) if agree else None
    return None
