"""What agents remember. A fact from a finished action has no row: the action is the record."""

from yourcall.model.rows import AnyText, Row

FACT = "fact-"
# Our own steps that change nothing in the world, and so make no fact.
INNER_STEPS = ("model.turn", "workflow.start", "workflow.end", "workflow.parallel", "workflow.loop")


class Note(Row, frozen=True, kw_only=True):
    """What an agent asked to have remembered. Its id comes from its goal and its text."""

    table = "notes"
    number: int
    goal_id: str
    agent_id: str
    created_at: int
    folded: str  # for searching
    text: AnyText


class Forgotten(Row, frozen=True, kw_only=True):
    """A memory that a person deleted. It keeps a replayed `remember` from bringing a note back."""

    table = "forgotten"
    goal_id: str


class Recall(Row, frozen=True, kw_only=True):
    """What one call of `recall` gave, so that a replay gets the same, less what was deleted."""

    table = "recalls"
    goal_id: str
    memory_ids: list[str]


def fact_id(action_number: int) -> str:
    return f"{FACT}{action_number}"


def fact_number(memory_id: str) -> int | None:
    """The number of the action, if the memory is a fact from one."""
    digits = memory_id.removeprefix(FACT)
    is_fact = digits != memory_id and digits.isascii() and digits.isdigit() and len(digits) < 19
    return int(digits) if is_fact else None
