"""The inbox's queries. None reads more than a window of the pending requests, however many."""

from collections.abc import Sequence
from typing import NamedTuple

from yourcall.model.requests import Request
from yourcall.store import searching
from yourcall.store.reader import Reader, placeholders

SortKey = tuple[int, int]  # a request's rank and number
_PENDING = "FROM requests WHERE ended_at IS NULL AND (rank, number) > (?, ?)"
_ORDER = "ORDER BY rank, number"
_MAX_SEARCHED_BYTES = 8192
_NAMES = "goal_title || ' ' || coalesce(agent_name, '')"
_SAID = (
    "'[' || headline || "
    f"CASE WHEN size <= {_MAX_SEARCHED_BYTES} THEN ',' || packet ELSE '' END || ']'"
)


class Candidate(NamedTuple):
    rank: int
    number: int
    size: int
    roles: str  # JSON
    assignees: str  # JSON
    names: str  # of the goal and the agent
    said: str  # JSON: the headline, and the details unless they are large


def count_up_to(reader: Reader, most: int) -> int:
    sql = f"SELECT count(*) FROM (SELECT 1 {_PENDING} {_ORDER} LIMIT ?) AS first"
    return int(reader.rows(sql, -1, -1, most)[0][0])


def window_end(reader: Reader, after: SortKey, size: int) -> SortKey | None:
    """The last of the next `size` pending requests, if any follow it."""
    found = reader.rows(
        f"SELECT rank, number {_PENDING} {_ORDER} LIMIT 2 OFFSET ?", *after, size - 1
    )
    return (found[0][0], found[0][1]) if len(found) == 2 else None


def candidates(
    reader: Reader, after: SortKey, window: int, type_: str | None, words: Sequence[str]
) -> list[Candidate]:
    """Of the next `window`, those of this type that may have these words, most pressing first."""
    matching, patterns = searching.perhaps_containing("names || said", words)
    texts = f"{_NAMES} AS names, {_SAID} AS said" if words else "'' AS names, '[]' AS said"
    inner = (
        f"SELECT rank, number, size, roles, assignees, type, {texts} {_PENDING} {_ORDER} LIMIT ?"
    )
    sql = (
        f"SELECT {', '.join(Candidate._fields)} FROM ({inner}) AS next "
        f"WHERE type = coalesce(?, type){matching} {_ORDER}"
    )
    return [Candidate(*row) for row in reader.rows(sql, *after, window, type_, *patterns)]


def numbered(reader: Reader, numbers: Sequence[int]) -> list[Request]:
    found = (
        reader.select(Request, f"WHERE number IN ({placeholders(numbers)})", *numbers)
        if numbers
        else []
    )
    return sorted(found, key=lambda request: (request.rank, request.number))
