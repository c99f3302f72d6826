"""Looking up what a call gave, without making it."""

from typing import Any, TypedDict

from yourcall.ledger import goals, proposals
from yourcall.model.accounts import Caller
from yourcall.model.actions import Action
from yourcall.model.commands import command
from yourcall.store import actions
from yourcall.store.transaction import Transaction


class Found(TypedDict):
    result: Any


@command("POST /actions/find", "agent")
def find_result(tx: Transaction, caller: Caller, body: proposals.Proposal) -> Found:
    """The result of the call that this proposal would be, if that has completed."""
    goal = goals.own(tx, caller, body.goal_id)
    call = proposals.call_key(tx, goal, body)
    first = tx.get(Action, f"{call}-1", within=goal)
    return {"result": first and actions.latest_attempt(tx, call).result}
