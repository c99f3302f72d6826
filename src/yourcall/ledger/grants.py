"""A person makes or revokes a grant."""

from typing import Annotated

from msgspec import Meta

from yourcall.ledger import gate, goals, granted, journal
from yourcall.model import conditions
from yourcall.model.accounts import Caller
from yourcall.model.actions import Action
from yourcall.model.clock import DAY, millis
from yourcall.model.commands import command
from yourcall.model.errors import Conflict, Forbidden, Invalid, NotFound
from yourcall.model.goals import Goal
from yourcall.model.grants import Grant, GrantView, grant_view, usual_bounds
from yourcall.model.requests import Request
from yourcall.model.states import ActionStatus, RequestStatus
from yourcall.model.values import Body, Id, Json, Key, Name, Text, derived_id, digest, new_id
from yourcall.store import accounts, actions, grants, requests
from yourcall.store import goals as stored_goals
from yourcall.store.transaction import Transaction


class NewGrant(Body, frozen=True, kw_only=True):
    """Like a request that you approved, or else for an `action` in a goal or of an `agent`.

    From a request it lasts for that goal; with `seconds`, that long in any goal of the same agent.
    Without `when`, amounts may be smaller than in the request and all else must be the same.
    """

    request_id: Id | None = None
    action: Name | None = None
    goal_id: Id | None = None
    agent: Name | None = None
    seconds: Annotated[float, Meta(gt=0, le=30 * DAY)] | None = None
    when: Annotated[list[Text], Meta(max_length=100)] | None = None
    idempotency_key: Key | None = None


class OfGrant(Body, frozen=True):
    grant_id: Id


@command("POST /grants", "person", status=201)
def create_grant(tx: Transaction, caller: Caller, body: NewGrant) -> GrantView:
    """Approve further calls of an action in advance. Those waiting in the goal go ahead too."""
    id_ = derived_id(caller.id, body) if body.idempotency_key else new_id()
    if body.idempotency_key and (earlier := tx.get(Grant, id_)):
        return grant_view(earlier)
    if (body.request_id is None) == (body.action is None) or (body.request_id and body.agent):
        raise Invalid("Give either `request_id`, or `action` with its `goal_id` or `agent`.")
    try:
        for text in body.when or ():
            conditions.parse(text)
    except ValueError as error:
        raise Invalid(f"`when`: {error}", why="bad_bound") from None
    goal = stored_goals.visible(tx, caller, body.goal_id) if body.goal_id else None
    fields: Json = {"name": body.action, "bounds": tuple(body.when or ())}
    origin = goal
    if body.request_id:
        request = requests.visible(tx, caller, body.request_id)
        origin = tx.need(Goal, request.goal_id)
        if goal not in (None, origin):
            raise Invalid("`goal_id` is not the goal of that request.")
        goal = goal if body.seconds else origin
        fields |= _like(tx, caller, origin, request, body.when)
    elif body.agent and body.seconds and not goal:
        agent = accounts.named(tx, "agent", body.agent)
        if agent is None:
            raise NotFound(f"There is no agent {body.agent!r}.")
        fields |= {"agent_id": agent.id, "agent_name": agent.name}
    elif body.agent or not goal:
        raise Invalid("A grant must end: give `goal_id`, or else `agent` and `seconds`.")
    if origin:
        fields |= {"agent_id": origin.agent_id, "agent_name": origin.agent_name}
    if goal:
        if goal.key is None and not body.request_id:
            goals.require_open(goal)
        fields |= {"goal_id": goal.id, "goal_title": goal.title}
    grant = Grant(
        id=id_,
        number=tx.next_number,
        person_id=caller.id,
        person_name=caller.name,
        created_at=tx.now,
        expires_at=tx.now + millis(body.seconds) if body.seconds else None,
        **fields,
    )
    _enter(tx, grant, goal)
    if origin:
        _release_waiting(tx, origin, grant)
    return grant_view(grant)


@command("DELETE /grants/{grant_id}", "person")
def revoke_grant(tx: Transaction, caller: Caller, body: OfGrant) -> GrantView:
    """Revoke a grant. Anyone may, since it only adds caution. What has not started asks again."""
    grant = tx.by_prefix(Grant, body.grant_id)
    if grant is None:
        raise NotFound(f"There is no grant {body.grant_id!r}.", why="no_grant")
    if grant.revoked_at is None:
        revoke(tx, grant, caller.name)
    return grant_view(grant)


def revoke(tx: Transaction, grant: Grant, by: str) -> None:
    tx.update(grant, revoked_at=tx.now, revoked_by=by)
    goal = tx.need(Goal, grant.goal_id) if grant.goal_id else None
    tx.record(goal, "grant_revoked", grant.id, {"grant_id": grant.id, "by": by})


def _like(
    tx: Transaction, caller: Caller, goal: Goal, request: Request, when: list[str] | None
) -> Json:
    if not request.packet.get("grantable"):
        raise Forbidden(
            "This must be approved each time: it is critical, needs several people, may already "
            "have happened, could not be checked, or its action always asks.",
            why="not_grantable",
        )
    last = request.decisions[-1] if request.status is RequestStatus.ANSWERED else None
    if not (last and last.person_id == caller.id and last.decision in ("approve", "modify")):
        raise Conflict("Approve the request first, yourself.", why="grant_unapproved")
    action = tx.need(Action, request.action_id)
    arguments = last.arguments or request.packet["arguments"]
    return {
        "name": action.name,
        "request_id": request.id,
        "shape": granted.shape(action),
        "risk": request.risk,
        "categories": tuple(request.packet.get("categories", ())),
        "bounds": tuple(usual_bounds(request.packet, arguments) if when is None else when),
    }


def _enter(tx: Transaction, grant: Grant, goal: Goal | None) -> None:
    tx.insert(grant)
    known = grants.granted_names(tx)
    if grant.name not in known.names:
        tx.update(known, names=[*known.names, grant.name])
    data = {"grant_id": grant.id, "name": grant.name, "by": grant.person_name}
    tx.record(goal, "grant_made", grant.id, data | {"digest": digest(grant)[:32]})


def _release_waiting(tx: Transaction, goal: Goal, grant: Grant) -> None:
    """A request on which someone has begun to decide is left to them."""
    for action in actions.open_in(tx, goal):
        if action.status is not ActionStatus.WAITING or action.name != grant.name:
            continue
        request = tx.need(Request, action.request_id)
        if not request.packet.get("grantable") or request.decisions:
            continue
        if granted.covering(tx, goal, action, gate.ruling_on(tx, goal, action, action.arguments)):
            gate.withdraw_question(tx, goal, action, "granted")
            journal.move_action(
                tx, goal, action, ActionStatus.PENDING, "granted", grant.person_name
            )
