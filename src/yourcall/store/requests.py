"""Queries about requests."""

from yourcall.model.accounts import Caller
from yourcall.model.errors import NotFound
from yourcall.model.goals import Goal
from yourcall.model.requests import Decision, Request
from yourcall.store.reader import Reader, count_that_fits

_MAX_DECIDED = 1000


def get_authorized(reader: Reader, caller: Caller, request_id: str) -> Request:
    find = reader.by_prefix if caller.is_person else reader.get
    request = find(Request, request_id)
    if request is None or not caller.may_see(request.agent_id):
        raise NotFound(f"There is no request {request_id!r}.", why="no_request")
    return request


def open_in(reader: Reader, goal: Goal, limit: int | None = None) -> list[Request]:
    if not goal.requests_open:
        return []
    rest = "WHERE goal_id = ? AND status = 'pending' ORDER BY number DESC LIMIT ?"
    return reader.select(Request, rest, goal.id, min(goal.requests_open, limit or 2**62))[::-1]


def decided_in(reader: Reader, goal: Goal, limit: int) -> list[Request]:
    """The latest requests that have a decision, oldest first."""
    if not goal.requests:
        return []
    rest = "WHERE goal_id = ? AND decisions != '[]' ORDER BY number DESC LIMIT ?"
    return reader.select(Request, rest, goal.id, limit)[::-1]


def decisions_in(reader: Reader, goal: Goal) -> list[Decision]:
    """What people have decided so far, for an agent that enters the goal. Oldest first."""
    return [
        each for request in decided_in(reader, goal, _MAX_DECIDED) for each in request.decisions
    ]


def due(reader: Reader, by: int, limit: int) -> list[Request]:
    return reader.select(Request, "WHERE due_at <= ? ORDER BY due_at, number LIMIT ?", by, limit)


def page(
    reader: Reader, equal: dict[str, str], after: list[int] | None, limit: int
) -> tuple[list[Request], bool]:
    """Requests whose columns have these values, and whether more follow.

    Pending ones come most pressing first, others newest first. `after` is the rank and number of
    the last one seen. A page ends early once it holds a full payload.
    """
    where = [f"{column} = ?" for column in equal]
    params: list[object] = [*equal.values()]
    if equal.get("status") == "pending":
        order = "rank, number"
        where += ["ended_at IS NULL", "(rank, number) > (?, ?)"]
        params += after or (-1, -1)
    else:
        order = "number DESC"
        where.append("number < ?")
        params.append(after[1] if after else 2**62)
    rest = f"WHERE {' AND '.join(where)} ORDER BY {order} LIMIT ?"
    sizes = [
        size for (size,) in reader.rows(f"SELECT size FROM requests {rest}", *params, limit + 1)
    ]
    count = count_that_fits(sizes, limit)
    return reader.select(Request, rest, *params, count), len(sizes) > count


def partly_agreed(reader: Reader) -> list[Request]:
    """Those that are pending, and have a decision."""
    return reader.select(Request, "WHERE ended_at IS NULL AND rank >= 0 AND decisions != '[]'")
