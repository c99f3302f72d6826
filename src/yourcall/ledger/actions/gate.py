"""The gate: takes a pending action to running, to a person, or to a refusal."""

from msgspec.structs import replace

from yourcall.ledger import transitions
from yourcall.ledger.actions import redeploys, stuck_detection
from yourcall.ledger.goals import budgets
from yourcall.ledger.grants import matching
from yourcall.ledger.policy import evaluation, passes
from yourcall.ledger.recovery import lost_history
from yourcall.ledger.requests import opening
from yourcall.model import quorum
from yourcall.model.actions import Action, ActionReply
from yourcall.model.clock import millis
from yourcall.model.concerns import may_have_happened
from yourcall.model.goals import Goal
from yourcall.model.reasons import ActionReason, HeldBy
from yourcall.model.request_types import (
    ActionDetails,
    ApprovalDetails,
)
from yourcall.model.requests import Decision, Request, request_url
from yourcall.model.states import ACTION_MOVES, ActionStatus, GoalStatus
from yourcall.model.templates import LANGUAGES, fill, label
from yourcall.model.values import Json
from yourcall.policy.gate import Ruling
from yourcall.store.transaction import Transaction

# Endings that no process saw happen. The first caller to learn of one is kept in `collected_by`.
_REPORTED_ONCE = (
    ActionReason.EXPIRED,
    ActionReason.PERSON_SAYS_IT_HAPPENED,
    ActionReason.REPORTED_LATE,
)


def evaluate_policy(tx: Transaction, goal: Goal, action: Action, arguments: Json) -> Ruling:
    return evaluation.judge(tx, goal, action.name, action.definition, arguments)


def advance(tx: Transaction, goal: Goal, action: Action, lease: str | None) -> None:
    """Start the action, ask a person for it, or refuse it. Without a lease it never starts.

    This is where an action's approval is spent: starting clears `approved_at`.
    """
    if action.status is not ActionStatus.PENDING:
        return
    budgets.enforce(tx, goal)
    if awaited := _blocking_request(tx, goal, action):
        if action.held_for != awaited.id:
            tx.update(action, held_for=awaited.id)
        return
    if goal.status is not GoalStatus.ACTIVE:
        return
    ruling = evaluate_policy(tx, goal, action, action.arguments)
    ruling = passes.within_limits(tx, goal, action, ruling)
    is_first = action.request_id is None and not action.leases
    if ruling.effect == "forbid":
        evaluation.count_rules(tx, goal, ruling)
        transitions.move_action(
            tx, goal, action, ActionStatus.REJECTED, ActionReason.FORBIDDEN, error=ruling.reason
        )
        return
    grant = None
    is_gated = ruling.effect == "ask" or bool(action.concerns)
    if is_gated:
        agreed = _unspent_agreements(tx, action, ruling)
        is_agreed = agreed and not quorum.missing_roles(ruling.roles, agreed)
        if not is_agreed and not (grant := matching.covering(tx, goal, action, ruling)):
            if is_first:
                evaluation.count_rules(tx, goal, ruling)
            _ask_for_approval(tx, goal, action, ruling, agreed)
            return
    if lease is not None:
        tx.reveal(goal, action.arguments)  # raises if the vault is locked: nothing starts unchecked
        reason = (
            ActionReason.STARTED if action.approved_at is None else ActionReason.STARTED_AS_APPROVED
        )
        if action.definition.evidence and not is_gated:  # nobody saw it, and it can be large
            tx.update(action, definition=replace(action.definition, evidence=None))
        if grant or action.granted:
            tx.update(action, granted=grant and matching.use(tx, goal, action, grant))
        transitions.move_action(
            tx,
            goal,
            action,
            ActionStatus.RUNNING,
            ActionReason.STARTED_BY_GRANT if grant else reason,
            leases=[*action.leases, lease],
            due_at=lease_end(tx),
            started_at=tx.now,
            approved_at=None,
            exposed=action.exposed or action.definition.irreversible or is_gated,
        )
        if is_first:
            evaluation.count_rules(tx, goal, ruling)
        if not is_gated:
            passes.record(tx, goal, action, ruling)


def _ask_for_approval(
    tx: Transaction, goal: Goal, action: Action, ruling: Ruling, agreed: list[Decision]
) -> None:
    if action.approved_at is not None and not agreed:
        reason = ActionReason.APPROVAL_LAPSED
    elif matching.matching(tx, goal, action, ruling):
        reason = ActionReason.REPEAT_NOT_GRANTED
    else:
        reason = ActionReason.NEEDS_APPROVAL
    if action.request_id is None and (
        warnings := lost_history.add_restore_warning(tx, goal, action.run, [])
    ):
        tx.update(action, concerns=action.concerns or warnings)
    ask(tx, goal, action, ApprovalDetails, reason, ruling, agreed)


def _blocking_request(tx: Transaction, goal: Goal, action: Action) -> Request | None:
    """The open request about its goal, if there is one, that keeps a pending action back."""
    if goal.budget_request_id:
        return tx.get_or_raise(Request, goal.budget_request_id)
    return stuck_detection.blocking_request(tx, goal, action)


def _held_by(goal: Goal, awaited: Request | None) -> HeldBy | None:
    if awaited:
        return HeldBy.STUCK if awaited.type == "stuck" else HeldBy.BUDGET
    return None if goal.status is GoalStatus.ACTIVE else HeldBy[goal.status.name]


def lease_end(tx: Transaction) -> int:
    return tx.now + millis(tx.settings.lease_seconds)


