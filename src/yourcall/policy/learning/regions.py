"""Finds the regions of the arguments in which people always said the same.

A decision tree parts the approvals from the refusals. Each leaf is then shrunk to what was really
seen in it, so that a region never reaches a value that nobody has judged.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import combinations, groupby
from operator import le
from statistics import median
from typing import Any, NamedTuple

from yourcall.model.precedents import Verdict
from yourcall.policy.learning.columns import MIN_REPEATS, SCALE_FACTOR, Column, Pattern, is_unit

MIN_CASES = 8
_MAX_DEPTH = 12
_MAX_STRAY_SHARE = 0.12
_MAX_LISTED = 50
_OUTLIER_FACTOR = 3
_MARGIN = 2
_NEIGHBOURS = 10


@dataclass
class Region:
    """Columns are given by their index. One that is not named here may have any value."""

    is_approved: bool  # or else it was always rejected
    ranges: dict[int, tuple[Decimal, Decimal]] = field(default_factory=dict)
    choices: dict[int, list[Any]] = field(default_factory=dict)
    rows: list[int] = field(default_factory=list)  # of the cases that agree
    strays: list[int] = field(default_factory=list)  # refusals within it, which a rule must skip


class _Leaf(NamedTuple):
    rows: list[int]
    split_on: frozenset[int]


def regions(columns: Sequence[Column], verdicts: Sequence[Verdict]) -> list[Region]:
    tree = _Tree(columns, [verdict == "approve" for verdict in verdicts])
    leaves = [*tree.leaves([*range(len(verdicts))], frozenset(), 0)]
    tree.bounded = sorted(
        {index for leaf in leaves for index in leaf.split_on if columns[index].kind == "number"}
    )
    # Where like cases got unlike answers, the approvals at a region's edge may be slips.
    is_noisy = any(len({tree.approved[row] for row in leaf.rows}) > 1 for leaf in leaves)
    approved = [leaf for leaf in leaves if tree.is_approved(leaf.rows)]
    found = [
        tree.approved_region(leaf, rows, is_noisy)
        for leaf in approved
        for part in tree.parts(leaf, approved)
        for rows in tree.without_new_pairs(part)
    ]
    for leaf in leaves:
        if len(leaf.rows) >= MIN_CASES and all(verdicts[row] == "reject" for row in leaf.rows):
            found.append(tree.rejected_region(leaf))
    return [region for region in found if len(region.rows) >= MIN_CASES]


def _range(column: Column, rows: list[int], opposed: list[int]) -> tuple[Decimal, Decimal]:
    values = sorted(column.values[row] for row in rows)
    for _ in range(2):  # one approval of 4,000 says little of all that lies between
        if values[-1] > _OUTLIER_FACTOR * values[-3] > 0:
            values.pop()
    margin = _MARGIN + (len(values) >= 40)
    return _within_margin(values, [column.values[row] for row in opposed], margin)


def _within_margin(
    values: list[Decimal], opposed: list[Decimal], margin: int
) -> tuple[Decimal, Decimal]:
    """The range of these ordered values, less a few at an end past which people differed."""
    return (
        values[margin * any(value < values[0] for value in opposed)],
        values[-1 - margin * any(value > values[-1] for value in opposed)],
    )


class _Tree:
    def __init__(self, columns: Sequence[Column], approved: list[bool]) -> None:
        self.columns = {index: it for index, it in enumerate(columns) if it.kind != "free"}
        self.approved = approved
        self.bounded: list[int] = []  # the numbers that the tree was split on

    def leaves(self, rows: list[int], split_on: frozenset[int], depth: int) -> Iterator[_Leaf]:
        approvals = sum(self.approved[row] for row in rows)
        is_open = approvals >= MIN_CASES and depth < _MAX_DEPTH and not self.is_approved(rows)
        if is_open and (split := self._best_split(rows)):
            index, left = split
            for side in ([r for r in rows if r in left], [r for r in rows if r not in left]):
                yield from self.leaves(side, split_on | {index}, depth + 1)
        else:
            yield _Leaf(rows, split_on)

    def is_approved(self, rows: list[int]) -> bool:
        """Whether its few refusals are strays, which no value or pair of values explains."""
        refused = [row for row in rows if not self.approved[row]]
        if len(refused) > _MAX_STRAY_SHARE * len(rows):
            return False
        refusals = sum(1 << row for row in refused)
        return all(self._is_stray(row, rows, refusals) for row in refused)

    def _is_stray(self, own: int, rows: list[int], refusals: int) -> bool:
        like: list[tuple[int, bool]] = []  # sets of rows as bits, and whether of a category
        for column in self.columns.values():
            values = column.values
            if column.kind == "category":
                like.append((sum(1 << r for r in rows if values[r] == values[own]), True))
            else:
                like.append((sum(1 << r for r in rows if values[r] >= values[own]), False))
                like.append((sum(1 << r for r in rows if values[r] <= values[own]), False))

        def is_outnumbered(near: int, times: int) -> bool:
            return (near & ~refusals).bit_count() >= times * (near & refusals).bit_count()

        if not all(is_outnumbered(near, 2) for near, _ in like):
            return False
        # With two numbers the boundary may be a slope, so approvals must lie beyond it every way.
        sides = [near for near, is_category in like if not is_category]
        for (at, one), (later, other) in combinations(enumerate(sides), 2):
            if at // 2 != later // 2 and not is_outnumbered(one & other, 2):
                return False
        for (one, is_category), (other, is_too) in combinations(like, 2):
            # Beyond a bound there is always a corner in which a lone refusal is by itself.
            is_telling = (is_category and is_too) or (one & other & refusals).bit_count() > 1
            if is_telling and not is_outnumbered(one & other, 1):
                return False
        return True

    def _best_split(self, rows: list[int]) -> tuple[int, set[int]] | None:
        """By Gini impurity. A category's values are ordered by how often they were approved."""
        total = len(rows)
        approvals = sum(self.approved[row] for row in rows)
        best = approvals * (total - approvals) / total - 1e-9
        found = None
        for index, column in self.columns.items():
            groups = defaultdict(list)
            for row in rows:
                groups[column.values[row]].append(row)
            agreed = {value: sum(self.approved[r] for r in own) for value, own in groups.items()}
            if column.kind == "number":
                ordered = sorted(groups)
            else:  # smoothed, so that a value that was seen once is not taken for a sure one
                ordered = sorted(groups, key=lambda it: (agreed[it] + 1) / (len(groups[it]) + 2))
            size = good = 0
            for cut, value in enumerate(ordered[:-1], 1):
                size += len(groups[value])
                good += agreed[value]
                rest = approvals - good
                impurity = good * (size - good) / size + rest * (1 - rest / (total - size))
                if impurity < best:
                    best = impurity
                    found = index, ordered, cut, groups
        if found is None:
            return None
        index, ordered, cut, groups = found
        return index, {row for value in ordered[:cut] for row in groups[value]}

    def parts(self, leaf: _Leaf, approved: list[_Leaf]) -> Iterator[list[int]]:
        """A rule has one pattern. Where bounds differ by a category, each value gets its own."""
        is_bounded = any(self.columns[index].kind == "number" for index in leaf.split_on)
        others = [row for other in approved if len(other.rows) >= MIN_CASES for row in other.rows]
        telling = {
            index
            for index in leaf.split_on
            if is_bounded
            and (column := self.columns[index]).kind == "category"
            and {column.values[r] for r in others} - {column.values[r] for r in leaf.rows}
        }

        limited = {*self._limited_values(leaf), *self._values_on_own_scale(leaf)}

        def key(row: int) -> str:
            return repr(
                [
                    column.values[row]
                    if (isinstance(column.values[row], Pattern) and not column.joins_patterns)
                    or index in telling
                    or (index, column.values[row]) in limited
                    else None
                    for index, column in self.columns.items()
                ]
            )

        return ([*rows] for _, rows in groupby(sorted(leaf.rows, key=key), key))

    def without_new_pairs(self, rows: list[int]) -> Iterator[list[int]]:
        """A rule allows every pair of the values that it lists.

        `docs` in production and `api` in staging are no precedent for `api` in production. So
        where a pair was never approved, each value of the column with fewer gets a rule of its own.
        """
        approved = [row for row in rows if self.approved[row]]
        named = [it for it in self.columns.values() if it.kind == "category" and not it.is_label]
        counts = [(it.values, Counter(it.values[row] for row in approved)) for it in named]
        counts.sort(key=lambda each: len(each[1]))
        for (one, ones), (other, others) in combinations(counts, 2):
            if len({(one[row], other[row]) for row in approved}) < len(ones) * len(others):
                for value in ones:
                    yield from self.without_new_pairs([row for row in rows if one[row] == value])
                return
        yield rows

    def _values_on_own_scale(self, leaf: _Leaf) -> Iterator[tuple[int, Any]]:
        """7,000 yen are no precedent for 7,000 dollars, though neither was ever refused."""
        rows = [row for row in leaf.rows if self.approved[row]]
        for number in (each for each in self.columns.values() if each.kind == "number"):
            top = _range(number, rows, [])[1] if len(rows) >= MIN_CASES else 0
            for index, column in self.columns.items():
                tops: dict[Any, Decimal] = {}
                for row in rows if column.kind == "category" else ():
                    value = column.values[row]
                    tops[value] = max(number.values[row], tops.get(value, number.values[row]))
                for value, own in tops.items():
                    if is_unit(column.path, value) or SCALE_FACTOR * max(own, Decimal(0)) < top:
                        yield index, value

    def _limited_values(self, leaf: _Leaf) -> Iterator[tuple[int, Any]]:
        """Values that were refused just past the leaf's bound, where others were still approved.

        Their own limit is somewhere before it, so the others' approvals must not set it.
        """
        for number in (self.columns[index] for index in leaf.split_on):
            if number.kind != "number":
                continue
            top = max(number.values[row] for row in leaf.rows)
            past = sorted((value, row) for row, value in enumerate(number.values) if value > top)
            near = [row for _, row in past[:_NEIGHBOURS]]
            approvals = [row for row in near if self.approved[row]]
            for index, column in self.columns.items() if len(approvals) >= MIN_REPEATS else ():
                if column.kind == "category":
                    values = {column.values[row] for row in near}
                    refused = values - {column.values[row] for row in approvals}
                    yield from ((index, value) for value in refused)

    def approved_region(self, leaf: _Leaf, rows: list[int], is_noisy: bool) -> Region:
        region = Region(is_approved=True)
        inside = rows
        opposed = [row for row, is_approved in enumerate(self.approved) if not is_approved]
        for column in self.columns.values():
            if column.kind == "category":
                seen = Counter(column.values[row] for row in leaf.rows if self.approved[row])
                least = MIN_REPEATS if is_noisy else MIN_REPEATS - 1
                usual = {value for value, count in seen.most_common(_MAX_LISTED) if count >= least}
                inside = [row for row in inside if column.values[row] in usual]
                present = {column.values[row] for row in inside}
                opposed = [row for row in opposed if column.values[row] in present]
        agreeing = [row for row in inside if self.approved[row]]
        for index, column in self.columns.items():
            if column.kind == "number" and len(agreeing) >= MIN_CASES:
                low, high = region.ranges[index] = _range(
                    column, agreeing, opposed if is_noisy else []
                )
                inside = [row for row in inside if low <= column.values[row] <= high]
        inside = self._cut_to_corner(region, inside)
        region.rows = [row for row in inside if self.approved[row]]
        region.choices = self._choices(region.rows, self.columns)
        region.strays = [row for row in inside if not self.approved[row]]
        return region

    def _cut_to_corner(self, region: Region, rows: list[int]) -> list[int]:
        """Of several numbers, the corner that faces the other answer must be a real case.

        The largest quantity and the highest price may each have been approved, but never together.
        """
        indexes = [*region.ranges]
        if len(indexes) < 2:
            return rows
        signs = [self._side_of_other_answer(region, index) for index in indexes]
        points = {
            row: [
                sign * self.columns[i].values[row] for i, sign in zip(indexes, signs, strict=True)
            ]
            for row in rows
            if all(
                region.ranges[i][0] <= self.columns[i].values[row] <= region.ranges[i][1]
                for i in indexes
            )
        }

        def behind(corner: list[Decimal]) -> list[int]:
            return [row for row, point in points.items() if all(map(le, point, corner))]

        agreeing = [it for row, it in points.items() if self.approved[row] == region.is_approved]
        if not agreeing:
            return []
        corner = max(agreeing, key=lambda point: len(behind(point)))
        for index, sign, value in zip(indexes, signs, corner, strict=True):
            low, high = region.ranges[index]
            region.ranges[index] = (low, value) if sign > 0 else (-value, high)
        return behind(corner)

    def _side_of_other_answer(self, region: Region, index: int) -> int:
        """1 for above and -1 for below. Where people never differed, more is taken as riskier."""
        if index not in self.bounded:
            return 1
        values = self.columns[index].values
        own, other = (
            median(it for it, ok in zip(values, self.approved, strict=True) if ok == wanted)
            for wanted in (region.is_approved, not region.is_approved)
        )
        return 1 if other >= own else -1

    def rejected_region(self, leaf: _Leaf) -> Region:
        """By what set it apart, and by the values of which it has seen only some."""
        region = Region(is_approved=False, rows=leaf.rows)
        telling = {
            index: column
            for index, column in self.columns.items()
            if index in leaf.split_on
            or (index in self.bounded and len(self.bounded) > 1)
            or not leaf.split_on
            or (column.kind == "category" and len({column.values[r] for r in leaf.rows}) == 1)
        }
        for index, column in telling.items():
            if column.kind == "number":
                values = sorted(column.values[row] for row in leaf.rows)
                others = [it for it, ok in zip(column.values, self.approved, strict=True) if ok]
                region.ranges[index] = _within_margin(values, others, _MARGIN)
        region.rows = self._cut_to_corner(region, leaf.rows)
        region.choices = self._choices(leaf.rows, telling)
        is_listable = all(
            len(values) <= _MAX_LISTED
            and (
                len(values) == 1
                or self.columns[index].joins_patterns
                or not any(isinstance(it, Pattern) for it in values)
            )
            for index, values in region.choices.items()
        )
        return region if is_listable else Region(is_approved=False)

    def _choices(self, rows: list[int], among: dict[int, Column]) -> dict[int, list[Any]]:
        return {
            index: sorted({column.values[row] for row in rows}, key=repr)
            for index, column in among.items()
            if column.kind == "category"
        }
