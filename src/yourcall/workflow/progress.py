"""Which nodes run next. A node runs once each edge into it has delivered or been skipped.

A cycle goes round when a back edge delivers and the nodes that it would repeat are idle. An edge
that leaves the cycle is held until the last round, so what follows runs once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Self

from yourcall.workflow.plan import Plan, members


@dataclass(slots=True)
class Moves:
    started: list[tuple[int, list[int]]] = field(default_factory=list)  # and what led to each
    skipped: list[int] = field(default_factory=list)
    reopened: list[int] = field(default_factory=list)  # for a further round


@dataclass(slots=True)
class Progress:
    # Sets of nodes.
    active: int = 0
    settled: int = 0  # finished or skipped, in this round
    refused: int = 0
    barred: int = 0  # downstream of a refusal
    # Sets of edges.
    delivered: int = 0
    held: int = 0  # decided, but another round may yet change that
    released: int = 0
    owed: int = 0  # back edges whose round has not begun
    overtaken: int = 0  # back edges whose round began further up, and has not reached them

    def dump(self) -> str:
        return " ".join(f"{getattr(self, each.name):x}" for each in fields(self))

    @classmethod
    def load(cls, text: str) -> Self:
        return cls(*(int(mask, 16) for mask in text.split()))


def finish(plan: Plan, at: Progress, node: int, taken: Sequence[int], *, refused: bool) -> Moves:
    """The node has ended. It delivers along the edges `taken`, and skips its others."""
    at.active &= ~(1 << node)
    if refused:
        at.refused |= 1 << node
        at.barred |= plan.downstream(node)
    moves = Moves()
    touched = _settle(plan, at, node, set(taken), chose=True)
    while True:
        doomed = _doomed(plan, at)
        while touched:
            touched += _consider(plan, at, touched.pop(), doomed, moves)
        if not _go_round(plan, at, moves) and not (touched := _release_held(plan, at, doomed)):
            moves.started.sort()
            return moves


def _settle(plan: Plan, at: Progress, node: int, taken: set[int], *, chose: bool) -> list[int]:
    """Returns the nodes that may now be ready."""
    at.settled |= 1 << node
    touched = []
    cycle = plan.cycle[node]
    for number in plan.leaving[node]:
        edge = plan.edges[number]
        bit = 1 << number
        if edge.is_back:
            at.owed |= bit if number in taken else 0
            continue
        at.delivered |= bit if number in taken else 0
        if cycle and (not cycle >> edge.target & 1 or (chose and number not in taken)):
            at.held |= bit
        else:
            at.released |= bit
            touched.append(edge.target)
    return touched


def _consider(plan: Plan, at: Progress, node: int, doomed: int, moves: Moves) -> list[int]:
    entering = plan.entering[node]
    if entering & ~at.released or (at.active | at.settled | doomed) >> node & 1:
        return []
    if entering & at.delivered and not at.barred >> node & 1:
        _start(plan, at, node, entering & at.delivered, moves)
        return []
    at.overtaken &= ~plan.returning[node]
    moves.skipped.append(node)
    return _settle(plan, at, node, set(), chose=False)


def _start(plan: Plan, at: Progress, node: int, edges: int, moves: Moves) -> None:
    edges |= at.overtaken & plan.returning[node]
    at.overtaken &= ~edges
    at.active |= 1 << node
    sources = dict.fromkeys(plan.edges[number].source for number in members(edges))
    moves.started.append((node, [*sources]))


def _repeated(plan: Plan, target: int) -> int:
    return plan.below[target] & plan.cycle[target]


def _doomed(plan: Plan, at: Progress) -> int:
    """The nodes that a round which is owed will repeat, and that it is therefore no use to run."""
    doomed = 0
    for number in members(at.owed):
        doomed |= _repeated(plan, plan.edges[number].target)
    return doomed


def _go_round(plan: Plan, at: Progress, moves: Moves) -> bool:
    targets = {plan.edges[number].target for number in members(at.owed)}
    for target in sorted(targets):
        again = _repeated(plan, target)
        if again & at.active or any(_repeated(plan, t) >> target & 1 for t in targets - {target}):
            continue
        for node in members(again):
            at.overtaken |= at.owed & plan.returning[node]
            at.owed &= ~plan.returning[node]
            for number in plan.leaving[node]:
                kept = ~(1 << number)
                at.delivered = at.delivered & kept
                at.held = at.held & kept
                at.released &= kept
        moves.reopened += members(again & at.settled)
        at.settled = at.settled & ~again
        at.refused = at.refused & ~again
        at.barred = 0
        for node in members(at.refused):
            at.barred |= plan.downstream(node)
        _start(plan, at, target, 0, moves)
        return True
    return False


def _release_held(plan: Plan, at: Progress, doomed: int) -> list[int]:
    touched = []
    for number in members(at.held):
        edge = plan.edges[number]
        cycle = plan.cycle[edge.source]
        if cycle >> edge.target & 1:  # a branch not taken: wait to see where the other one leads
            stays = _repeated(plan, edge.source) & at.active or doomed >> edge.source & 1
        else:
            stays = cycle & (doomed | ~at.settled)
        if not stays:
            at.held &= ~(1 << number)
            at.released |= 1 << number
            touched.append(edge.target)
    return touched
