"""Queries about work items."""

from contextlib import suppress

from yourcall.model.errors import VaultLocked
from yourcall.model.goals import Goal
from yourcall.model.items import WorkItem, item_row_id
from yourcall.store.reader import Reader
from yourcall.store.transaction import Transaction


def named(tx: Transaction, goal: Goal, name: str | None) -> WorkItem | None:
    if not (name and goal.items):
        return None
    with suppress(VaultLocked):  # its request must be able to end all the same
        name = tx.reveal(goal, name)
    return tx.get(WorkItem, item_row_id(goal, name), within=goal)


def of_goal(reader: Reader, goal: Goal) -> list[WorkItem]:
    """In the order of the plan."""
    if not goal.items:
        return []
    return reader.select(WorkItem, "WHERE goal_id = ? ORDER BY position, name", goal.id)


def delete(tx: Transaction, item: WorkItem) -> None:
    tx.delete(WorkItem, "id = ?", item.id)
