"""The inbox: what is waiting, most pressing first."""

from starlette.responses import Response

from yourcall.server.pages.additions import Link
from yourcall.server.pages.visits import Visit, page


async def _inbox(visit: Visit) -> Response:
    cursor = visit.request.query_params.get("cursor")
    listing = await visit.call("list_requests", status="pending", cursor=cursor)
    return visit.render("inbox.html", **listing)


ROUTES = [page("GET /", _inbox), page("GET /inbox", _inbox)]
NAVIGATION = [Link("/", "page.inbox", 10)]
