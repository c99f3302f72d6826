"""Past arguments as columns, each with how a rule may speak of it."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from yourcall.model import conditions
from yourcall.model.actions import Definition
from yourcall.model.values import Json, canonical

Path = tuple[str, ...]
MIN_REPEATS = 3
SCALE_FACTOR = 2  # a category's value with numbers this much smaller is on a scale of its own
_MAX_DEPTH = 3
_MIN_SHARE_REPEATED = 0.9
_MIN_SHARING_A_PATTERN = 8
# By the last word of an argument's name. Any other text must be one that was approved before.
_IDENTIFIERS = {
    *("id", "uuid", "guid", "number", "no", "ref", "reference", "key", "sku", "sha", "hash"),
    *("commit", "revision", "version", "tag", "build", "order", "invoice", "ticket", "issue", "pr"),
    *("customer", "user", "email", "phone", "code", "port", "center", "centre", "zip", "postcode"),
}
_PROSE = {
    *("reason", "note", "notes", "comment", "message", "description", "subject", "title", "memo"),
    *("summary", "rationale", "justification", "body", "text"),
}
# By any word of its name. Where something is sent is never left open.
_DESTINATIONS = {
    *("account", "iban", "payee", "recipient", "recipients", "beneficiary", "wallet", "to"),
    *("destination", "address", "vendor", "supplier", "host", "url", "card", "bank", "paypal"),
}
# Any other identifier may name who gets the money, as `email` or `driver_id` does.
_RECORDS = {
    *("order", "invoice", "ticket", "issue", "pr", "sku", "item", "product", "booking", "shipment"),
    *("payment", "charge", "transaction", "subscription", "claim", "case", "request", "job", "run"),
    *("sha", "hash", "commit", "revision", "version", "tag", "build", "ref", "reference", "key"),
}
_OWNERS = {"customer", "user", "buyer", "client"}  # of a record that the call also names
_MAIL_PROVIDERS = {
    *("gmail", "googlemail", "outlook", "hotmail", "live", "yahoo", "icloud", "me", "aol", "gmx"),
    *("proton", "protonmail", "web", "mail", "yandex", "qq", "foxmail", "163", "126", "sina"),
}
_UNITS = {"currency", "ccy", "unit", "units", "asset", "coin", "denomination"}
_CHINESE_WORDS = {
    "account": ("账号", "帐号", "账户", "卡号", "收款", "地址", "供应商"),
    "currency": ("币种", "货币", "单位"),
    "amount": ("金额", "价"),
    "note": ("备注", "原因", "理由", "说明", "标题", "摘要"),
    "order": ("订单", "单号", "发票", "工单", "流水"),
    "customer": ("客户", "用户"),
    "number": ("号", "编码"),
}
_MONEY = {"amount", "total", "sum", "price", "cents", "fee", "cost", "payout", "currency"}
_VERSION = re.compile(r"(v?)\d+(\.\d+){1,2}([-+][\w.]+)?")  # with a fourth part, it is an address
_AMOUNT = re.compile(r"[-+]?(\d+([.,]\d+)?|\d{1,3}([.,]\d{3})+([.,]\d\d)?)", re.ASCII)
_SIGNS = "$€£¥￥"
_PLAIN_AMOUNT = re.compile(rf"[{_SIGNS}]?-?\d{{1,18}}(,\d{{3}}){{0,4}}(\.\d{{1,2}})?", re.ASCII)
_SQL = re.compile(
    r"(?i)\s*(?:(?:alter|create|drop) (?:table|index)|delete from|insert into|update \w+ set) "
)
_SEPARATOR = re.compile(r"(?<=\w)[/:_-](?=\w)")
_PLAIN_TEXT = re.compile(r"[\w./:@+-]{1,300}")
_EMAIL = re.compile(r"[^@\s]+(@[\w.-]+)")


class Pattern(NamedTuple):
    glob: str


class Opaque(NamedTuple):
    """A list or an object, which a rule can only compare whole. Or a boolean, since True == 1."""

    json: bytes


@dataclass
class Column:
    """A rule bounds a `number`, lists the values of a `category`, and leaves a `free` one open."""

    path: Path
    kind: Literal["number", "category", "free"]
    values: list[Any]  # of a category, rare texts are replaced by their `Pattern`
    exact: list[Any]
    is_identifier: bool = False
    joins_patterns: bool = False  # whether one rule can offer several

    @property
    def is_label(self) -> bool:
        """Whether its value means the same beside any other, as a note or a customer does."""
        is_named = _words(self.path)[-1] in _PROSE or self.is_identifier
        return self.joins_patterns or (is_named and _DESTINATIONS.isdisjoint(_words(self.path)))


def flattened(arguments: Json, above: Path = ()) -> Iterator[tuple[Path, Any]]:
    for name, value in arguments.items():
        path = (*above, name)
        is_reachable = len(path) < _MAX_DEPTH and name.isidentifier() and isinstance(value, dict)
        if is_reachable and value and all(map(str.isidentifier, value)):
            yield from flattened(value, path)
        else:
            yield path, value


def hashable(value: Any) -> Hashable:
    return Opaque(canonical(value)) if isinstance(value, dict | list | bool) else value


def _words(path: Path) -> list[str]:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", path[-1]).lower()
    chinese = [word for word, marks in _CHINESE_WORDS.items() if any(it in name for it in marks)]
    return chinese + re.findall(r"[a-z]+", name) or [""]


def is_unit(path: Path, value: Any) -> bool:
    """Numbers under one of its values say nothing of those under another.

    A `unit_price` is no unit, nor are 5 `units`. A currency may have a numeric code.
    """
    words = _words(path)
    return words[-1] == "currency" if _is_amount(value) else not _UNITS.isdisjoint(words)


def is_sql(value: Any) -> bool:
    return isinstance(value, str) and bool(_SQL.match(value))


def _is_amount(value: Any) -> bool:
    is_text = isinstance(value, str)
    return bool(_PLAIN_AMOUNT.fullmatch(value)) if is_text else type(value) in (int, float)


def of_argument(
    path: Path, given: Sequence[Any], definition: Definition, *, reads_text: bool = False
) -> Column:
    """With `reads_text`, "12.50" is a number. A rule cannot bound such text, but a person can."""
    words = _words(path)
    is_destination = not _DESTINATIONS.isdisjoint(words)
    numbers = _numbers(path, given, definition.arguments_schema)
    if reads_text and numbers is None and all(map(_is_amount, given)):
        numbers = [Decimal(str(each).lstrip(_SIGNS).replace(",", "")) for each in given]
    is_whole = numbers is None or all(number == int(number) for number in numbers)
    is_identifier = (words[-1] in _IDENTIFIERS or words[-1] in _DESTINATIONS) and is_whole
    if numbers and not is_identifier:
        return Column(path, "number", numbers, numbers)
    exact = [*map(hashable, given)]
    is_plain = not any(isinstance(value, Opaque) for value in exact)
    is_code = path[0] in (definition.judged_by or ()) or any(map(is_sql, given))
    is_prose = words[-1] in _PROSE and not is_code
    may_be_free = is_plain and not is_destination and (is_identifier or is_prose)
    if may_be_free and share_repeated(exact) < _MIN_SHARE_REPEATED:
        return Column(path, "free", exact, exact, is_identifier)
    values = _with_patterns(exact, _domains if is_identifier else _patterns)
    return Column(path, "category", values, exact, is_identifier)


def of_word(path: Path, words: list[str]) -> Column:
    """One position in a command."""
    return Column(path, "category", _with_patterns(words, _patterns), words, joins_patterns=True)


def without_open_payees(table: list[Column]) -> list[Column]:
    """A rule lists the values of an identifier that may say where something goes.

    Beside money, so it does for `seller_41`, whose start all sellers share.
    """
    if any(_MONEY.intersection(_words(it.path)) for it in table):
        table = [it if _RECORDS.intersection(_words(it.path)) else _listed(it) for it in table]
    words = {it.path: {*_words(it.path)} for it in table if it.is_identifier}
    has_record = any(own & _RECORDS for own in words.values())

    def may_stay_open(own: set[str]) -> bool:
        return bool(own & _RECORDS or own <= {"id", "uuid"} or (has_record and own & _OWNERS))

    return [
        replace(it, kind="category")
        if it.kind == "free" and it.is_identifier and not may_stay_open(words[it.path])
        else it
        for it in table
    ]


def _listed(column: Column) -> Column:
    """Without its patterns, but for an address's domain."""
    values = [
        exact if isinstance(value, Pattern) and not value.glob.startswith("*@") else value
        for value, exact in zip(column.values, column.exact, strict=True)
    ]
    return replace(column, values=values)


