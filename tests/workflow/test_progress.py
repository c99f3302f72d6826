"""Whatever the graph, and in whatever order its nodes end."""

import random
from collections import Counter
from contextlib import suppress

from tests.support.graphs import graph, node
from yourcall import Invalid
from yourcall.workflow import drawing
from yourcall.workflow.plan import Plan, members
from yourcall.workflow.progress import Progress, finish


def random_graph(chance):
    ids = [f"n{at}" for at in range(chance.randint(2, 9))]
    nodes = {}
    for at, id_ in enumerate(ids):
        later = [*ids[at + 1 :], "end"]
        onward, other = later[0], chance.choice(later)
        nodes[id_] = chance.choice(
            [
                node("parallel", onward, other),
                node("parallel", other, chance.choice(later)),
                node("vote", onward, other),
                node("loop", chance.choice(ids), onward),
                node("parallel", chance.choice(ids)),
                node("human_review", onward),
                node("human_review", other, on_reject=chance.choice(ids)),
            ]
        )
    return graph(f"n0 {chance.choice(ids)}", **nodes)


def plans(count):
    chance = random.Random(8)
    while count:
        with suppress(Invalid):
            yield Plan(random_graph(chance)), chance
            count -= 1


def play(plan, chance):
    """Returns how it ended, and how often each node ran."""
    at, active, runs = Progress(active=1 << plan.start), [plan.start], Counter()
    while active:
        current = active.pop(chance.randrange(len(active)))
        runs[current] += 1
        kind, edges = plan.nodes[current], plan.leaving[current]
        is_second_way = runs[current] < 3 and chance.random() < 0.5
        taken, refused = edges, False
        if kind.type in ("vote", "loop"):
            taken = [edges[is_second_way == (kind.type == "vote")]]
        elif kind.type == "human_review":
            taken, refused = (edges[1:], True) if is_second_way else (edges[:1], False)
        moves = finish(plan, at, current, taken, refused=refused)
        at = Progress.load(at.dump())
        for started, sources in moves.started:
            assert started not in active
            assert sources
            active.append(started)
    return at, runs


def test_every_run_settles_and_what_is_outside_a_cycle_runs_at_most_once():
    went_round = 0
    for plan, chance in plans(1000):
        at, runs = play(plan, chance)
        assert at.settled == 2 ** len(plan.nodes) - 1
        assert not at.active | at.held | at.owed
        assert all(count == 1 for each, count in runs.items() if not plan.cycle[each])
        went_round += max(runs.values()) > 1
        for rejected in members(at.refused):
            if plan.nodes[rejected].on_reject is None:
                after = plan.below[rejected] & ~plan.cycle[rejected] & ~(1 << rejected)
                assert not any(runs[each] for each in members(after) if not plan.cycle[each])
    assert went_round > 100


def test_no_two_nodes_are_drawn_in_one_place():
    for plan, _ in plans(50):
        corners = drawing.draw(plan)["corners"].values()
        assert len(set(corners)) == len(plan.nodes)
        assert min(min(corner) for corner in corners) >= 0
