"""What a visitor can see on a page: plain facts, as `look.js` reports them."""

import re
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from yourcall.browser.detection.sums import Line, PageSum, notes_in, speaks_of_a_charge, sums_in
from yourcall.browser.detection.vocabulary import fold, says

# Characters in paragraphs. With more than this, a page is there to be read.
READING = 1200


class Item(Struct, kw_only=True):
    index: int  # among its frame's elements
    order: int
    offset: int  # how much text comes before it
    form: int  # 0 outside any
    margin: bool  # in a header, sidebar, footer, comment form or closed menu
    width: int
    height: int
    names: str
    classes: str
    frame: int = 0


class Clues(NamedTuple):
    """What tells a control's purpose, folded, the most telling first."""

    label: str
    placeholder: str
    names: str
    nearby: str


class Control(Item, kw_only=True, dict=True):
    type: str
    autocomplete: str
    label: str
    placeholder: str
    before: str
    filled: bool
    locked: bool
    max_length: int | None
    options: list[str]

    @property
    def takes_text(self) -> bool:
        return self.type in ("text", "email", "tel", "number", "password")

    @cached_property
    def clues(self) -> Clues:
        nearby = "" if self.label else self.before
        return Clues(*map(fold, (self.label, self.placeholder, self.names, nearby)))

    @cached_property
    def about(self) -> str:
        return "\n".join(self.clues)


class Button(Item, kw_only=True, dict=True):
    text: str
    href: str
    submits: bool  # its `type` says so
    sends: bool  # a click sends a form, as it also does on a button with no `type`
    link: bool

    @cached_property
    def words(self) -> str:
        return fold(self.text)


class Embed(Item, kw_only=True):
    """An iframe."""

    url: str
    title: str
    solved: bool


class Widget(Item, kw_only=True):
    """An element that is named like a CAPTCHA."""

    tag: str
    text: str
    size: str
    solved: bool


class Heading(Struct):
    text: str
    top: bool
    margin: bool
    offset: int


class Choice(Struct):
    """A ticked box, a chosen option or a pressed toggle, with no sum in its text."""

    text: str
    names: str
    place: int

    @property
    def may_bear_on_charge(self) -> bool:
        """Any may, except a part of the card or the address, or a plain consent."""
        words = fold(self.text)
        if any(says(f"payment.{it}", words) for it in ("recurs", "frequency", "add_on", "payee")):
            return True
        is_detail = says("payment.detail", f"{words}\n{fold(self.names)}")
        return any(map(str.isalnum, words)) and not is_detail


class View(Struct, kw_only=True, dict=True):
    """A whole page, or only what lies in front of it."""

    controls: list[Control]
    buttons: list[Button]
    frames: list[Embed]
    widgets: list[Widget]
    headings: list[Heading]
    choices: list[Choice]
    prose: int
    links: int
    text: str
    lines: list[Line]
    length: int
    title: str = ""
    url: str = ""
    blocks: bool = False
    overlaid: frozenset[str] = frozenset()  # amounts in a dialog, which may replace the total

    def __post_init__(self) -> None:
        self.lines = [it for it in self.lines if not (it.clues and it.is_detail)]

    @property
    def is_reading(self) -> bool:
        return self.prose > READING

    @property
    def is_bare(self) -> bool:
        """So small that whatever it asks is all there is to do."""
        return self.length < 1800 and self.links <= 25

    @cached_property
    def words(self) -> str:
        """The beginning of the text, which is where a page says what it wants."""
        return fold(self.text[:4000])

    @cached_property
    def sums(self) -> list[PageSum]:
        return [
            it._replace(is_unexplained=True) if it.amount in self.overlaid else it
            for it in sums_in(self.lines)
        ]

    @cached_property
    def notes(self) -> list[Line]:
        chosen = [Line(f"✓ {it.text}", it.place) for it in self.choices if it.may_bear_on_charge]
        return notes_in(self.lines, self.sums) + chosen

    @cached_property
    def can_charge(self) -> bool:
        """Whether it shows a sum and a saved way to pay, so that any click may pay."""
        text = fold(self.text.replace("*", "•"))
        is_receipt = says("payment.paid", self.headline)
        return bool(self.sums) and says("payment.saved_method", text) and not is_receipt

    @cached_property
    def has_total(self) -> bool:
        is_named = any(speaks_of_a_charge(it.label) and it.value for it in self.sums)
        return is_named and not says("payment.paid", self.headline)

    @cached_property
    def headline(self) -> str:
        """The title and the main headings."""
        headings = [it for it in self.headings if not it.margin and it.text]
        chosen = [it for it in headings if it.top][:3] or headings[:1]
        return fold("\n".join([*re.split(" [-|–—:·»] ", self.title), *(it.text for it in chosen)]))

    def absorb(self, inner: "View", embed: Embed, frame: int) -> None:
        """Take in what one of this view's frames shows."""
        for item in (*inner.controls, *inner.buttons, *inner.frames, *inner.widgets):
            item.frame = item.frame or frame
            item.margin = item.margin or embed.margin
        self.controls += inner.controls
        self.buttons += inner.buttons
        self.frames += inner.frames
        self.widgets += inner.widgets
        self.choices += inner.choices
        self.lines += [replace(it, place=hash((it.place,))) for it in inner.lines]
        if self.blocks or (self.is_bare and not embed.margin):  # not an advertisement
            self.headings += inner.headings
            self.text += f"\n{inner.text}"
            self.length += inner.length
            self.prose += inner.prose
            self.links += inner.links


class Snapshot(Struct):
    title: str
    page: View
    front: View | None
