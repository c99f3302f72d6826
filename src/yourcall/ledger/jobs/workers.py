"""The commands of workers: call a handler, claim jobs, work under a lease, and release them."""

from typing import Annotated, Any, Literal, TypedDict

import msgspec
from msgspec import Meta

from yourcall.ledger.actions import gate
from yourcall.ledger.goals import intake, lifecycle
from yourcall.ledger.jobs import scheduling
from yourcall.ledger.secrets import credentials
from yourcall.model.accounts import Caller
from yourcall.model.actions import Action
from yourcall.model.clock import iso
from yourcall.model.commands import COMMANDS, command
from yourcall.model.errors import Conflict, Invalid, YourCallError
from yourcall.model.goals import Goal
from yourcall.model.jobs import (
    FINALIZER_PREFIX,
    SUBMITTED,
    Job,
    JobReply,
    JobStatus,
    WorkerRow,
    queue_of,
)
from yourcall.model.masked_fields import WITHHELD
from yourcall.model.requests import Request, request_url
from yourcall.model.values import (
    Body,
    Count,
    Id,
    Json,
    Key,
    Name,
    Text,
    convert,
    derived_id,
    new_id,
)
from yourcall.store import jobs as stored
from yourcall.store import requests
from yourcall.store.transaction import Transaction


class OfWorker(Body, frozen=True):
    worker_id: Id  # any id that the worker makes up when it starts


class Heartbeat(OfWorker, frozen=True):
    handlers: Annotated[list[Name], Meta(min_length=1, max_length=1000)]
    goal_id: Id | None = None  # if it works for this goal alone


class Claim(Heartbeat, frozen=True, kw_only=True):
    lease: Key  # any id. Sending it again repeats the same claim
    limit: Annotated[int, Meta(ge=1, le=100)] = 1
    wait: float = 0


class Forgotten(OfWorker, frozen=True):
    lease: Key


class Terms(TypedDict):
    lease_seconds: float
    held: dict[str, str | None]  # the lease of each job that the worker holds, by the job's id


class Claimed(TypedDict):
    jobs: list[JobReply]


class NewJob(intake.NewGoal, frozen=True, kw_only=True):
    """With `worker_id` and `lease`, the caller runs the handler itself if it can do so now."""

    handler: Name
    former_names: Annotated[list[Name], Meta(max_length=100)] = []  # its calls may be under these
    arguments: Json = {}
    argument_types: Json | None = None  # given back with them, for the SDK to rebuild them
    worker_id: Id | None = None
    lease: Key | None = None
    join: bool = False  # return the job's status without queueing it again, if it has run since


class Leased(Body, frozen=True):
    job_id: Id
    lease: Key


class Fenced(Leased, frozen=True):
    command: Name
    body: Json = {}


class FencedReply(TypedDict):
    reply: Any
    waits: dict[str, int]  # what to pass on to `release`, if the entry stops here


class Release(Leased, frozen=True):
    how: Literal["done", "waiting", "rejected", "interrupted", "unstarted"]
    result: Any = None
    result_types: Json | None = None
    error: Text | None = None
    retry: bool = False
    has_caller: bool = False  # who was given the error, so that nobody else need be told
    waits: Annotated[dict[Id, Count], Meta(max_length=10_000)] = {}
    request_id: Id | None = None


class Released(TypedDict):
    status: JobStatus


@command("renew_worker", "POST /workers/{worker_id}/heartbeat", "agent")
def renew_worker(tx: Transaction, caller: Caller, body: Heartbeat) -> Terms:
    """Say that a worker is alive, and keep its jobs. Send it every third of `lease_seconds`."""
    worker = _worker_row(tx, caller, body.worker_id)
    queues = _queues(caller, body.handlers)
    tx.update(worker, queues=queues, only_goal=body.goal_id, due_at=gate.lease_end(tx))
    held = {job.id: job.lease for job in stored.held_by(tx, worker.id)}
    return {"lease_seconds": tx.settings.lease_seconds, "held": held}


def _worker_row(tx: Transaction, caller: Caller, worker_id: str) -> WorkerRow:
    id_ = derived_id(caller.id, worker_id)
    known = tx.get(WorkerRow, id_)
    return known or tx.insert(WorkerRow(id=id_, queues=[], due_at=gate.lease_end(tx)))


def _queues(caller: Caller, handlers: list[str]) -> list[str]:
    owners = [(caller.id, ""), *((None, team) for team in caller.account.teams)]
    return [queue_of(*owner, handler) for handler in handlers for owner in owners]


@command("retire_worker", "DELETE /workers/{worker_id}", "agent")
def retire_worker(tx: Transaction, caller: Caller, body: OfWorker) -> Json:
    """A worker stops. Whatever it still holds is ready for others at once."""
    worker = _worker_row(tx, caller, body.worker_id)
    for job in stored.held_by(tx, worker.id):
        scheduling.make_ready(tx, tx.get_or_raise(Goal, job.goal_id), job)
    stored.delete(tx, worker)
    return {}


