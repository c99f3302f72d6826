"""Moves a run on: begins the nodes that are ready, and ends the goal when none is left."""

from collections import deque
from typing import Any

from yourcall.ledger import transitions
from yourcall.ledger.goals import lifecycle
from yourcall.ledger.workflows import nodes, reviews
from yourcall.ledger.workflows.visits import Ending, Visit
from yourcall.model.errors import Invalid, TooLarge
from yourcall.model.event_types import (
    GoalState,
    HumanReviewExpired,
    HumanReviewReminder,
    JobState,
    NodeResumed,
    NodeStateChange,
    RequestEnded,
    RequestOverdue,
    RequestReminder,
)
from yourcall.model.events import Event
from yourcall.model.goals import Goal
from yourcall.model.jobs import Job, JobStatus
from yourcall.model.reasons import GoalReason
from yourcall.model.request_types import (
    ReviewDetails,
)
from yourcall.model.requests import Request
from yourcall.model.states import GoalStatus, RequestStatus
from yourcall.model.workflows import NodeState, StepStatus, WorkflowGraph, WorkflowRun, step_id
from yourcall.store.transaction import Transaction
from yourcall.workflow import progress
from yourcall.workflow.plan import members, plan_of

MAX_VISITS = 10_000
_EVENTS = {
    each.event for each in (GoalState, JobState, RequestEnded, RequestReminder, RequestOverdue)
}
_BY_JOB: dict[str, StepStatus] = {JobStatus.RUNNING: "running", JobStatus.WAITING: "suspended"}