def share_repeated(values: Sequence[Hashable]) -> float:
    return sum(count for count in Counter(values).values() if count >= MIN_REPEATS) / len(values)


def _numbers(path: Path, given: Sequence[Any], schema: Json | None) -> list[Decimal] | None:
    found = []
    for value in given:
        if (number := conditions.number(value, schema, path)) is None:
            return None
        found.append(number)
    return found


def _with_patterns(exact: Sequence[Any], patterns_of: Callable[[str], list[str]]) -> list[Any]:
    """A text that is new each time stands for the narrowest pattern that it shares with others."""
    if share_repeated(exact) >= _MIN_SHARE_REPEATED:
        return [*exact]
    counts = Counter(exact)
    rare = {
        value: patterns_of(value)
        for value, count in counts.items()
        if count < MIN_REPEATS and isinstance(value, str) and _PLAIN_TEXT.fullmatch(value)
    }
    shared = Counter(glob for globs in rare.values() for glob in globs)

    def narrowest(value: Any) -> Any:
        for glob in rare.get(value, ()):
            is_serial = value[len(glob) - 1 :].isdigit()
            if shared[glob] >= (2 if is_serial else _MIN_SHARING_A_PATTERN):
                return Pattern(glob)
        return value

    return [*map(narrowest, exact)]


def _domains(text: str) -> list[str]:
    email = _EMAIL.fullmatch(text)
    is_open_to_all = email and email[1][1:].partition(".")[0].lower() in _MAIL_PROVIDERS
    return [f"*{email[1]}"] if email and not is_open_to_all else []


def _patterns(text: str) -> list[str]:
    """The narrowest first. An amount has none, since any would leave its size open."""
    if _AMOUNT.fullmatch(text):
        return []
    if version := _VERSION.fullmatch(text):
        return [f"{version[1]}[0-9]*.[0-9]*"]
    if "@" in text or ".." in text:
        return _domains(text)
    # A piece of a host's name would also take in other hosts.
    start = text.find("/", text.find("//") + 2) % (len(text) + 1) if "//" in text else 0
    return [f"{text[: found.end()]}*" for found in _SEPARATOR.finditer(text, start)][::-1]
