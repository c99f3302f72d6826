"""Whether a grant answers for an action, in place of a person."""

from yourcall.model import conditions, quorum
from yourcall.model.accounts import Account
from yourcall.model.actions import Action
from yourcall.model.goals import Goal
from yourcall.model.grants import Grant
from yourcall.model.states import highest
from yourcall.model.values import Json, derived_id
from yourcall.policy.gate import Ruling
from yourcall.store import grants
from yourcall.store.transaction import Transaction


def is_grantable(action: Action, ruling: Ruling) -> bool:
    """What needs a second look, or a second person, is asked every time."""
    return not (
        action.concerns
        or action.definition.approval
        or ruling.unchecked
        or ruling.risk == "critical"
        or len(ruling.roles) > 1
    )


def shape(action: Action) -> str:
    definition = action.definition
    return derived_id(definition.code, definition.judged_by or sorted(action.arguments))


def covering(tx: Transaction, goal: Goal, action: Action, ruling: Ruling) -> Grant | None:
    found = grants.in_force(tx, goal, action.name) if is_grantable(action, ruling) else ()
    return next((grant for grant in found if _covers(tx, grant, action, ruling)), None)


def use(tx: Transaction, goal: Goal, action: Action, grant: Grant) -> Json:
    """Record that the action starts under this grant. The citation outlives the grant's row."""
    tx.update(grant, uses=grant.uses + 1)
    data = {"grant_id": grant.id, "action_id": action.id, "by": grant.person_name}
    tx.record(goal, "grant_used", grant.id, data)
    return {"id": grant.id, "by": grant.person_name}


def _covers(tx: Transaction, grant: Grant, action: Action, ruling: Ruling) -> bool:
    if grant.shape not in (None, shape(action)) or highest(grant.risk, ruling.risk) != grant.risk:
        return False
    if grant.categories is not None and not {*ruling.categories} <= {*grant.categories}:
        return False
    # It is worth what its maker's word is worth today.
    maker, definition = tx.get(Account, grant.person_id), action.definition
    if (
        not maker
        or maker.disabled
        or not quorum.may_answer(maker, ruling.roles, definition.assignees)
    ):
        return False
    return conditions.holds(grant.bounds, action.arguments, definition.arguments_schema) is True
