"""Replaces credentials in text by masks, and masks by exactly the text that they replaced.

A mask is `«vault:ID»`. `«vault:ID:3»` stands for the credential's fourth spelling, and
`«vault:ID:3:20»` for the first 20 characters of that, where the text was cut short. `:-20` stands
for the last 20, and `:20-96` for those in between. `«vault:ID:3:#»` stands for that spelling as a
JSON number.
"""

import html
import json
import re
import shlex
from base64 import b64encode, urlsafe_b64encode
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import pairwise
from os.path import commonprefix
from typing import Any, NamedTuple
from urllib.parse import quote, quote_plus

from yourcall.model import credential_parts
from yourcall.model.accounts import fold
from yourcall.model.secrets import REFERENCE
from yourcall.model.values import ID_LENGTH, encode

_MASK = re.compile(
    f"«{REFERENCE}([0-9a-f]{{{ID_LENGTH}}})(?::([0-9]{{1,3}}))?"
    "(?::((?:[0-9]{,7}-)?[0-9]{1,7}|#))?»"
)
_ANY_MASK = re.compile(f"(«{REFERENCE}[0-9a-f:#-]+»)")
MIN_LENGTH = 3  # anything shorter is in every text
_MIN_ENCODED_LENGTH = _MIN_CUT_LENGTH = 8
_MIN_UNFINISHED_LENGTH = 4
_MIN_NUMBER = 10**11  # a smaller one may be an amount that equals a PIN by chance
_MAX_PARTS = 800  # a mask has three digits for its spelling
_MAX_PASSWORD_LENGTH = 200
_MAX_ESCAPE_LENGTH = 40  # of one character, escaped several times over
_RUN = re.compile("[A-Za-z0-9]+")
_CUT = re.compile(r"\s?(?:…|\.\.\.)")
_ENDS_IN_CUT = re.compile(r"(?:…|\.\.\.)\s?\Z")
_WRAP = re.compile(r"(?<=[\w+/-]{60})(\r?\n|(?:\\r)?\\n)")
_CARD_NUMBER = re.compile(r"(?:[0-9][ -]?){12,19}")
_NUMBER = re.compile(r"[0-9][0-9.,]{0,10}")
# What may be in a name, a key or an option by chance: words, or something short and plain.
_ORDINARY = re.compile(r"[A-Z]?[a-z_ ]{,24}|[\w .-]{,11}|.{,7}", re.DOTALL)
_NUMBER_BEFORE = re.compile(r"(?<!%[0-9A-F])[0-9][.,-]?\Z")
_NUMBER_AFTER = re.compile(r"[.,-]?[0-9]")
# Their values tell a program what shape the rest has.
_DISCRIMINATORS = {"type", "kind", "part_kind", "tool_name"}


