"""The credentials that people give a goal: redeeming them, and keeping them out of the record."""

from collections.abc import Iterator
from typing import Any, TypedDict, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from yourcall.model.accounts import Caller
from yourcall.model.commands import command
from yourcall.model.errors import GoalFinished, NotFound
from yourcall.model.goals import Goal
from yourcall.model.secrets import REFERENCE, Secret, masks, swap
from yourcall.model.values import Body, Id
from yourcall.store.transaction import Transaction
from yourcall.vault import keys, sealing

B = TypeVar("B", bound=Struct)


class OfSecret(Body, frozen=True):
    secret_id: Id
    goal_id: Id | None = None  # if given, only this goal's secrets count


class Redeemed(TypedDict):
    id: str
    name: str
    value: str


def keep(tx: Transaction, goal: Goal, credentials: dict[str, str]) -> dict[str, str]:
    """Seal them, and return the reference to each."""
    ids = {name: sealing.seal(tx, goal, name, value).id for name, value in credentials.items()}
    tx.update(goal, secret_ids=[*(goal.secret_ids or ()), *ids.values()])
    return {name: REFERENCE + id_ for name, id_ in ids.items()}


@command("POST /secrets/{secret_id}/redeem", "agent")
def redeem_secret(tx: Transaction, caller: Caller, body: OfSecret) -> Redeemed:
    """Get a credential that a person gave one of your open goals. Each time is recorded."""
    secret = tx.get(Secret, body.secret_id.removeprefix(REFERENCE))
    goal = tx.need(Goal, secret.goal_id) if secret and secret.goal_id else None
    is_own = goal and goal.agent_id == caller.id and body.goal_id in (None, goal.id)
    if not (secret and goal and is_own and secret.id in (goal.secret_ids or ())):
        raise NotFound(f"None of your goals was given a secret {body.secret_id!r}.")
    if goal.has_ended:
        raise GoalFinished("The goal has ended, and with it the use of its credentials.")
    value = sealing.release(tx, goal, secret, caller.name)
    return {"id": secret.id, "name": secret.name, "value": value}


def masked(tx: Transaction, goal: Goal, value: Any) -> Any:
    return swap(value, masks(_values(tx, goal))) if goal.secret_ids else value


def masked_body(tx: Transaction, goal: Goal, body: B, *fields: str) -> B:
    if not goal.secret_ids:
        return body
    pairs = masks(_values(tx, goal))
    return replace(body, **{name: swap(getattr(body, name), pairs) for name in fields})


def as_ever_masked(tx: Transaction, goal: Goal, value: Any) -> Iterator[Any]:
    """The value as it would have been recorded before each credential was given, and then now."""
    known = [*_values(tx, goal).items()]
    holds_any = swap(value, masks(dict(known))) != value
    for count in range(len(known) + 1 if holds_any else 1):
        yield swap(value, masks(dict(known[:count])))


def _values(tx: Transaction, goal: Goal) -> dict[str, str]:
    ids, known = goal.secret_ids or (), keys.load(tx.settings)
    return {id_: sealing.unseal(tx.settings, tx.need(Secret, id_), known) for id_ in ids}
