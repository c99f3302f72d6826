"""Queries about what hosts run."""

from yourcall.model.actions import Action
from yourcall.model.goals import Goal
from yourcall.store.reader import Reader

_LATELY = 200


def lately_unreported(reader: Reader, goal: Goal) -> list[Action]:
    """Those among the goal's latest actions whose host never said how they went."""
    latest = "SELECT number FROM actions WHERE goal_id = ? ORDER BY number DESC LIMIT ?"
    rest = f"WHERE number IN ({latest}) AND reason = 'unreported'"
    return reader.select(Action, rest, goal.id, _LATELY)