def _in_base64(text: str, offset: int, encoder: Callable[[bytes], bytes]) -> str:
    """The characters that depend on the text alone, when `offset` other bytes come before it."""
    raw = bytes(offset) + text.encode()
    return encoder(raw).decode()[-(-offset * 4 // 3) : len(raw) * 4 // 3]


# Stored masks name these by their position, so new ones go at the end of `_spellings`.
_ESCAPES: list[Callable[[str], str]] = [
    str,
    lambda text: json.dumps(text)[1:-1],
    lambda text: repr(text)[1:-1],
    lambda text: quote(text, safe=""),
    quote,
    quote_plus,
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: repr(text.encode())[2:-1],
    lambda text: repr(f'{text}"')[1:-2],  # inside a string that has both kinds of quote
    html.escape,
    lambda text: shlex.quote(f" {text}")[2:-1],
    lambda text: text.replace("\r\n", "\n"),
]


def _spellings(secret: str) -> list[str]:
    """As errors, URLs, pages and headers write it. Those that would match by chance are empty."""
    bare = secret.strip()
    encoded = [
        bare.lower(),
        bare.upper(),
        bare.encode().hex(),
        *(_in_base64(bare, at, how) for how in (b64encode, urlsafe_b64encode) for at in range(3)),
    ]
    return [
        *(escape(text) for text in (secret, bare) for escape in _ESCAPES),
        *(text if len(bare) >= _MIN_ENCODED_LENGTH else "" for text in encoded),
        *(outer(inner(bare)) for outer in _ESCAPES[1:3] for inner in _ESCAPES[1:3]),
        *_as_card_number(bare),
        *[it for it in credential_parts.find(bare) if len(it) >= _MIN_ENCODED_LENGTH][:_MAX_PARTS],
    ]


def _as_card_number(secret: str) -> list[str]:
    digits = re.sub("[ -]", "", secret) if _CARD_NUMBER.fullmatch(secret) else ""
    return [separator.join(re.findall(".{1,4}", digits)) for separator in ("", " ", "-")]


class _Spelling(NamedTuple):
    text: str
    secret_id: str
    number: int
    is_ordinary: bool

    def mask(self, length: int) -> str:
        if length < len(self.text):
            return self.part_mask(length)
        which = f":{self.number}" if self.number else ""
        return f"«{REFERENCE}{self.secret_id}{which}»"

    def part_mask(self, part: int | str) -> str:
        return f"«{REFERENCE}{self.secret_id}:{self.number}:{part}»"


class _Runs:
    """Finds a password under any stack of escapes, which all leave its letters and digits alone.

    Each run of those is masked by itself, so that the text between them comes back exactly.
    """

    def __init__(self, secret_id: str, secret: str, first_number: int) -> None:
        found = [*_RUN.finditer(secret)] if len(secret) <= _MAX_PASSWORD_LENGTH else []
        self.runs = [
            _Spelling(run[0], secret_id, number, False)
            for number, run in enumerate(found, first_number)
        ]
        self._gaps = [secret[one.end() : other.start()] for one, other in pairwise(found)]
        letters = "".join(run.text for run in self.runs)
        is_ordinary = letters.isdigit() or (len(found) == 1 and letters.isalpha())
        self.can_match = _MIN_ENCODED_LENGTH <= len(letters) < len(secret) and not is_ordinary
        self._longest = max((run.text for run in self.runs), key=len, default="")
        pieces = credential_parts.pieces(secret) if self.can_match else ()
        self._secret_alone = [run for run in self.runs if run.text in pieces]

    def replace(self, text: str) -> str:
        text = self._replace_sequences(text)
        for run in self._secret_alone:
            text = text.replace(run.text, run.mask(len(run.text)))
        return text

    def _replace_sequences(self, text: str) -> str:
        if self._longest not in text:
            return text
        pieces = []
        copied = 0
        start = text.find(self.runs[0].text)
        while start >= 0:
            for run, at in zip(self.runs, self._positions(text, start), strict=False):
                pieces += [text[copied:at], run.mask(len(run.text))]
                copied = at + len(run.text)
            start = text.find(self.runs[0].text, max(copied, start + 1))
        return "".join([*pieces, text[copied:]])

    def _positions(self, text: str, start: int) -> list[int]:
        """Of each run, if they all follow from here. Otherwise none."""
        positions = [start]
        for (run, following), gap in zip(pairwise(self.runs), self._gaps, strict=True):
            end = positions[-1] + len(run.text)
            limit = end + _MAX_ESCAPE_LENGTH * len(gap) + len(following.text)
            at = text.find(following.text, end + 1, limit)
            if at < 0 or (" " in text[end:at] and " " not in gap):
                return []
            positions.append(at)
        return positions


class Masks:
    """The masks of some secrets, given by id. `public` has folded names that are no secret."""

    def __init__(self, secrets: Mapping[str, str], public: Collection[str] = ()) -> None:
        self._spellings = {id_: _spellings(secret) for id_, secret in secrets.items()}
        found: dict[str, _Spelling] = {}
        for id_, spellings in self._spellings.items():
            bare = secrets[id_].strip()
            is_plain = bool(_ORDINARY.fullmatch(bare)) or fold(bare) in public
            for number, text in enumerate(spellings if len(bare) >= MIN_LENGTH else ()):
                if text:
                    is_ordinary = is_plain or bool(text in bare and _ORDINARY.fullmatch(text))
                    found.setdefault(text, _Spelling(text, id_, number, is_ordinary))
        self._runs = []
        for id_, spellings in self._spellings.items():
            runs = _Runs(id_, secrets[id_].strip(), len(spellings))
            spellings.extend(run.text for run in runs.runs)
            if runs.can_match:
                self._runs.append(runs)
        # A credential may be a whole key file, so the pattern holds only how each begins.
        self._by_start = defaultdict[str, list[_Spelling]](list)
        for text in sorted(found, key=len, reverse=True):
            self._by_start[text[:MIN_LENGTH]].append(found[text])
        self._starts = re.compile("|".join([_MASK.pattern, *map(re.escape, self._by_start)]))
        self._by_end = defaultdict[str, list[_Spelling]](list)
        self._numbers: dict[int, _Spelling] = {}
        for text, spelling in found.items():
            if len(text) > _MIN_CUT_LENGTH:
                self._by_end[text[-_MIN_CUT_LENGTH:]].append(spelling)
            if re.fullmatch("[1-9][0-9]{,30}", text) and int(text) >= _MIN_NUMBER:
                self._numbers[int(text)] = spelling
        self._ends = re.compile("|".join(map(re.escape, self._by_end)) or "(?!)")

    def text(self, text: str, *, unfinished: bool = False) -> str:
        """Mask every credential. With `unfinished`, the text may end in the middle of one."""
        text = self._replace(text, ordinary=True, unfinished=unfinished)
        if "…" in text or "..." in text:
            text = self._replace_tails(text)
        if self._by_start and ("\n" in text or "\\n" in text):
            text = self._replace_wrapped(text)
        for runs in self._runs:
            pieces = _ANY_MASK.split(text)
            pieces[::2] = map(runs.replace, pieces[::2])
            text = "".join(pieces)
        return text

    def label(self, text: str) -> str:
        """For a name, a key or an option: mask only what cannot be there by chance."""
        return self._replace(text, ordinary=False, unfinished=False)

    def data(self, value: Any) -> Any:
        """A JSON value with its strings masked as text, and its keys as labels."""
        if isinstance(value, str):
            return self.text(value)
        if type(value) is int and (spelling := self._numbers.get(value)):
            return spelling.part_mask("#")
        if isinstance(value, bytes):
            mask = self.label if b"\0" in value else self.text  # a short match would spoil a binary
            return mask(value.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        if isinstance(value, dict):
            return {self.label(key): self._item(key, item) for key, item in value.items()}
        return type(value)(map(self.data, value)) if type(value) in (list, tuple) else value

    def occur_in(self, value: Any) -> bool:
        return bool(self.data(value) != value)

    def reveal(self, value: Any) -> Any:
        """The JSON value as it was before it was masked. Others' masks stay."""
        return map_strings(value, self._revealed)

    def _revealed(self, text: str) -> str | int:
        original = _MASK.sub(self._original, text)
        is_number = text.endswith(":#»") and _MASK.fullmatch(text) and original.isdecimal()
        return int(original) if is_number else original

    def _item(self, key: str, item: Any) -> Any:
        is_tag = key in _DISCRIMINATORS and isinstance(item, str)
        return self.label(item) if is_tag else self.data(item)

    def _original(self, mask: re.Match[str]) -> str:
        id_, number, length = mask.groups()
        spellings = self._spellings.get(id_, [])
        if int(number or 0) >= len(spellings):
            return mask[0]
        spelling = spellings[int(number or 0)]
        if length not in (None, "#"):
            start, _, end = length.rpartition("-")
            is_tail = length[0] == "-"
            spelling = spelling[int(length) :] if is_tail else spelling[int(start or 0) : int(end)]
        return spelling or mask[0]

    def _replace_tails(self, text: str) -> str:
        """The end of a credential whose middle was left out, as in Pydantic's errors."""
        pieces = []
        copied = 0
        for found in self._ends.finditer(text):
            end = found.end()
            for spelling in self._by_end[found[0]]:
                before = text[max(copied, end - len(spelling.text)) : end]
                start = end - len(commonprefix([spelling.text[::-1], before[::-1]]))
                if _ENDS_IN_CUT.search(text, max(0, start - 4), start):
                    pieces += [text[copied:start], spelling.part_mask(start - end)]
                    copied = end
                    break
        return "".join([*pieces, text[copied:]])

    def _replace_wrapped(self, text: str) -> str:
        """Base64 and hexadecimal are broken into lines, also in the middle of a credential."""
        pieces = _WRAP.split(text)
        if len(pieces) == 1:
            return text
        joined = "".join(pieces[::2])
        found = deque(self._occurrences(joined, ordinary=False, unfinished=False))
        end = 0
        for index in range(0, len(pieces), 2):
            copied = end
            end += len(pieces[index])
            line = []
            while found and found[0][0] < end:
                at, length, spelling = found[0]
                start = max(at, copied)
                stop = min(at + length, end)
                line += [joined[copied:start], spelling.part_mask(f"{start - at}-{stop - at}")]
                copied = stop
                if at + length > end:
                    break
                found.popleft()
            pieces[index] = "".join([*line, joined[copied:end]])
        return "".join(pieces)

    def _replace(self, text: str, *, ordinary: bool, unfinished: bool) -> str:
        pieces = []
        copied = 0
        found = self._occurrences(text, ordinary=ordinary, unfinished=unfinished)
        for start, length, spelling in found:
            pieces += [text[copied:start], spelling.mask(length)]
            copied = start + length
        return "".join([*pieces, text[copied:]]) if pieces else text

    def _occurrences(
        self, text: str, *, ordinary: bool, unfinished: bool
    ) -> Iterator[tuple[int, int, _Spelling]]:
        """The start and the length of each, in order."""
        at = 0
        while found := self._starts.search(text, at):
            start, at = found.span()
            if found[1]:  # it is a mask already
                continue
            at = start + 1
            for spelling in self._by_start[found[0]]:
                if spelling.is_ordinary and not ordinary:
                    continue
                if length := _matched_length(text, start, spelling.text, unfinished):
                    yield start, length, spelling
                    at = start + length
                    break


def _matched_length(text: str, start: int, spelling: str, unfinished: bool) -> int:
    if text.startswith(spelling, start):
        is_inside = _is_inside_a_longer_one(text, start, start + len(spelling))
        return 0 if is_inside else len(spelling)
    if not text.startswith(spelling[:_MIN_UNFINISHED_LENGTH], start):
        return 0
    length = len(commonprefix([spelling, text[start : start + len(spelling)]]))
    is_cut = length >= _MIN_CUT_LENGTH and _CUT.match(text, start + length)
    return length if is_cut or (unfinished and start + length == len(text)) else 0


def _is_inside_a_longer_one(text: str, start: int, end: int) -> bool:
    """A PIN is not hidden inside an amount or a date, nor three letters inside a word."""
    if _NUMBER.fullmatch(text, start, end):
        before = _NUMBER_BEFORE.search(text, max(0, start - 2), start)
        return bool(before or _NUMBER_AFTER.match(text, end))
    neighbours = text[max(0, start - 1) : start] + text[end : end + 1]
    return end - start == MIN_LENGTH and any(c.isascii() and c.isalnum() for c in neighbours)


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    """A JSON value with each string and key changed. An enum's member is no string here."""
    if type(value) is str:
        return change(value)
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map_strings(item, change) for item in value)
    return value


def masked_ids(value: Any) -> set[str]:
    """The secrets whose masks occur in a JSON value."""
    return masked_ids_in_json(encode(value))


def masked_ids_in_json(encoded: bytes) -> set[str]:
    if f"«{REFERENCE}".encode() not in encoded:
        return set()
    return {mask[1] for mask in _MASK.finditer(encoded.decode())}
