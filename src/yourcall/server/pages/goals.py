"""The list of goals."""

from starlette.responses import Response

from yourcall.server.pages.context import PageContext, page
from yourcall.server.pages.extensions import Link
from yourcall.story.goals import shown_status


async def _goals(ctx: PageContext) -> Response:
    only_open = "open" in ctx.asked("open")
    listing = await ctx.call("list_goals", include_ended=not only_open, **ctx.asked("cursor"))
    return ctx.render("goals.html", **listing, only_open=only_open, shown_status=shown_status)


ROUTES = [page("GET /goals", _goals)]
NAVIGATION = [Link("/goals", "goals.title", 20)]