@command("forget_call", "POST /workers/{worker_id}/forget", "agent")
def forget_call(tx: Transaction, caller: Caller, body: Forgotten) -> Json:
    """A worker never heard whether a call was leased to it, and has not run it."""
    for job in stored.held_by(tx, derived_id(caller.id, body.worker_id), body.lease):
        error = "The server's reply did not reach the worker."
        scheduling.fail(tx, tx.get_or_raise(Goal, job.goal_id), job, error, has_caller=True)
    return {}


def expire_due(tx: Transaction, limit: int) -> int:
    silent = stored.workers_due(tx, tx.now, limit)
    for worker in silent:
        for job in stored.held_by(tx, worker.id):
            scheduling.mark_lost(tx, tx.get_or_raise(Goal, job.goal_id), job)
        stored.delete(tx, worker)
    return len(silent)


@command("claim_jobs", "POST /workers/{worker_id}/claim", "agent")
def claim_jobs(tx: Transaction, caller: Caller, body: Claim) -> Claimed:
    """Lease ready jobs, by priority and then by age. With `wait`, hold on until there is one."""
    worker = _worker_row(tx, caller, body.worker_id)
    queues = _queues(caller, body.handlers)
    if not (claimed := stored.held_by(tx, worker.id, body.lease)):
        claimed = stored.first_ready(tx, queues, body.goal_id, body.limit)
        for job in claimed:
            _lease(tx, caller, job, worker, body.lease, enters=not job.is_finalizer)
            if (finalizer := FINALIZER_PREFIX + job.handler) in body.handlers:
                tx.update(tx.get_or_raise(Goal, job.goal_id), finalizer=finalizer)
    if not claimed:
        tx.watch(*queues)
    return {"jobs": [_reply(tx, job, body.lease) for job in claimed]}


def _lease(
    tx: Transaction, caller: Caller, job: Job, worker: WorkerRow, lease: str, *, enters: bool
) -> None:
    goal = lifecycle.get_and_claim(tx, caller, job.goal_id)
    if enters and (job.lease or (goal.actions and job.node_id is None)):
        intake.note_entry(tx, goal)
    scheduling.move(tx, goal, job, JobStatus.RUNNING, worker_id=worker.id, lease=lease)


@command("call_handler", "POST /jobs", "anyone", status=201)
def call_handler(tx: Transaction, caller: Caller, body: NewJob) -> JobReply:
    """Open or enter a goal, for a handler to work in. The same call finds the same job."""
    scope = caller.id, bool(body.key), body.key or body.idempotency_key or new_id(), body.run
    ids = [derived_id(scope, name, body.arguments) for name in (body.handler, *body.former_names)]
    job = next(filter(None, (tx.get(Job, id_) for id_ in ids)), None)
    # A finished goal with a `key` alone is refused, or a weekly job would silently do nothing.
    is_settled = job and job.status is JobStatus.DONE and (body.run or not body.key)
    if job and (is_settled or job.status is JobStatus.RUNNING):
        return _job_status(tx, job, body)
    if job and body.join and job.status is not JobStatus.READY:
        return _job_status(tx, job, body)
    opening = {name: getattr(body, name) for name in intake.NewGoal.__struct_fields__}
    goal = tx.get_or_raise(
        Goal, intake.find_or_create(tx, caller, intake.NewGoal(**opening))["goal_id"]
    )
    more = {"run": body.run, "argument_types": body.argument_types}
    job = job or scheduling.add(tx, goal, ids[0], body.handler, body.arguments, **more)
    tx.update(job, failures=0, losses=0)
    if body.worker_id and body.lease and not caller.is_person:
        if not scheduling.must_queue_behind(tx, goal, job):
            _lease(
                tx, caller, job, _worker_row(tx, caller, body.worker_id), body.lease, enters=False
            )
        elif job.status is not JobStatus.BEHIND:
            scheduling.move(tx, goal, job, JobStatus.BEHIND)
    elif job.status not in (JobStatus.READY, JobStatus.BEHIND):
        scheduling.make_ready(tx, goal, job)
    return _job_status(tx, job, body)


def _job_status(tx: Transaction, job: Job, body: NewJob) -> JobReply:
    reply = _reply(tx, job, body.lease)
    if body.lease and not reply.opened and job.status in (JobStatus.BEHIND, JobStatus.RUNNING):
        goal = tx.get_or_raise(Goal, job.goal_id)
        tx.watch(job.id, queue_of(goal.agent_id, goal.team, job.handler))
    return reply


def _holds(job: Job, lease: str | None) -> bool:
    return job.status is JobStatus.RUNNING and job.lease == lease


