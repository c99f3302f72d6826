"""Charging tokens and money to a goal."""

from typing import Annotated

from msgspec import Meta

from yourcall.ledger import transitions
from yourcall.ledger.goals import budgets, lifecycle
from yourcall.model.accounts import Caller
from yourcall.model.budgets import Spend, budget_status
from yourcall.model.commands import command
from yourcall.model.event_types import (
    BudgetSpent,
)
from yourcall.model.values import Json, Key, derived_id, new_id
from yourcall.store.transaction import Transaction

_MAX_TOKENS = 2**53


class Charge(lifecycle.OfGoal, frozen=True):
    """The same `key` in the same `run` is charged once."""

    tokens: Annotated[int, Meta(ge=0, le=_MAX_TOKENS)] = 0
    cost_usd: Annotated[float, Meta(ge=0, le=1e9)] = 0
    key: Key | None = None
    idempotency_key: Key | None = None
    run: Key | None = None


@command("spend", "POST /goals/{goal_id}/spend", "agent")
def spend(tx: Transaction, caller: Caller, body: Charge) -> Json:
    """Record what has been spent, even past the budget, and say how the budget stands."""
    goal = lifecycle.get_and_claim(tx, caller, body.goal_id)
    id_ = goal.id + derived_id(body.run, body.key or body.idempotency_key or new_id())
    if tx.get(Spend, id_, within=goal) is None:
        tx.insert(
            Spend(
                id=id_,
                goal_id=goal.id,
                created_at=tx.now,
                tokens=body.tokens,
                cost_usd=body.cost_usd,
            )
        )
        transitions.count_time(tx, goal)
        tx.update(
            goal,
            used_tokens=min(_MAX_TOKENS, goal.used_tokens + body.tokens),
            used_cost_usd=round(goal.used_cost_usd + body.cost_usd, 9),
        )
        tx.append_event(goal, id_, BudgetSpent(tokens=body.tokens, cost_usd=body.cost_usd))
        budgets.enforce(tx, goal)
    return budget_status(goal.budget, goal.usage(tx.now))