def _unspent_agreements(tx: Transaction, action: Action, ruling: Ruling) -> list[Decision]:
    """The unexpired, unspent approvals of exactly what would run now."""
    lapse = millis(tx.settings.approval_lapse_seconds)
    if action.approved_at is None or tx.now - action.approved_at >= lapse:
        return []
    agreed = quorum.agreements(tx.get_or_raise(Request, action.request_id).decisions, action.digest)
    return [decision for decision in agreed if decision.confirmed or ruling.risk != "critical"]


def ask(
    tx: Transaction,
    goal: Goal,
    action: Action,
    type_: type[ActionDetails],
    reason: ActionReason,
    ruling: Ruling,
    agreed: list[Decision],
) -> None:
    """Make the action wait for a person. Those who have `agreed` to it are not asked again."""
    definition = action.definition
    intent = definition.intent
    code_change = None
    if replaced := redeploys.replaced_by(tx, goal, action):
        code_change = redeploys.code_change(tx, replaced, action)
        if replaced.ended_at is None:
            cancel(tx, goal, replaced, ActionReason.SUPERSEDED)
    details = type_(
        action=action.name,
        arguments=action.arguments,
        irreversible=definition.irreversible,
        why_asked=reason,
        intent=intent or None,
        rationale=definition.rationale or None,
        context=definition.context or None,
        impact_analysis=definition.impact_analysis or None,
        rollback_plan=definition.rollback_plan or None,
        context_error=definition.context_error,
        code_change=code_change,
        version=definition.version or None,
        receiver=definition.receiver,
        subagent=definition.subagent,
        categories=[*ruling.categories],
        policy_reason=dict(ruling.reasons or {}),
        judged_by=dict(definition.judged_by or {}),
        evidence=ruling.shown,
        grantable=matching.is_grantable(action, ruling),
        concerns=action.concerns,
        proposed_arguments=None if action.edited is None else action.proposed,
        arguments_schema=definition.arguments_schema or None,
        result_schema=definition.result_schema if action.concerns else None,
    )
    request = opening.open_request(
        tx,
        goal,
        details,
        headline={
            key: fill(intent, action.arguments, key) if intent else label(action.name)
            for key in LANGUAGES
        },
        urgency=ruling.urgency,
        digest=action.digest,
        timeout=definition.timeout_seconds,
        risk=ruling.risk,
        roles=ruling.roles,
        assignees=definition.assignees,
        decisions=agreed,
        action_id=action.id,
        action=action.name,
        parent_id=action.parent_id,
        item_id=action.item_id,
        run=action.run,
    )
    transitions.move_action(
        tx, goal, action, ActionStatus.WAITING, reason, request_id=request.id, approved_at=None
    )


def withdraw_request(tx: Transaction, goal: Goal, action: Action, reason: ActionReason) -> None:
    if action.status is ActionStatus.WAITING:
        opening.withdraw(tx, goal, tx.get_or_raise(Request, action.request_id), reason)


def cancel(
    tx: Transaction, goal: Goal, action: Action, reason: ActionReason, by: str | None = None
) -> None:
    withdraw_request(tx, goal, action, reason)
    transitions.move_action(tx, goal, action, ActionStatus.CANCELLED, reason, by)


def is_lease_holder(action: Action, lease: str | None) -> bool:
    return action.status is ActionStatus.RUNNING and action.leases[-1] == lease


def watch_and_reply(tx: Transaction, goal: Goal, action: Action, lease: str | None) -> ActionReply:
    """Reply with the action. If the caller must wait, wake it at the next change."""
    is_pending = action.status is ActionStatus.PENDING
    awaited = _blocking_request(tx, goal, action) if is_pending else None
    if awaited:
        tx.watch(action.id, goal.id, awaited.id)
    elif action.status in ACTION_MOVES and not is_lease_holder(action, lease):
        tx.watch(action.id, goal.id)
    if action.reason in _REPORTED_ONCE and lease and action.collected_by is None:
        tx.update(action, collected_by=lease)
    return _view(tx, goal, action, lease, awaited)


def _view(
    tx: Transaction, goal: Goal, action: Action, lease: str | None, awaited: Request | None
) -> ActionReply:
    is_pending = action.status is ActionStatus.PENDING
    request = tx.get_or_raise(Request, action.request_id) if action.request_id else None
    decisions = request.decisions if request else []
    if action.held_for:
        decisions = [*tx.get_or_raise(Request, action.held_for).decisions, *decisions]
    request = awaited or request
    public_url = tx.settings.public_url
    return ActionReply(
        id=action.id,
        goal_id=goal.id,
        name=action.name,
        status=action.status,
        reason=action.reason,
        attempt=action.attempt,
        arguments=action.arguments,
        edited=action.edited is not None,
        edit_checked=action.edit_checked,
        lease=lease if is_lease_holder(action, lease) else None,
        lease_seconds=tx.settings.lease_seconds,
        held_by=_held_by(goal, awaited) if is_pending else None,
        awaits_person=bool(awaited) or action.status is ActionStatus.WAITING,
        may_have_run=action.started_at is not None or may_have_happened(action.concerns),
        request_id=request.id if request else None,
        url=request_url(public_url, request.id) if request else f"{public_url}/goals/{goal.id}",
        decisions=decisions,
        result=action.result,
        result_types=action.result_types,
        result_lost=action.result_lost,
        error=action.error,
        credential_ids=goal.secret_ids or [],
    )
