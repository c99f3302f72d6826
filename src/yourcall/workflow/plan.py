"""A checked graph, worked out so that a step costs the same in a large one as in a small one.

Nodes and edges are numbered, and a set of either is the bits of an integer.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from yourcall.model.templates import shorten
from yourcall.model.values import Json
from yourcall.workflow import graph as graphs
from yourcall.workflow.graph import Graph, Node


@dataclass(slots=True)
class Edge:
    source: int
    target: int
    may_repeat: bool  # a loop's first edge, or `on_reject`: every cycle has one
    is_back: bool = False  # it closes a cycle. The others form no cycle


def bits(numbers: Iterable[int]) -> int:
    mask = 0
    for number in numbers:
        mask |= 1 << number
    return mask


def members(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Plan:
    """Raises `Invalid`, naming the place, for a graph that could not run."""

    def __init__(self, written: Json) -> None:
        self.graph: Graph = graphs.read(written)
        self.nodes: list[Node] = [*self.graph.nodes.values()]
        self.number = {node.id: index for index, node in enumerate(self.nodes)}
        self.start = self.number[self.graph.start_id]
        self.edges: list[Edge] = []
        self.leaving = [self._add_edges(node) for node in self.nodes]  # `on_reject` comes last
        self._refuse_endless_cycles()
        self._find_back_edges()
        self.entering = [0] * len(self.nodes)
        self.returning = [0] * len(self.nodes)
        for number, edge in enumerate(self.edges):
            (self.returning if edge.is_back else self.entering)[edge.target] |= 1 << number
        forward = self._neighbours(edge for edge in self.edges if not edge.is_back)
        self.order = [*TopologicalSorter(dict(enumerate(forward))).static_order()][::-1]
        self.below = [1 << node for node in range(len(self.nodes))]  # itself, and all that follows
        for node in reversed(self.order):
            for target in forward[node]:
                self.below[node] |= self.below[target]
        self.cycle = self._cycles()
        self._refuse_side_entries()

    def downstream(self, node: int) -> int:
        """What may not run once a person has refused this node, unless its cycle goes round."""
        after = self.below[node]
        for other in members(self.cycle[node]):
            after |= self.below[other] & ~self.cycle[node]
        if self.nodes[node].on_reject is not None:
            edge = self.edges[self.leaving[node][-1]]
            after &= ~0 if edge.is_back else ~self.below[edge.target]
        return after

    def _add_edges(self, node: Node) -> list[int]:
        first = len(self.edges)
        source = self.number[node.id]
        for index, id_ in enumerate(node.next_ids):
            self.edges.append(Edge(source, self.number[id_], node.type == "loop" and index == 0))
        if node.on_reject is not None:
            self.edges.append(Edge(source, self.number[node.on_reject], may_repeat=True))
        return [*range(first, len(self.edges))]

    def _neighbours(self, edges: Iterable[Edge], *, reverse: bool = False) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in self.nodes]
        for edge in edges:
            near, far = (edge.target, edge.source) if reverse else (edge.source, edge.target)
            found[near].append(far)
        return found

    def _refuse_endless_cycles(self) -> None:
        plain = self._neighbours((e for e in self.edges if not e.may_repeat), reverse=True)
        try:
            TopologicalSorter(dict(enumerate(plain))).prepare()
        except CycleError as error:
            path = [self.nodes[node].id for node in error.args[1]]
            raise graphs.refusal(
                f"nodes.{path[-2]}.next_ids",
                f"{shorten(' → '.join(path))} is a cycle that nothing ends. Lead it through the "
                "first of a `loop`'s `next_ids`.",
            ) from None

    def _find_back_edges(self) -> None:
        """Follow the plain edges first. What then leads to where it came from goes back."""
        reached: set[int] = set()
        sources: list[list[int]] = [[] for _ in self.nodes]
        later = deque([Edge(self.start, self.start, may_repeat=True)])
        while later:
            edges = [later.popleft()]
            above = _reach(sources, edges[0].source) if reached else set()
            for edge in edges:
                edge.is_back = edge.target in above
                if not edge.is_back:
                    sources[edge.target].append(edge.source)
                if edge.target not in reached:
                    reached.add(edge.target)
                    for onward in (self.edges[number] for number in self.leaving[edge.target]):
                        (later if onward.may_repeat else edges).append(onward)
        for number, node in enumerate(self.nodes):
            if number not in reached:
                raise graphs.refusal(f"nodes.{node.id}", "nothing leads here from the start.")

    def _cycles(self) -> list[int]:
        """For each node, the nodes that it can both reach and be reached from, or 0."""
        cycle = [0] * len(self.nodes)
        onward = self._neighbours(self.edges)
        back = self._neighbours(self.edges, reverse=True)
        for edge in self.edges:
            if edge.is_back and not cycle[edge.target]:
                around = _reach(onward, edge.target) & _reach(back, edge.target)
                mask = bits(around)
                for member in around:
                    cycle[member] = mask
        for number, node in enumerate(self.nodes):
            if node.type == "loop":
                again = self.edges[self.leaving[number][0]].target
                if not cycle[number] >> again & 1:
                    raise graphs.refusal(
                        f"nodes.{node.id}.next_ids[0]",
                        f"{node.next_ids[0]!r} never leads back to the loop. The first of "
                        "`next_ids` repeats, and the second leaves.",
                    )
        return cycle

    def _refuse_side_entries(self) -> None:
        """A plain edge back must be reachable only by a choice to repeat, or it would for ever."""
        for back in (edge for edge in self.edges if edge.is_back and not edge.may_repeat):
            inside = self.below[back.target]
            found = {back.source}
            todo = [back.source]
            while todo:
                for edge in (self.edges[number] for number in members(self.entering[todo.pop()])):
                    if not inside >> edge.source & 1:
                        raise graphs.refusal(
                            f"nodes.{self.nodes[back.source].id}.next_ids",
                            f"it leads back to {self.nodes[back.target].id!r}, and can be reached "
                            "without a loop's or a review's choice to repeat, so would never stop.",
                        )
                    if not edge.may_repeat and edge.source not in found:
                        found.add(edge.source)
                        todo.append(edge.source)


def _reach(neighbours: Sequence[Sequence[int]], start: int) -> set[int]:
    found = {start}
    todo = [start]
    while todo:
        for node in neighbours[todo.pop()]:
            if node not in found:
                found.add(node)
                todo.append(node)
    return found


_PLANS: dict[str, Plan] = {}
_MAX_PLANS = 64


def plan_of(digest: str, written: Callable[[], Json]) -> Plan:
    """The plan of the graph with this digest, which is asked for only if it is not at hand."""
    plan = _PLANS.pop(digest, None) or Plan(written())
    _PLANS[digest] = plan
    if len(_PLANS) > _MAX_PLANS:
        _PLANS.pop(next(iter(_PLANS.copy())), None)  # readers on other threads come here too
    return plan
