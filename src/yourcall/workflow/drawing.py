"""Where to draw each node and edge: in rows from the top, with long edges in lanes at the sides."""

from collections import defaultdict
from statistics import fmean

from yourcall.model.values import Json
from yourcall.workflow.plan import Plan, members

WIDTH = 156
HEIGHT = 46
_ACROSS = WIDTH + 16
_DOWN = HEIGHT + 32
_LANE = 14
_MARGIN = 8


def draw(plan: Plan) -> Json:
    """The corner of each node by its id, an SVG path for each edge, and the size of the whole."""
    row, x = _rows(plan)
    half = max(x.values()) + WIDTH // 2
    taken: dict[bool, list[list[range]]] = {True: [], False: []}
    lanes = {}
    for number, edge in sorted(
        enumerate(plan.edges), key=lambda item: abs(row[item[1].source] - row[item[1].target])
    ):
        if row[edge.target] != row[edge.source] + 1:
            first, last = sorted((row[edge.source], row[edge.target]))
            lanes[number] = _free_lane(taken[edge.is_back], range(first, last + 1))
    middle = _MARGIN + len(taken[True]) * _LANE + half
    paths = []
    for number, edge in enumerate(plan.edges):
        x1 = middle + x[edge.source]
        y1 = _MARGIN + row[edge.source] * _DOWN + HEIGHT
        x2 = middle + x[edge.target]
        y2 = _MARGIN + row[edge.target] * _DOWN
        if number not in lanes:
            paths.append(f"M{x1} {y1}C{x1} {y2 - 10} {x2} {y1 + 6} {x2} {y2}")
            continue
        side = -1 if edge.is_back else 1
        lane = middle + side * (half + (lanes[number] + 1) * _LANE)
        nudge = side * WIDTH // 3
        paths.append(f"M{x1 + nudge} {y1}v8H{lane}V{y2 - 13}H{x2 + nudge}V{y2}")
    return {
        "width": middle + half + len(taken[False]) * _LANE + _MARGIN,
        "height": max(row.values()) * _DOWN + HEIGHT + 3 * _MARGIN,
        "corners": {
            node.id: (middle + x[number] - WIDTH // 2, _MARGIN + row[number] * _DOWN)
            for number, node in enumerate(plan.nodes)
        },
        "paths": paths,
    }


def _rows(plan: Plan) -> tuple[dict[int, int], dict[int, int]]:
    """Each node's row, and how far it is from the middle: near what leads to it."""
    sources = [[plan.edges[edge].source for edge in members(mask)] for mask in plan.entering]
    row: dict[int, int] = {}
    by_row = defaultdict(list)
    for node in plan.order:
        row[node] = max((row[source] + 1 for source in sources[node]), default=0)
        by_row[row[node]].append(node)
    x: dict[int, int] = {}
    for _, nodes in sorted(by_row.items()):
        nodes.sort(key=lambda node: (fmean([x[each] for each in sources[node]] or [0]), node))
        x |= {node: (2 * at - len(nodes) + 1) * _ACROSS // 2 for at, node in enumerate(nodes)}
    return row, x


def _free_lane(lanes: list[list[range]], rows: range) -> int:
    """Past a few lanes, edges share the last."""
    for number, used in enumerate(lanes):
        if number == 7 or all(rows.start >= o.stop or o.start >= rows.stop for o in used):
            used.append(rows)
            return number
    lanes.append([rows])
    return len(lanes) - 1
