"""Looking up what a call gave, without making it."""

from typing import Any, TypedDict

from yourcall.ledger.actions import call_keys
from yourcall.ledger.goals import lifecycle
from yourcall.model.accounts import Caller
from yourcall.model.actions import Proposal
from yourcall.model.commands import command
from yourcall.store import actions
from yourcall.store.transaction import Transaction


class Found(TypedDict):
    result: Any


@command("find_result", "POST /actions/find", "agent")
def find_result(tx: Transaction, caller: Caller, body: Proposal) -> Found:
    """The result of the call that this proposal would be, if that has completed."""
    goal = lifecycle.get_and_claim(tx, caller, body.goal_id)
    call, first = call_keys.find(tx, goal, body)
    return {"result": first and actions.latest_attempt(tx, call).result}
