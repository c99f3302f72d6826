"""Queries about actions."""

from yourcall.model.accounts import Caller
from yourcall.model.actions import Action
from yourcall.model.errors import NotFound
from yourcall.model.goals import Goal
from yourcall.model.reasons import ActionReason
from yourcall.model.secrets import REFERENCE
from yourcall.store.reader import Reader, placeholders


def get_authorized(reader: Reader, caller: Caller, action_id: str) -> tuple[Goal, Action]:
    if action := reader.get(Action, action_id):
        goal = reader.get_or_raise(Goal, action.goal_id)
        if caller.may_see(goal):
            return goal, action
    raise NotFound(f"There is no action {action_id!r}.")


def latest_attempt(reader: Reader, call: str) -> Action:
    """Of a call that has been made. Its first attempt counts them all."""
    return reader.get_or_raise(
        Action, f"{call}-{reader.get_or_raise(Action, f'{call}-1').attempts}"
    )


def open_in(reader: Reader, goal: Goal) -> list[Action]:
    if not goal.actions_open:
        return []
    rest = "WHERE goal_id = ? AND ended_at IS NULL ORDER BY number DESC LIMIT ?"
    return reader.select(Action, rest, goal.id, goal.actions_open)[::-1]


def unmatched(reader: Reader, action: Action, limit: int) -> list[Action]:
    """Exposed calls of the same name that earlier entries began and this one has not made."""
    rest = (
        "WHERE exposed AND goal_id = ? AND name = ? AND entry < ? AND coalesce(run, '') = ? "
        "ORDER BY entry DESC LIMIT ?"
    )
    scope = action.goal_id, action.name, action.entry, action.run or ""
    return reader.select(Action, rest, *scope, limit)


def with_gated_calls_within(reader: Reader, goal: Goal, name: str, run: str | None) -> list[Action]:
    """Oldest first: those of this name in which a call is open, or was asked about or exposed."""
    parents = (
        "SELECT substr(parent_id, 1, length(call)) FROM actions WHERE goal_id = ? "
        "AND (ended_at IS NULL OR exposed OR request_id IS NOT NULL)"
    )
    rest = (
        "WHERE goal_id = ? AND name = ? AND coalesce(run, '') = ? "
        f"AND (ended_at IS NULL OR status = 'completed') AND call IN ({parents}) "
        "ORDER BY number LIMIT 1000"
    )
    return reader.select(Action, rest, goal.id, name, run or "", goal.id)


def confirmed_twins(reader: Reader, action: Action) -> list[Action]:
    """The latest identical call of the goal that was cut off, and that a person said happened."""
    rest = (
        "WHERE exposed AND digest = ? AND goal_id || '' = ? AND reason = ? "
        "ORDER BY number + 0 DESC LIMIT 1"
    )
    reason = ActionReason.PERSON_SAYS_IT_HAPPENED.value
    return reader.select(Action, rest, action.digest, action.goal_id, reason)


def twins_in_other_calls(reader: Reader, action: Action) -> list[Action]:
    """The latest identical call of the goal that has begun within another call than this one's."""
    rest = (
        "WHERE exposed AND goal_id = ? AND name = ? AND fingerprint = ? AND parent_id != ? "
        "ORDER BY number + 0 DESC LIMIT 1"
    )
    scope = action.goal_id, action.name, action.fingerprint, action.parent_id
    return reader.select(Action, rest, *scope)


def ended_after(reader: Reader, action: Action, limit: int) -> list[Action]:
    """The latest other calls that the goal made after this call's first attempt, and has ended."""
    first = reader.get_or_raise(Action, f"{action.call}-1")
    rest = (
        "WHERE goal_id = ? AND number > ? AND ended_at IS NOT NULL AND call != ? "
        "ORDER BY number DESC LIMIT ?"
    )
    return reader.select(Action, rest, action.goal_id, first.number, action.call, limit)[::-1]


def due(reader: Reader, by: int, limit: int) -> list[Action]:
    return reader.select(Action, "WHERE due_at <= ? ORDER BY due_at LIMIT ?", by, limit)


def first_attempts_with_masks(reader: Reader, goal: Goal, name: str, until: int) -> list[Action]:
    rest = "WHERE goal_id = ? AND number <= ? AND name = ? AND attempt = 1 AND proposed LIKE ?"
    return reader.select(Action, rest, goal.id, until, name, f"%«{REFERENCE}%")


def identical(reader: Reader, goal: Goal, action: Action, digests: list[str]) -> list[Action]:
    """Some of the agent's other calls that would run just the same, and have begun or may."""
    of_agent = "SELECT 1 FROM goals WHERE goals.id = goal_id AND agent_id = ?"
    rest = (
        f"WHERE (exposed OR approved_at IS NOT NULL) AND digest IN ({placeholders(digests)}) "
        f"AND call != ? AND (exposed OR ended_at IS NULL) AND EXISTS ({of_agent}) "
        "ORDER BY number + 0 DESC LIMIT 20"
    )
    return reader.select(Action, rest, *digests, action.call, goal.agent_id)


def approved(reader: Reader) -> list[Action]:
    """Those whose approval is unspent."""
    rest = (
        "WHERE approved_at IS NOT NULL AND ended_at IS NULL AND goal_id IN "
        "(SELECT id FROM goals WHERE ended_at IS NULL AND actions_open > 0) ORDER BY number + 0"
    )
    return reader.select(Action, rest)


def left_unstarted(reader: Reader, action: Action, limit: int) -> list[Action]:
    """Calls of the same name that people were asked for, and that this entry has not made."""
    rest = (
        "WHERE goal_id = ? AND ended_at IS NULL AND name = ? AND entry < ? AND NOT exposed "
        "AND request_id IS NOT NULL AND coalesce(run, '') = ? ORDER BY number LIMIT ?"
    )
    scope = action.goal_id, action.name, action.entry, action.run or ""
    return reader.select(Action, rest, *scope, limit)
