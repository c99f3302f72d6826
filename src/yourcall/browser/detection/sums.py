"""Every sum of money that a page shows, with the words that go with it."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from msgspec import Struct

from yourcall.browser.detection.vocabulary import fold, says, without

_CODES = "USD|EUR|GBP|JPY|CNY|RMB|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|UAH|TRY|INR|BRL"
_CODES += "|MXN|KRW|HKD|TWD|SGD|THB|IDR|MYR|PHP|VND|ZAR|AED|SAR|ILS|ARS|CLP|COP|PEN|EGP|NGN|KES"
_CODES += "|PKR|BDT|KWD|BHD|QAR|OMR|JOD|ISK|BGN|MAD|KZT"
_START = "(?<![A-Za-z])"
_END = "(?![A-Za-z])"
_SIGN = rf"(?:{_START}[A-Z]{{1,3}})?[$¥]|[€£￥＄₹₩₽₺₴₪₫฿₱₦₸]"
_WHOLE = r"(?:\d{1,3}(?:[.,'’ ٬]\d{3}(?!\d)|,\d\d(?=,))+|\d{1,12})"
_NUMBER = rf"{_WHOLE}(?:[.,٫]\d{{1,2}})?(?!\d)"
_MINUS = r"(?:(?<!\w)[-−](?=\S))?"
_NO_CENTS = "[.,:][-–—]"  # as in 649,- and 1 298:-
_MONEY = (
    rf"(?<![\d.,]){_WHOLE}€\d\d(?![.,]?\d)"  # as in France
    rf"|(?:{_SIGN}|{_START}(?:{_CODES}|kr\.?|Rs\.?|Rp|RM|Fr\.)) ?[-−]?{_NUMBER}万?"
    rf"(?: ?(?:{_CODES}){_END}(?! ?\d))?"
    rf"|(?<![\d.,]){_NUMBER}(?:{_NO_CENTS})? ?(?:(?:{_SIGN})(?! ?\d)|万?[元円원]"
    rf"|(?:{_CODES}|kr|zł|Kč|Ft|lei|TL|руб|грн|лв|[Dd]ollars?|[Ee]uros?|pounds?){_END})"
    rf"|(?<![\d.,]){_WHOLE}{_NO_CENTS}(?!\w)"
)
# The currency may be in a column's heading or a picture. A date or a percentage is no sum.
_DECIMAL = rf"(?<![\d.,:/]){_WHOLE}[.,٫]\d\d(?![.,:/]?\d| ?%)"
_SUM = re.compile(f"{_MINUS}(?:{_MONEY}|{_DECIMAL})")
_LAST_NUMBER = re.compile(rf"(?<![\d.,:/]){_NUMBER}$")
_ANY_NUMBER = re.compile(
    rf"(?<![\d.,:/•*])(?<![•*] )(?<!ending )(?<!ending in )(?=[\d.,]{{2}}){_NUMBER}(?![:/]?\d| ?%)"
)
_SENTENCE_END = re.compile(r"(?<=[a-z]{5}[.!?]) (?=[A-Z])|(?<=[。！])")
_NO_CHARGES = ("part_total", "instalments")
_DETAILS = ("card_number", "card_cvc", "card_expiry", "postal_code", "detail", "identifier")
_PLUS = {"+", "＋"}
_NOTED = ("on_top", "recurs", "currency", "quantity", "payee")
_CURRENCY = re.compile(rf"{_START}(?:{_CODES}){_END}")
# What a total includes, as in "Total (including £14.08 VAT)".
_ASIDE = re.compile(
    r"[(（][^()（）]{1,80}[)）]"
    rf"|(?i:\b(?:incl?\.?|includ(?:ing|es)|inkl\.?|of which|davon|dont)) (?:{_SUM.pattern})"
    r"(?: (?:in |of |de )?[^\W\d]+\.?)?"
)
_COUNTDOWN = re.compile(
    r"\d+(?: ?[:：] ?\d\d?)+|(?:\d+ ?(?:(?:[hms]|secs?|seconds?|mins?|minutes?|hours?)\b"
    r"|小时|分钟?(?!期)|秒) ?)+"
)
_SAME_CURRENCY = {"USD": "$", "EUR": "€", "GBP": "£", "INR": "₹", "＄": "$"} | dict.fromkeys(
    ("CNY", "RMB", "JPY", "元", "円", "￥"), "¥"
)
_MAX_WORDS_LENGTH = 90  # on each side of a sum


class Line(Struct):
    """A line of text, as it is read for sums."""

    text: str
    place: int  # the same for the same part of the page, whenever it is read
    entered: bool = False  # it ends in the number that a field holds
    clues: str | None = None  # to that field's purpose, unless it is named as an amount

    @property
    def is_detail(self) -> bool:
        """Whether the field is a part of the card or the address, or takes a code or an id."""
        clues = [*map(fold, (self.clues or "").splitlines())]
        return any(says(f"payment.{topic}", clue) for clue in clues for topic in _DETAILS)


class PageSum(NamedTuple):
    label: str
    amount: str  # as the page writes it
    line: int
    place: int
    is_alone: bool = False  # on its line, so that its label is what stands above it
    is_aside: bool = False
    is_unexplained: bool = False  # it is in a field whose purpose is not known

    @property
    def value(self) -> Decimal:
        number = re.sub(r"^\D+|\D+$", "", self.amount)
        cents = re.search(r"[.,٫€](\d{1,2})$", number)
        whole = re.sub(r"\D", "", number[: cents.start()] if cents else number)
        value = Decimal(f"{whole}.{cents[1] if cents else 0}")
        value *= 10_000 if "万" in self.amount else 1
        return -value if re.match(r"\D*[-−]", self.amount) else value

    @property
    def currency(self) -> str:
        marks = re.findall(r"[A-Z]{3}|[^\d\s.,:'’٫٬−–—万-]", self.amount)
        return "".join(dict.fromkeys(_SAME_CURRENCY.get(it, it) for it in marks))

    @property
    def in_full(self) -> str:
        """With the code from its label, where its sign is that of several currencies."""
        code = _CURRENCY.search(self.label)
        return f"{code[0]} {self.amount}" if code and self.currency in "$¥" else self.amount

    def equals(self, other: "PageSum") -> bool:
        is_same_currency = self.currency in other.currency or other.currency in self.currency
        return is_same_currency and self.value == other.value


def sums_in(lines: list[Line]) -> list[PageSum]:
    """If none is called a total or a charge, it may be in a currency that is not known here."""
    found = _plain_sums(lines)
    if any(speaks_of_a_charge(it.label) and not it.is_aside for it in reversed(found)):
        return found
    return sorted([*found, *_charged_numbers(lines)], key=lambda it: it.line)


def notes_in(lines: list[Line], sums: list[PageSum]) -> list[Line]:
    """What bears on the charge and has no sum in it: a surcharge, the currency, a quantity."""
    with_sums = {it.line for it in sums}
    labels = {it.line - 1 for it in sums if it.is_alone}
    notes = []
    for number, line in enumerate(lines):
        is_label = number in labels and len(line.text) < 40  # and so is bound with its sum
        if number in with_sums or is_label:
            continue
        if line.text.isdecimal() and {*(it.text for it in lines[number + 1 : number + 2])} & _PLUS:
            notes.append(Line(f"× {line.text}", line.place))  # a quantity between its buttons
        for sentence in _SENTENCE_END.split(line.text):
            words = fold(sentence)
            is_rate = ("%" in words or "％" in words) and says("payment.fee", words)
            is_named = any(says(f"payment.{it}", words) for it in _NOTED)
            if is_rate or is_named or _CURRENCY.search(sentence):
                notes.append(Line(without_countdown(sentence)[:300], line.place))
    return notes


def speaks_of_a_charge(text: str) -> bool:
    words = fold(text)
    is_named = any(says(f"payment.{it}", words) for it in ("final_total", "total", "charged"))
    return is_named and not any(says(f"payment.{it}", words) for it in _NO_CHARGES)


def _charged_numbers(lines: list[Line]) -> Iterator[PageSum]:
    for number, line in enumerate(lines):
        text = without_countdown(line.text)
        if not _ANY_NUMBER.search(text) or _SUM.search(text):
            continue
        above = lines[number - 1].text if number and len(text) < 20 else ""
        heading = "" if speaks_of_a_charge(text) else above[:_MAX_WORDS_LENGTH]
        if speaks_of_a_charge(heading or text):
            for label, amount in _split(text, _ANY_NUMBER):
                yield PageSum(_tidy(f"{heading} {label}"), amount, number, line.place)


def _plain_sums(lines: list[Line]) -> list[PageSum]:
    found: list[PageSum] = []
    above: list[str] = []  # the lines without a sum since the last labelled one
    for number, line in enumerate(lines):
        text = line.text
        if not _SUM.search(text) and not _is_bare_amount(line, above):
            above = [*above[-3:], text]
            continue
        for aside in _ASIDE.findall(text):
            if _SUM.search(aside) and says("payment.included", fold(aside)):
                text = text.replace(aside, " ")
                found += [
                    PageSum(_tidy(label), amount, number, line.place, is_aside=True)
                    for label, amount in _split(aside.strip("()（）"), _SUM)
                ]
        has_own = _SUM.search(text) or text != line.text
        parts = list(_split(text, _SUM if has_own else _LAST_NUMBER))
        for label, amount in parts:
            is_below_sum = bool(found) and found[-1].line == number - 1
            is_part = is_below_sum and says("payment.included", fold(label))
            is_alone = len(parts) == 1 and is_plain(label) and not is_part
            whole = f"{_heading(above)} {label}" if is_alone else label
            sum_ = PageSum(_tidy(whole), amount, number, line.place, is_alone)
            found.append(sum_._replace(is_unexplained=line.clues is not None))
        if not parts:
            above = [*above[-3:], text]
        elif not found[-1].is_alone:
            above = []
    return found


def is_plain(label: str, *topics: str) -> bool:
    """Whether it says nothing but these topics, and words that change no meaning."""
    return not without(fold(_CURRENCY.sub(" ", label)), *topics, "payment.plain")


def without_countdown(text: str) -> str:
    return _COUNTDOWN.sub("…", text)


def _is_bare_amount(line: Line, above: list[str]) -> bool:
    """A whole number with no currency counts only in an amount field or as a total."""
    if len(line.text) > _MAX_WORDS_LENGTH or not (number := _LAST_NUMBER.search(line.text)):
        return False
    label = line.text[: number.start()].strip() or "".join(above[-1:])
    totals = ("payment.final_total", "payment.total")
    is_total = any(says(it, fold(label)) for it in totals) and is_plain(label, *totals)
    return line.entered or is_total


def _split(text: str, pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Each sum has the words before it, and the last also those after it."""
    matches = list(pattern.finditer(text))
    start = 0
    for match in matches:
        before = text[start : match.start()][-_MAX_WORDS_LENGTH:]
        after = text[match.end() :][:_MAX_WORDS_LENGTH] if match is matches[-1] else ""
        is_inside = re.search(r"\w", before) and re.search(r"\w", after)
        yield f"{before}{'…' if is_inside else ' '}{after}", match[0].strip()
        start = match.end()


def _heading(above: list[str]) -> str:
    """The nearest line that says something, and what stands between it and the sum."""
    telling = [at for at, text in enumerate(above) if not is_plain(text[:_MAX_WORDS_LENGTH])]
    return " ".join(above[telling[-1] if telling else 0 :])[-_MAX_WORDS_LENGTH:]


def _tidy(label: str) -> str:
    label = re.sub(r"[(（] *[)）]", "", without_countdown(label))
    return " ".join(label.split()).strip(" :：·|,.。–—-")
