"""What follows, in the same transaction, from the events of a goal that workers run."""

from yourcall.ledger import jobs
from yourcall.model.events import Event
from yourcall.model.goals import Goal
from yourcall.store.transaction import Transaction


def react(tx: Transaction, event: Event) -> None:
    jobs.react(tx, tx.need(Goal, event.goal_id), event)
