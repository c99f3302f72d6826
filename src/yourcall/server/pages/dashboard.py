"""The autonomy figures against their targets."""

from starlette.responses import Response

from yourcall.server.pages.context import Visit, page
from yourcall.server.pages.extensions import Link

_PERIODS = ("7", "30", "90")


async def _dashboard(visit: Visit) -> Response:
    asked = visit.asked("days").get("days")
    days = int(asked) if asked and asked in _PERIODS else 30
    stats = await visit.call("get_stats", days=days)
    return visit.render("dashboard.html", stats=stats, days=days, periods=map(int, _PERIODS))


ROUTES = [page("GET /dashboard", _dashboard)]
NAVIGATION = [Link("/dashboard", "dashboard.title", 30)]
