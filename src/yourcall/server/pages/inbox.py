"""The inbox: what is waiting, most pressing first."""

from functools import partial
from typing import get_args
from urllib.parse import urlencode

from starlette.responses import Response

from yourcall.model.request_types import RequestType
from yourcall.model.states import LEVELS
from yourcall.observer.inbox import MOST_COUNTED
from yourcall.server.pages import bulk
from yourcall.server.pages.context import Visit, page, see_other
from yourcall.server.pages.extensions import Link
from yourcall.story import answering


async def _inbox(visit: Visit) -> Response:
    filters, words = visit.asked("query", "urgency", "type", "mine"), visit.words
    fields = filters | visit.asked("cursor") | {"mine": "mine" in filters}
    listing = await visit.call("read_inbox", **fields)
    waiting, onward = listing["waiting"], listing["next_cursor"]
    return visit.render(
        "inbox.html",
        **listing,
        count=f"{MOST_COUNTED - 1}+" if waiting >= MOST_COUNTED else str(waiting),
        filters=filters,
        more=onward and "/?" + urlencode(filters | {"cursor": onward}),
        urgencies=[(level, words(f"urgency.{level}")) for level in LEVELS[::-1]],
        may_go_in_bulk=partial(bulk.is_eligible, visit),
        types=[(t, words(f"type.{t}")) for t in get_args(RequestType) if words.has(f"type.{t}")],
    )


async def _next(visit: Visit) -> Response:
    """The most pressing request that waits for this person."""
    listed = (await visit.call("read_inbox", mine=True, limit=20))["requests"]
    waiting = (each for each in listed if answering.awaits(visit.caller.account, each))
    return see_other(next((f"/requests/{each['id']}" for each in waiting), "/"))


ROUTES = [page("GET /", _inbox), page("GET /inbox", _inbox), page("GET /next", _next)]
NAVIGATION = [Link("/", "page.inbox", 10)]