class RunStepper:
    """A run, for the length of one event."""

    def __init__(self, tx: Transaction, goal: Goal, run: WorkflowRun) -> None:
        self._tx = tx
        self._goal = goal
        self._run = run
        self._plan = plan_of(
            run.graph_digest, lambda: tx.get_or_raise(WorkflowGraph, goal.id).graph
        )
        self._at = progress.Progress.load(run.progress)
        self._ready = deque(run.deferred)

    def go_on(self) -> None:
        while self._ready and self._goal.status is GoalStatus.ACTIVE:
            self._begin(*self._ready.popleft())
        self._tx.update(self._run, progress=self._at.dump(), deferred=[*self._ready])
        if not self._at.active and not self._goal.has_ended:
            self._conclude()

    def job_moved(self, job: Job, status: str) -> None:
        assert job.node_id
        visit = self._visit(job.node_id)
        if status == JobStatus.DONE and job.error is None:
            self._finish(visit, nodes.worker_ending(visit, job.result))
        elif status == JobStatus.CANCELLED and job.error:  # a person rejected its action
            self._tx.update(visit.step, error=job.error)
            self._finish(visit, Ending(taken=[], refused_by=""))
        elif status in (JobStatus.DONE, JobStatus.FAILED):
            self._fail(visit, job.error or "")
        else:
            default: StepStatus = "skipped" if status == JobStatus.CANCELLED else "pending"
            self._mark(visit.step, _BY_JOB.get(status, default))
            return
        self.go_on()

    def review_ended(self, request: Request) -> None:
        assert request.outcome
        visit = self._visit(request.details_as(ReviewDetails).node_id)
        by = request.outcome.get("by")
        is_automatic = request.status is RequestStatus.DEFAULTED
        if is_automatic:
            reviews.announce(self._tx, self._goal, request, HumanReviewExpired, skipped=True)
        action = "skip" if is_automatic else request.outcome["decision"]
        how = {"action": action, "by": by, "automatic": is_automatic}
        reviews.announce(self._tx, self._goal, request, NodeResumed, **how)
        if request.status is RequestStatus.CANCELLED:
            self._mark(visit.step, "skipped")
        else:
            self._finish(visit, reviews.ending(visit, request))
            self.go_on()

    def _step(self, node_id: str) -> NodeState | None:
        return self._tx.get(NodeState, step_id(self._goal.id, node_id), within=self._goal)

    def _visit(self, node_id: str) -> Visit:
        tx = self._tx
        goal = self._goal
        step = self._step(node_id) or tx.insert(
            NodeState(id=step_id(goal.id, node_id), goal_id=goal.id, node_id=node_id)
        )
        return Visit(tx, goal, self._plan, self._plan.graph.nodes[node_id], step, [])

    def _begin(self, node: int, sources: list[int]) -> None:
        tx = self._tx
        visit = self._visit(self._plan.nodes[node].id)
        visit.sources = [self._visit(self._plan.nodes[source].id).step for source in sources]
        latest_first = sorted(visit.sources, key=lambda step: -step.number)
        given = [*dict.fromkeys(id_ for step in visit.sources for id_ in step.carries)]
        feedback = dict.fromkeys(step.feedback for step in visit.sources if step.feedback)
        tx.update(self._run, visits=self._run.visits + 1)
        tx.update(
            visit.step,
            number=self._run.visits,
            visits=visit.step.visits + 1,
            given=given,
            carries=given,
            vote_id=next((step.vote_id for step in latest_first if step.vote_id), None),
            feedback="\n".join(feedback) or None,
            text=None,
            error=None,
        )
        try:
            if self._run.visits > MAX_VISITS:
                raise TooLarge(f"The run has reached the limit of {MAX_VISITS} steps.")
            ending = nodes.begin(visit)
        except (Invalid, TooLarge) as error:
            self._fail(visit, str(error))
            return
        if ending:
            self._finish(visit, ending)
        else:
            self._mark(visit.step, "suspended" if visit.step.request_id else "pending")

    def _finish(self, visit: Visit, ending: Ending) -> None:
        tx = self._tx
        step = visit.step
        node = self._plan.number[visit.node.id]
        is_refused = ending.refused_by is not None
        tx.update(step, output=ending.output, text=None)
        if ending.is_new_work:
            tx.update(step, carries=[step.node_id], feedback=None)
        if visit.node.type == "agent":  # a vote was about the text before this one
            tx.update(step, vote_id=None)
        if ending.feedback is not None:
            tx.update(step, feedback=ending.feedback or None)
        if is_final := is_refused and not ending.taken:
            tx.update(self._run, rejected_by=ending.refused_by)
        self._mark(step, "failed" if is_final else "completed", again=True)
        edges = self._plan.leaving[node]
        taken = edges if ending.taken is None else [edges[index] for index in ending.taken]
        moves = progress.finish(self._plan, self._at, node, taken, refused=is_refused)
        self._ready += moves.started
        self._announce_unvisited(moves.skipped, "skipped")
        self._announce_unvisited([n for n in moves.reopened if not self._is_settled(n)], "pending")

    def _is_settled(self, node: int) -> bool:
        return bool(self._at.settled >> node & 1)

    def _fail(self, visit: Visit, error: str) -> None:
        self._tx.update(visit.step, error=error)
        self._mark(visit.step, "failed", again=True)
        self._end(GoalStatus.FAILED, GoalReason.STEP_FAILED, error=f"{visit.label}: {error}")

    def _conclude(self) -> None:
        plan = self._plan
        if any(plan.nodes[node].on_reject is None for node in members(self._at.refused)):
            self._end(GoalStatus.CANCELLED, GoalReason.REJECTED, self._run.rejected_by or None)
            return
        ends = (self._step(node.id) for node in plan.nodes if node.type == "end")
        if outputs := {step.node_id: step.output for step in ends if step}:
            output = outputs.popitem()[1] if len(outputs) == 1 else outputs
            self._end(GoalStatus.COMPLETED, GoalReason.DONE, output=output)
        elif self._at.refused:
            self._end(GoalStatus.CANCELLED, GoalReason.REJECTED)
        else:
            self._end(
                GoalStatus.FAILED,
                GoalReason.NO_END,
                error="No branch that was taken led to an end.",
            )

    def _end(
        self, to: GoalStatus, reason: GoalReason, by: str | None = None, **outcome: Any
    ) -> None:
        if not self._goal.has_ended:
            self._tx.update(self._run, **outcome)
            lifecycle.end(self._tx, self._goal, to, reason, by)

    def _mark(self, step: NodeState, status: StepStatus, *, again: bool = False) -> None:
        if again or step.status != status:
            self._tx.update(step, status=status)
            self._announce(step.node_id, status)

    def _announce_unvisited(self, numbers: list[int], status: StepStatus) -> None:
        """A node that ran in an earlier round keeps that status until it runs again."""
        for node in (self._plan.nodes[number] for number in numbers):
            if self._step(node.id) is None:
                self._announce(node.id, status)

    def _announce(self, node_id: str, status: StepStatus) -> None:
        event = NodeStateChange(session_uuid=self._goal.id, node_id=node_id, status=status)
        subject = step_id(self._goal.id, node_id)
        self._tx.append_event(self._goal, subject, event, node_id)


def react(tx: Transaction, goal: Goal, event: Event) -> None:
    if event.name not in _EVENTS or (run := tx.get(WorkflowRun, goal.id, within=goal)) is None:
        return
    if event.name == GoalState.event:
        if goal.status is GoalStatus.QUEUED:  # no step has needed an agent yet
            transitions.move_goal(tx, goal, GoalStatus.ACTIVE, GoalReason.RESUMED)
        elif run.deferred and goal.status is GoalStatus.ACTIVE:
            RunStepper(tx, goal, run).go_on()
    elif moved := event.parsed(JobState):
        if event.node_id:
            RunStepper(tx, goal, run).job_moved(tx.get_or_raise(Job, moved.job_id), moved.status)
    elif (request := tx.get_or_raise(Request, event.subject)).type == "review":
        if event.name == RequestEnded.event:
            RunStepper(tx, goal, run).review_ended(request)
        elif event.name == RequestReminder.event:
            reviews.announce(tx, goal, request, HumanReviewReminder)
        else:
            reviews.announce(tx, goal, request, HumanReviewExpired, skipped=False)