def _reply(tx: Transaction, job: Job, lease: str | None) -> JobReply:
    goal = tx.get_or_raise(Goal, job.goal_id)
    opened = None
    url = tx.settings.public_url
    if _holds(job, lease):
        decisions = [] if job.node_id else requests.decisions_in(tx, goal)
        opened = {"goal_id": goal.id, "entry": goal.entries, "decisions": decisions}
    return JobReply(
        id=job.id,
        goal_id=goal.id,
        handler=job.handler,
        run=job.run,
        node_id=job.node_id,
        status=job.status,
        arguments=_intake(goal) if job.handler == SUBMITTED else job.arguments,
        argument_types=job.argument_types,
        result=job.result,
        result_types=job.result_types,
        error=job.error,
        request_id=job.request_id,
        url=request_url(url, job.request_id) if job.request_id else f"{url}/goals/{goal.id}",
        opened=opened,
    )


def _intake(goal: Goal) -> Json:
    return {
        "title": goal.title,
        "description": goal.description,
        "priority": goal.priority,
        "budget": msgspec.to_builtins(goal.budget) or {},
        "deadline": iso(goal.deadline_at),
    }


def require_lease(tx: Transaction, caller: Caller, body: Leased) -> tuple[Goal, Job]:
    goal, job = stored.get_authorized(tx, caller, body.job_id)
    if not _holds(job, body.lease):
        raise Conflict("The lease on this job has ended.", lease_lost=True)
    return goal, job


@command("fenced", "POST /jobs/{job_id}/commands", "agent")
def fenced(tx: Transaction, caller: Caller, body: Fenced) -> FencedReply | YourCallError:
    """Run a command, by its operation id, only if the caller still holds the job's lease."""
    goal, _ = require_lease(tx, caller, body)
    inner = COMMANDS.get(body.command)
    if inner is None or inner.executor != "writer" or inner.run is fenced:
        raise Invalid(f"{body.command!r} is not a command that can run under a lease.")
    inner.authorize(caller)
    tx.input = convert(body.body, inner.body)
    reply = inner.run(tx, caller, tx.input)
    if isinstance(reply, YourCallError):
        return reply
    # Any action that waits watches its goal, but only one that the goal holds back depends on it.
    needs_goal = tx.watched == (goal.id,) or getattr(reply, "held_by", None)
    waits = {subject: tx.last_event for subject in tx.watched if needs_goal or subject != goal.id}
    return {"reply": reply, "waits": waits}


@command("release_job", "POST /jobs/{job_id}/release", "agent")
def release_job(tx: Transaction, caller: Caller, body: Release) -> Released:
    """End an entry, and let go of the job. From a stale worker it changes nothing."""
    goal, job = stored.get_authorized(tx, caller, body.job_id)
    if not _holds(job, body.lease):
        return {"status": job.status}
    if body.how == "unstarted":
        scheduling.make_ready(tx, goal, job)
        return {"status": job.status}
    if body.how == "waiting":
        is_own = body.request_id is not None and _is_request_in(tx, goal, body.request_id)
        tx.update(job, request_id=body.request_id if is_own else None)
        own = {subject: at for subject, at in body.waits.items() if _is_in(tx, goal, subject)}
        scheduling.suspend(tx, goal, job, own)
        return {"status": job.status}
    body = credentials.withheld_if_locked(tx, goal, body, "result", "error")
    if body.result == WITHHELD:
        body = msgspec.structs.replace(body, result=None, error=WITHHELD)
    if body.how == "done":
        ending = {"result": body.result, "result_types": body.result_types, "error": body.error}
        scheduling.move(tx, goal, job, JobStatus.DONE, **ending)
    elif body.how == "rejected":
        scheduling.move(tx, goal, job, JobStatus.CANCELLED, error=body.error)
    else:
        scheduling.fail(
            tx, goal, job, body.error or "", may_retry=body.retry, has_caller=body.has_caller
        )
        return {"status": job.status}
    # A workflow ends its own goal, and another job's goal is not done when this job is.
    if job.node_id is None and (body.how != "done" or not stored.open_in(tx, goal)):
        leaving = lifecycle.Leave(goal_id=goal.id, how=body.how, error=body.error, run=job.run)
        lifecycle.leave_goal(tx, caller, leaving)
    return {"status": job.status}


def _is_in(tx: Transaction, goal: Goal, subject: str) -> bool:
    action = tx.get(Action, subject, within=goal)
    is_own_action = action is not None and action.goal_id == goal.id
    return subject == goal.id or is_own_action or _is_request_in(tx, goal, subject)


def _is_request_in(tx: Transaction, goal: Goal, request_id: str) -> bool:
    request = tx.get(Request, request_id, within=goal)
    return request is not None and request.goal_id == goal.id
