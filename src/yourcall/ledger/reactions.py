"""What follows, in the same transaction, from the events of a goal that workers run."""

import msgspec

from yourcall.ledger.jobs import scheduling
from yourcall.ledger.workflows import engine
from yourcall.model.events import Event
from yourcall.model.goals import Goal
from yourcall.store.transaction import Transaction


def react(tx: Transaction, event: Event) -> None:
    if event.goal_id is None:
        return
    goal = tx.need(Goal, event.goal_id)
    scheduling.react(tx, goal, event)
    if event.name in engine.EVENTS:
        engine.react(tx, goal, event, msgspec.json.decode(event.data))
