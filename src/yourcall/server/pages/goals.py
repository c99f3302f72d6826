"""The list of goals."""

from starlette.responses import Response

from yourcall.server.pages.context import Visit, page
from yourcall.server.pages.extensions import Link
from yourcall.story.goals import goal_standing


async def _goals(visit: Visit) -> Response:
    only_open = "open" in visit.asked("open")
    listing = await visit.call("list_goals", include_ended=not only_open, **visit.asked("cursor"))
    return visit.render("goals.html", **listing, only_open=only_open, standing=goal_standing)


ROUTES = [page("GET /goals", _goals)]
NAVIGATION = [Link("/goals", "goals.title", 20)]
