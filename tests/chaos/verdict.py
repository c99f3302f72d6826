"""Compares the outside world with the database, once the storm is over."""

import json
from collections import Counter, defaultdict

from yourcall.operating.audit import verify


def judge(path, disk, goals):
    """Returns the counts, and the numbers of the goals that show each kind of fault."""
    counts, faults = Counter(), defaultdict(list)
    decisions = {
        id_: outcome and json.loads(outcome)["decision"]
        for id_, outcome in disk.rows("SELECT id, outcome FROM requests")
    }
    status = {int(key): each for key, each in disk.rows("SELECT key, status FROM goals")}
    outcomes, completed = defaultdict(str), set()
    for key, state, result, late in disk.rows(
        "SELECT g.key, a.status, result, late_outcomes "
        "FROM actions a JOIN goals g ON g.id = goal_id"
    ):
        outcomes[int(key)] += f"{result} {late}"
        completed |= {int(key)} if state == "completed" else set()
        if state in ("pending", "waiting", "running"):
            faults["left hanging"].append(int(key))

    words, effects, refused = defaultdict(dict), defaultdict(list), set()
    with path.open() as lines:
        for kind, number, *rest in map(str.split, lines):
            number = int(number)
            counts[kind] += 1
            if kind == "word" and decisions.get(rest[1]) in ("approve", "modify", "retry"):
                words[number][rest[1]] = rest[0], rest[2] == "warned"
            elif kind == "effect":
                effects[number].append(rest[1])
                said = [
                    is_warned for amount, is_warned in words[number].values() if amount == rest[0]
                ]
                if not said:
                    faults["ran unapproved"].append(number)
                elif len(effects[number]) > 1 + sum(said):
                    faults["repeated without a person's word"].append(number)
            elif kind == "gap":
                faults["missed by the stream"].append(number)
            elif not _is_kept(kind, number, rest, decisions, status, outcomes):
                faults["acknowledged and lost"].append(number)
            if kind == "decided":
                counts[rest[1]] += 1
                refused |= {number} if rest[1] == "reject" else set()
    for number in range(goals):
        if status.get(number) != "completed":
            faults["left hanging"].append(number)
        elif (number in completed) != bool(effects[number]) or not (
            effects[number] or number in refused
        ):
            faults["recorded otherwise than it happened"].append(number)
    counts["repeats"] = sum(len(each) - 1 for each in effects.values() if each)
    counts["events"] = (verified := verify(disk))["events"]
    faults["faults in the audit"] = verified["faults"]
    return counts, faults


def _is_kept(kind, number, rest, decisions, status, outcomes):
    match kind:
        case "decided":
            return decisions.get(rest[0]) == rest[1]
        case "receipt":
            return rest[0] in outcomes[number]
        case "queued":
            return number in status
        case "left":
            return status.get(number) == "completed"
    return True
