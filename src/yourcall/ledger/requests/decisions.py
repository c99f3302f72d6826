"""The `decide` command. Pages, the command line, chats and the API all answer through it."""

from msgspec import UNSET
from msgspec.structs import replace

from yourcall.ledger import transitions
from yourcall.ledger.goals import lifecycle
from yourcall.ledger.grants import management
from yourcall.ledger.request_types.registry import HANDLERS
from yourcall.ledger.requests import deadlines
from yourcall.ledger.secrets import credentials, second_factor
from yourcall.model import quorum, stated_secrets
from yourcall.model.accounts import Account, Caller
from yourcall.model.clock import iso
from yourcall.model.commands import command
from yourcall.model.errors import Conflict, Forbidden, Invalid, YourCallError
from yourcall.model.event_types import (
    DecisionRecorded,
)
from yourcall.model.goals import Goal
from yourcall.model.requests import Answer, Decision, Outcome, Request, RequestView
from yourcall.model.states import GoalStatus, RequestStatus
from yourcall.model.values import Json, derived_id, digest, new_id
from yourcall.store import requests
from yourcall.store.answerers import Answerer
from yourcall.store.reader import Reader
from yourcall.store.transaction import Transaction
from yourcall.vault import offers

_MAX_DECISIONS = 100
_NOTES = ("rationale", "conditions", "additional_context")


@command("decide", "POST /requests/{request_id}/decision", "person")
def decide(tx: Transaction, caller: Caller, body: Answer) -> RequestView | YourCallError:
    """Answer a request. An invalid answer leaves it open; a late one is told who won."""
    request = requests.get_authorized(tx, caller, body.request_id)
    goal = tx.get_or_raise(Goal, request.goal_id)
    for named in (body.approval_id, body.clarification_id):
        if named not in (None, request.id):
            raise Invalid(f"The answer names request {named!r}, but was sent to {request.id!r}.")
    principal = require_answerer(tx, caller, request)
    if (body.grant or not body.resume) and not caller.may_see(goal):
        raise Forbidden("Only its team may pause the goal or make a grant.", why="not_in_team")
    decision_id = new_id()
    if body.idempotency_key:  # a hash of a weak password would give it away
        decision_id = derived_id(
            caller.id, request.id, replace(body, credentials=None, otp=None, passkey=None)
        )
    if any(earlier.id == decision_id for earlier in request.decisions):
        return offers.view_for(tx, caller, request)
    deadlines.catch_up(tx, goal, request)
    if request.status is not RequestStatus.PENDING:
        return _lost_race(request)

    if body.in_bulk and not quorum.may_decide_in_bulk(request.risk, request.details):
        raise Conflict("This request must be decided by itself.", why="not_in_bulk")
    parsed = HANDLERS[request.type].parse_answer(tx, goal, request, body)
    for name in (*_NOTES, "feedback"):
        # Masking needs the vault's key, which a plain "stop" must not wait for.
        given = getattr(body, name) or ""
        note = given if isinstance(given, str) else "\n".join(given)
        if note and stated_secrets.is_in(note):
            stated_secrets.refuse(tx.mask(goal, note), name)
    agrees = parsed.ends and parsed.decision in quorum.AGREEING
    needs_factor = agrees and second_factor.is_needed(tx, caller, request)
    by_passkey = needs_factor and body.passkey is not None
    fields: Json = {"rationale": body.rationale or body.feedback} | parsed.fields
    decision = Decision(
        id=decision_id,
        request_id=request.id,
        person_id=caller.id,
        by=caller.name,
        roles=principal.roles,
        channel=caller.channel,
        acting_for_id=UNSET if principal.id == caller.id else principal.id,
        acting_for=UNSET if principal.id == caller.id else principal.name,
        at=iso(tx.now),
        decision=parsed.decision,
        conditions=body.conditions,
        additional_context=body.additional_context,
        confirmed=body.confirm,
        otp_verified=needs_factor and not by_passkey,
        passkey_verified=by_passkey or UNSET,
        **fields,
    )
    # An approval may depend on its notes, so only other decisions may drop them.
    decision = credentials.withheld_if_locked(tx, goal, decision, *(() if agrees else _NOTES))
    ends = _completes_agreement(request, decision) if agrees else parsed.ends
    if needs_factor and (refusal := second_factor.check_answer(tx, caller, request, body)):
        return refusal
    if not ends and len(request.decisions) >= _MAX_DECISIONS:
        raise Conflict(f"A request holds at most {_MAX_DECISIONS} notes. Approve or reject it.")
    _record(tx, goal, request, decision, ends=ends)
    if body.grant:
        management.create_from(tx, caller, request, body.grant)
    if not body.resume and goal.status is GoalStatus.ACTIVE:
        lifecycle.pause(tx, goal, caller.name)
    return offers.view_for(tx, caller, request)


