"""The guarantees, as checks of the database against what the actors did and were told.

It shares no rule with the ledger: which actions are gated, and who must agree, is stated anew.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import count

from tests.simulation.actors import ACTIONS, SECRET
from tests.simulation.world import CAST
from yourcall.model.actions import Action
from yourcall.model.errors import Conflict, YourCallError
from yourcall.model.goals import Goal
from yourcall.model.grants import Grant
from yourcall.model.notices import Notice
from yourcall.model.requests import Request
from yourcall.store import events

LAPSE = 24 * 3600 * 1000
AGREEING = ("approve", "retry", "modify")


@dataclass
class Said:
    who: str
    shown: Request
    answer: dict
    reply: object = None
    recorded_at: int | None = None
    step: int = 0
    is_spent: bool = False

    @property
    def arguments(self):
        """What they agreed to, if anything."""
        decision, shown = self.answer.get("decision"), self.shown.packet.get("arguments")
        if decision == "modify":
            return shown | self.answer["arguments"] if "arguments" in self.answer else None
        return shown if decision in AGREEING else None

    @property
    def was_warned(self):
        return self.shown.type == "outcome_unknown" or bool(self.shown.packet.get("concerns"))


class Model:
    def __init__(self):
        self.goals, self.forgiven, self.streamed = set(), set(), []
        self.seen = Counter()  # what the run came across, to show that it is not trivial
        self.actions, self.requests, self.goal_rows = {}, {}, {}
        self._ids, self._step = count(), 0
        self._versions, self._said, self._starts = {}, {}, {}
        self._runs, self._reports, self._endings = [], {}, []
        self._events, self._granted, self._revoked = [], set(), set()

    def new_lease(self, version):
        self._versions[lease := f"lease-{next(self._ids)}."] = version
        return lease

    def answering(self, who, request, answer):
        self._said[tag := f"answer-{next(self._ids)}"] = Said(who, request, answer)
        return tag

    def answered(self, tag, reply):
        self._said[tag].reply = reply

    def ran(self, action, lease):
        self._runs.append((action, lease))

    def reported(self, action_id, lease, outcome):
        self._reports[lease] = action_id, outcome

    def told_of_ending(self, action):
        self._endings.append(action)

    def check(self, disk, *, timely=False):
        """`timely`: the timer has just had its turn."""
        self._step += 1
        old_actions, old_requests, old_goals = self.actions, self.requests, self.goal_rows
        self.goal_rows, self.actions, self.requests = (
            {row.id: row for row in disk.select(table, "ORDER BY number")}
            for table in (Goal, Action, Request)
        )
        grants = disk.select(Grant, "")
        self._granted = {each.goal_id for each in grants if each.id not in self._revoked}
        self._revoked = {each.id for each in grants if each.revoked_at is not None}
        new_events = events.after(disk, len(self._events), 10**6)
        self._events += new_events
        self.seen.update(event.name for event in new_events)
        self._check_answers(disk.now)
        self._check_requests(old_requests)
        for action in self.actions.values():
            self._check_action(action, old_actions.get(action.id), old_goals, new_events, disk.now)
        self._check_what_agents_were_told()
        self._check_goals()
        self._check_notices(disk)
        assert SECRET not in repr([self.actions, self.requests, new_events]), "Guarantee 7"
        assert [e.id for e in self._events] == [*range(1, len(self._events) + 1)], "Guarantee 9"
        assert self.streamed == self._events[: len(self.streamed)], "Guarantee 9: the stream"
        if timely:
            for row in (*self.actions.values(), *self.requests.values()):
                assert row.due_at is None or row.due_at > disk.now, "a deadline did not fire"

    def _check_answers(self, now):
        recorded = {d.rationale: d for r in self.requests.values() for d in r.decisions}
        assert recorded.keys() <= self._said.keys(), "Guarantee 6: a decision that nobody made"
        for tag, said in self._said.items():
            request = self.requests[said.shown.id]
            if tag in recorded and said.recorded_at is None:
                said.recorded_at, said.step = now, self._step
                assert recorded[tag].by == said.who, "Guarantee 6: in another's name"
                is_entitled = not request.roles or {*request.roles} & {*CAST[said.who][1]}
                assert is_entitled, "Guarantee 6: an answer without the role"
                is_late = request.ladder[-1].then != "block" and now >= request.expires_at
                assert not is_late, "Guarantee 2: an answer won after the deadline"
            if isinstance(said.reply, YourCallError):
                assert tag not in recorded, "Guarantee 2: a refused answer was recorded"
                if isinstance(said.reply, Conflict) and "winner" in said.reply.details:
                    winner = said.reply.details["winner"]["decision"]
                    assert winner == request.outcome["decision"], "Guarantee 2: the wrong winner"
                    self.seen["lost race"] = 1
            elif said.reply is not None:
                assert tag in recorded, "Guarantee 1: an acknowledged answer is not on disk"

    def _check_requests(self, before):
        endings = Counter(e.subject for e in self._events if e.name == "request_ended")
        for request in self.requests.values():
            old = before.get(request.id)
            assert endings[request.id] == (request.status != "pending"), "Guarantee 2: two endings"
            if old and old.status != "pending":
                assert (old.outcome, old.decisions) == (request.outcome, request.decisions), (
                    "Guarantee 2: an outcome changed"
                )
            if request.action_id:
                assert request.status != "defaulted", "Guarantee 5: a deadline decided an action"
            if old is None and request.type == "approval_request":
                assert not self._standing_rejections(request, before), "Guarantee 8: asked again"

    def _standing_rejections(self, request, earlier):
        action = self.actions[request.action_id]
        return [
            other
            for other in earlier.values()
            if other.outcome
            and other.outcome["decision"] in ("reject", "stop")
            and self.actions[other.action_id].call == action.call
            and not any(self.requests[id_].goal_id == other.goal_id for id_ in self.forgiven)
        ]

    def _check_action(self, action, old, old_goals, new_events, now):
        if old and old.ended_at is not None:
            assert old.status == action.status, "a final status changed"
        if action.status == "waiting":
            assert self.requests[action.request_id].status == "pending", "it waits for nothing"
        if action.status == "rejected":
            last = self.requests[action.request_id].decisions[-1:]
            assert last and last[0].decision in ("reject", "stop"), "Guarantee 5: nobody rejected"
        for lease in action.leases[len(old.leases) if old else 0 :]:
            was = old_goals.get(action.goal_id)
            has_moved = any(e.name == "goal_state" and e.goal_id == was.id for e in new_events)
            assert was.status == "active" or has_moved, f"a goal that is {was.status} started work"
            self._check_start(action, lease, now)

    def _check_start(self, action, lease, now):
        terms, earlier = ACTIONS[action.name], self._starts.setdefault(action.call, [])
        self.seen["start"] += 1
        for other in self.actions.values():
            is_done = other.call == action.call and other.status == "completed"
            assert not is_done or other.id == action.id, "Guarantee 3: a finished call ran again"
        is_granted = action.name == "pay" and action.goal_id in self._granted
        if is_granted and not earlier and action.arguments["amount"] <= 10:
            self.seen["start in a goal with a grant"] += 1
        elif terms:
            agreed = [
                said
                for said in self._said.values()
                if said.shown.action_id == action.id
                and said.recorded_at is not None
                and not said.is_spent
                and said.arguments == action.arguments
                and said.shown.packet["version"] == self._versions[lease]
            ]
            assert agreed, "Guarantee 3: it started without an unspent approval of exactly this"
            assert now - max(said.recorded_at for said in agreed) < LAPSE, "Guarantee 3: lapsed"
            roles = {role for said in agreed for role in CAST[said.who][1]}
            assert roles >= {*terms.get("required_approvals", ())}, "Guarantee 3: a role is missing"
            if earlier and terms.get("irreversible"):
                self.seen["repeat"] += 1
                is_meant = any(said.was_warned and said.step >= earlier[-1][0] for said in agreed)
                assert is_meant, "Guarantee 4: repeated without a person's word"
        for said in self._said.values():
            said.is_spent |= said.shown.action_id == action.id and said.recorded_at is not None
        earlier.append((self._step, lease, action.arguments))

    def _check_what_agents_were_told(self):
        assert self.goals <= self.goal_rows.keys(), "Guarantee 1: a goal is not on disk"
        for reply, lease in self._runs:
            call = reply.id.rpartition("-")[0]
            started = [given for _, own, given in self._starts.get(call, ()) if own == lease]
            assert started, "Guarantee 1: it ran before its start was on disk"
            assert started[-1] == reply.arguments, "Guarantee 3: other arguments ran"
        for lease, (action_id, outcome) in self._reports.items():
            action = self.actions[action_id]
            kept = repr([action.result, action.error, action.late_outcomes])
            assert outcome == "lost" or lease in kept, "Guarantee 1: an outcome is not on disk"
        for reply in self._endings:
            assert self.actions[reply.id].status == reply.status, "Guarantee 1: an ending"
        self._runs.clear()
        self._endings.clear()

    def _check_goals(self):
        for goal in self.goal_rows.values():
            actions = [each for each in self.actions.values() if each.goal_id == goal.id]
            asked = [r for r in self.requests.values() if r.goal_id == goal.id and not r.outcome]
            counted = {
                "actions": len(actions),
                "actions_open": sum(each.ended_at is None for each in actions),
                "actions_running": sum(each.status == "running" for each in actions),
                "requests_open": len(asked),
                "requests_overdue": sum(each.overdue for each in asked),
            }
            assert counted == {name: getattr(goal, name) for name in counted}, "a count is wrong"
            assert not (goal.has_ended and asked), "Guarantee 8: an ended goal still asks"

    def _check_notices(self, disk):
        told = Counter((n.request_id, n.kind) for n in disk.select(Notice, "") if n.request_id)
        assert max(told.values(), default=1) == 1, "Guarantee 8: told twice"
        assert all(told[id_, "asked"] for id_ in self.requests), "nobody was told of a request"
