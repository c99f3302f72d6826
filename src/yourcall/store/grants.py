"""Queries about grants."""

from yourcall.model.goals import Goal
from yourcall.model.grants import Grant, GrantedNames
from yourcall.store.reader import Reader

_IN_FORCE = "revoked_at IS NULL AND (expires_at IS NULL OR expires_at > ?)"
# A completed goal that has a key can be reopened, and its grants with it.
_GOAL_MAY_GO_ON = (
    "(goal_id IS NULL OR EXISTS (SELECT 1 FROM goals WHERE goals.id = grants.goal_id AND "
    "(ended_at IS NULL OR (status = 'completed' AND key IS NOT NULL))))"
)


def granted_names(reader: Reader) -> GrantedNames:
    return reader.get_or_raise(GrantedNames, "all")


def in_force(reader: Reader, goal: Goal, name: str) -> list[Grant]:
    """The grants for this action that reach into this goal, oldest first."""
    if name not in granted_names(reader).names:
        return []
    scope = "(goal_id = ? OR (goal_id IS NULL AND expires_at > ? AND agent_id = ?))"
    rest = f"WHERE {scope} AND name = ? AND {_IN_FORCE} ORDER BY number"
    return reader.select(Grant, rest, goal.id, reader.now, goal.agent_id, name, reader.now)


def newest(
    reader: Reader, equal: dict[str, str], before: int, limit: int, *, ended: bool
) -> list[Grant]:
    """Those in force, and with `ended` the others too."""
    where: dict[str, object] = {"number < ?": before}
    where |= {f"{column} = ?": value for column, value in equal.items()}
    if not ended:
        where[f"{_IN_FORCE} AND {_GOAL_MAY_GO_ON}"] = reader.now
    rest = f"WHERE {' AND '.join(where)} ORDER BY number DESC LIMIT ?"
    return reader.select(Grant, rest, *where.values(), limit)
