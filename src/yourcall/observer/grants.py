"""Lists of grants."""

from typing import TypedDict

from yourcall.model.accounts import Caller
from yourcall.model.commands import command
from yourcall.model.grants import GrantView, grant_view
from yourcall.model.values import Body, Id, PageSize
from yourcall.observer.paging import read_cursor, write_cursor
from yourcall.store import goals, grants
from yourcall.store.reader import Reader


class GrantFilter(Body, frozen=True):
    goal_id: Id | None = None
    request_id: Id | None = None
    include_ended: bool = False
    limit: PageSize = 50
    cursor: Id | None = None


class GrantPage(TypedDict):
    grants: list[GrantView]
    next_cursor: str | None


@command("list_grants", "GET /grants", "person", on="reader")
def list_grants(reader: Reader, caller: Caller, body: GrantFilter) -> GrantPage:
    """List the grants in force, newest first."""
    goal_id = body.goal_id and goals.get_authorized(reader, caller, body.goal_id).id
    [before] = read_cursor(body.cursor, 1) if body.cursor else [2**62]
    equal = {"goal_id": goal_id, "request_id": body.request_id}
    given = {column: value for column, value in equal.items() if value}
    found = grants.newest(reader, given, before, body.limit + 1, ended=body.include_ended)
    shown = found[: body.limit]
    return {
        "grants": [grant_view(grant) for grant in shown],
        "next_cursor": write_cursor(shown[-1].number) if len(found) > len(shown) else None,
    }