def require_answerer(reader: Reader, caller: Caller, request: Request) -> Account:
    """The person in whose right the caller may answer."""
    if principal := Answerer(reader, caller.account).principal(request):
        return principal
    if caller.id == request.submitted_by and quorum.is_barred(caller.account, request):
        raise Forbidden("You submitted this goal, so someone else must answer.", why="own_goal")
    who = ", ".join(quorum.seats(request.roles) or request.assignee_names)
    raise Forbidden(f"This request is for: {who}.", why="not_for_you", who=who)


def _completes_agreement(request: Request, decision: Decision) -> bool:
    """Whether enough people have now agreed. An edit is a different thing, and is asked anew."""
    if request.risk == "critical" and not decision.confirmed:
        raise Invalid(
            "This is critical, so approving it needs `confirm: true`, or --confirm.",
            why="unconfirmed",
            path="confirm",
        )
    if decision.digest != request.digest:
        return True
    agreed = quorum.agreements(request.decisions, request.digest)
    for earlier in (each for each in agreed if each.people & decision.people):
        if earlier.person_id != decision.person_id:
            message = f"{earlier.by} has already agreed in that capacity. Someone else must, too."
            raise Conflict(message, why="agreed_for", name=earlier.by)
        raise Conflict("You have already agreed. Someone else must, too.", why="already_agreed")
    missing = quorum.missing_roles(request.roles, [*agreed, decision])
    if missing and len(missing) == len(quorum.missing_roles(request.roles, agreed)):
        who = ", ".join(missing)
        raise Conflict(f"Your role has agreed. Still needed: {who}.", why="role_agreed", who=who)
    return not missing


def _record(
    tx: Transaction, goal: Goal, request: Request, decision: Decision, *, ends: bool
) -> None:
    tx.update(request, decisions=[*request.decisions, decision])
    decision = request.decisions[-1]  # as it is stored
    signed = digest(decision)
    event = DecisionRecorded(
        request_id=request.id,
        decision=decision.decision,
        by=decision.by,
        decision_digest=signed,
        final=ends,
    )
    tx.append_event(goal, request.id, event)
    if not ends:
        return
    outcome: Outcome = {"decision": decision.decision, "by": decision.by, "decision_digest": signed}
    if decision.acting_for:
        outcome["acting_for"] = decision.acting_for
    if decision.answer is not None:
        outcome["answer"] = decision.answer
    transitions.end_request(tx, goal, request, RequestStatus.ANSWERED, outcome)
    HANDLERS[request.type].on_ended(tx, goal, request)


def _lost_race(request: Request) -> Conflict:
    assert request.outcome
    decision = request.outcome["decision"]
    by = request.outcome.get("by")
    how = f"{by} decided: {decision}" if by else f"it is {request.status}"
    winner = {"status": request.status, "decision": decision, "by": by, "at": iso(request.ended_at)}
    return Conflict(f"This request has already ended; {how}.", winner=winner, why="already_ended")
