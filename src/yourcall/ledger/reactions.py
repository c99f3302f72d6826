"""What follows, in the same transaction, from the events of a goal that workers run."""

import msgspec

from yourcall.ledger import jobs
from yourcall.ledger.flow import running
from yourcall.model.events import Event
from yourcall.model.goals import Goal
from yourcall.store.transaction import Transaction


def react(tx: Transaction, event: Event) -> None:
    if event.goal_id is None:
        return
    goal = tx.need(Goal, event.goal_id)
    jobs.react(tx, goal, event)
    if event.name in running.EVENTS:
        running.react(tx, goal, event, msgspec.json.decode(event.data))
