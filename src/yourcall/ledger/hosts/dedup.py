"""For hosts with no durable call id: an identical call joins the earlier one until it is collected.

The same goes for requests, so that a retry neither asks twice nor spends one answer twice.
"""

from typing import Annotated, ClassVar, TypedDict

import msgspec
from msgspec import Meta

from yourcall.ledger.actions.proposals import propose_action
from yourcall.ledger.goals import lifecycle
from yourcall.ledger.policy import agent_secrets
from yourcall.ledger.request_types.registry import AnyPayload
from yourcall.ledger.requests import collecting, filing
from yourcall.model.accounts import Caller
from yourcall.model.actions import Action, ActionReply, Proposal
from yourcall.model.commands import command
from yourcall.model.goals import Goal
from yourcall.model.hosts import CollectedOutcome, OpenCalls
from yourcall.model.reasons import ActionReason
from yourcall.model.requests import RequestView, request_view
from yourcall.model.states import ActionStatus, RequestStatus
from yourcall.model.values import Body, Id, Key, derived_id, new_id
from yourcall.store import actions
from yourcall.store import requests as stored_requests
from yourcall.store.transaction import Transaction


class HostProposal(Proposal, frozen=True, kw_only=True):
    """`caller` is any id for this one call. `besides` names identical calls now in flight."""

    is_from_host: ClassVar[bool] = True

    caller: Key
    besides: Annotated[list[Key], Meta(max_length=10_000)] = []


class Collect(Body, frozen=True):
    request_id: Id
    caller: Key
    wait: float = 0


class Collected(TypedDict):
    request: RequestView
    spent: bool  # as an approval: another caller had it first, or it has lapsed


@command("join_action", "POST /hosts/join-action", "agent")
def join_action(tx: Transaction, caller: Caller, body: HostProposal) -> ActionReply:
    """Propose an action, or join an identical one whose success nobody has collected."""
    goal = lifecycle.get_and_claim(tx, caller, body.goal_id)
    likeness = goal.id + derived_id(body.name, tx.reveal(goal, body.arguments), body.approval)
    row = tx.get(OpenCalls, likeness, within=goal)
    row = row or tx.insert(OpenCalls(id=likeness, goal_id=goal.id, calls={}))
    calls = {}
    ranked = []
    for key, (call, holder) in row.calls.items():
        latest = actions.latest_attempt(tx, call)
        if holder == body.caller or not _is_collected(latest):
            calls[key] = call, holder
            if holder not in body.besides:
                ranked.append((holder != body.caller, _join_priority(latest), latest.number, key))
    key = min(ranked)[-1] if ranked else new_id()
    # Entry 1 always, since a session's earlier calls are not expected to be made again.
    keyed = msgspec.structs.replace(body, key=key, entry=1, run=None, parent_id=None)
    reply = propose_action(tx, caller, keyed)
    tx.update(row, calls=calls | {key: (tx.get_or_raise(Action, reply.id).call, body.caller)})
    return reply


def _is_collected(action: Action) -> bool:
    if action.definition.host_runs:  # the decision is all that such a host collects
        return action.started_at is not None and action.status is not ActionStatus.FAILED
    is_handed_over = action.reason == ActionReason.REPORTED or action.collected_by is not None
    return action.status is ActionStatus.COMPLETED and is_handed_over


def _join_priority(action: Action) -> int:
    """Among identical calls, one that can go on is joined first."""
    return [ActionStatus.COMPLETED, ActionStatus.PENDING, action.status].index(action.status)


@command("join_request", "POST /hosts/join-request", "agent")
def join_request(tx: Transaction, caller: Caller, body: AnyPayload) -> RequestView:
    """File a request, or find an identical one whose outcome nobody has collected."""
    goal = lifecycle.get_and_claim(tx, caller, body.goal_id)
    agent_secrets.seal_prose(tx, goal, msgspec.to_builtins(body))
    key = derived_id(msgspec.structs.replace(body, urgency=None, timeout_seconds=None))
    while True:  # once round for each answer that people gave to this very request
        request = filing.find_or_open(tx, goal, msgspec.structs.replace(body, key=key))
        is_refusal = request.decision == "reject"
        if is_refusal or not tx.get(CollectedOutcome, request.id, within=goal):
            return request_view(request, tx.settings.public_url)
        key = request.id


@command("collect_request", "POST /hosts/collect", "agent")
def collect_request(tx: Transaction, caller: Caller, body: Collect) -> Collected:
    """Take a request's outcome, if it has ended. With `wait`, hold on until it has."""
    request = stored_requests.get_authorized(tx, caller, body.request_id)
    spent = False
    if request.status is RequestStatus.PENDING:
        tx.watch(request.id)
    else:
        spent = not collecting.collect_once(
            tx, tx.get_or_raise(Goal, request.goal_id), request.id, body.caller
        )
        spent |= collecting.has_lapsed(tx, request)
    return {"request": request_view(request, tx.settings.public_url), "spent": spent}
