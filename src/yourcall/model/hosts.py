"""What the ledger keeps for hosts, such as MCP clients, whose calls have no durable id."""

from yourcall.model.rows import Row
from yourcall.model.values import Json


class HostSession(Row, frozen=True, kw_only=True):
    """The goal that an agent's session works in at present."""

    table = "host_sessions"
    goal_id: str
    last_told: str = ""  # a digest, so that the same news is not sent twice


class OpenCalls(Row, frozen=True, kw_only=True):
    """Calls that are all alike, and whose success nobody has collected yet."""

    table = "open_calls"
    goal_id: str
    calls: dict[str, tuple[str, str]]  # by key: the action's `call`, and who joined it last


class CollectedOutcome(Row, frozen=True, kw_only=True):
    """The outcome of the request with this id has been handed to one caller."""

    table = "collections"
    goal_id: str
    caller: str


class Wakeup(Row, frozen=True, kw_only=True):
    """Something outside yourcall, such as a Temporal workflow, that sleeps until a request ends."""

    table = "wakeups"
    goal_id: str
    queue: str  # of one agent's processes, any of which can wake it
    request_id: str
    sleeper: Json
