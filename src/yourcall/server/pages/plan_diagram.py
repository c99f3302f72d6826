"""Where the boxes and arrows of a plan go: each work item below all that it waits for."""

from collections import defaultdict
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate
from statistics import fmean
from unicodedata import east_asian_width

from yourcall.story.plans import Item

_WIDTH = 184
_HEIGHT = 48
_ACROSS = 200
_DOWN = 84
_LETTERS = 23
_MAX_DRAWN = 40


@dataclass
class Box:
    item: Item
    caption: str
    x: float
    y: float
    width: int = _WIDTH
    height: int = _HEIGHT


@dataclass
class Drawing:
    width: int
    height: int
    boxes: list[Box]
    arrows: list[str]  # SVG paths


def draw(items: list[Item]) -> Drawing | None:
    """Nothing if no item waits for another, or if there are too many to take in."""
    needs = {item.id: item.depends_on for item in items}
    if len(items) > _MAX_DRAWN or not any(needs.values()):
        return None
    depth: dict[str, int] = {}
    above: dict[str, set[str]] = {}
    try:
        for name in TopologicalSorter(needs).static_order():
            depth[name] = max((depth[each] + 1 for each in needs[name]), default=0)
            above[name] = set(needs[name]).union(*(above[each] for each in needs[name]))
    except CycleError:  # a started item keeps what it waited for, whatever a later plan says
        return None
    rows = defaultdict(list)
    for item in items:
        rows[depth[item.id]].append(item)
    widest = max(map(len, rows.values()))
    boxes: dict[str, Box] = {}
    for level in range(len(rows)):
        row = sorted(rows[level], key=lambda i: fmean([boxes[n].x for n in i.depends_on] or [0]))
        for position, item in enumerate(row):
            x = (position + (widest - len(row)) / 2) * _ACROSS + (_ACROSS - _WIDTH) / 2
            boxes[item.id] = Box(item, fitted(item.title, _LETTERS), x, level * _DOWN + 2)
    arrows = [
        _arrow(boxes[needed], boxes[name])
        for name in needs
        for needed in needs[name]
        if not any(needed in above[other] for other in needs[name])  # another arrow implies it
    ]
    return Drawing(
        widest * _ACROSS, (len(rows) - 1) * _DOWN + _HEIGHT + 4, [*boxes.values()], arrows
    )


def _arrow(start: Box, end: Box) -> str:
    from_x = start.x + _WIDTH / 2
    to_x = end.x + _WIDTH / 2
    top = start.y + _HEIGHT
    tip = end.y - 2
    bend = end.y - (_DOWN - _HEIGHT) / 2
    return f"M{from_x} {top}C{from_x} {bend} {to_x} {bend - 12} {to_x} {tip}m-4 -6l4 6 4-6"


def fitted(title: str, letters: int) -> str:
    """As much as fits in a box of a drawing, where a Chinese character counts twice."""
    widths = accumulate(2 if east_asian_width(char) in "WF" else 1 for char in title)
    fitting = sum(width <= letters for width in widths)
    return title if fitting == len(title) else title[: fitting - 1] + "…"
