"""A person's own settings: language, time zone, password and devices."""

from urllib.parse import urlsplit

from starlette.responses import Response

from yourcall.access.preferences import AUTOMATIC, time_zones
from yourcall.model.errors import Forbidden, Invalid, RateLimited
from yourcall.server.identity import is_loopback
from yourcall.server.pages.context import Visit, page, see_other
from yourcall.server.pages.extensions import Link
from yourcall.server.pages.qr import qr_image


async def _profile(visit: Visit, status: int = 200, problem: str | None = None) -> Response:
    return visit.render("profile.html", status, zones=time_zones().values(), problem=problem)


async def _save(visit: Visit) -> Response:
    chosen = {
        name: visit.form.get(name, "").strip() or AUTOMATIC for name in ("language", "timezone")
    }
    try:
        await visit.call("set_preferences", **chosen)
    except Invalid as error:
        return await _profile(visit, error.status, visit.words.error(error))
    return see_other("/settings", "saved")


async def _pair(visit: Visit) -> Response:
    link = await visit.call("create_link", account_id=visit.caller.id, kind="signin")
    unreachable = is_loopback(urlsplit(link["url"]).hostname or "")
    return visit.render(
        "pair.html", link=link, image=qr_image(link["url"]), unreachable=unreachable
    )


async def _password(visit: Visit, status: int = 200, problem: str | None = None) -> Response:
    return visit.render("password.html", status, problem=problem)


async def _change_password(visit: Visit) -> Response:
    typed = {name: visit.form.get(name, "") for name in ("old_password", "new_password")}
    try:
        await visit.call("change_password", **typed)
    except (Forbidden, Invalid, RateLimited) as error:
        return await _password(visit, error.status, visit.words.error(error))
    return see_other("/settings", "password_changed")


ROUTES = [
    page("GET /settings", _profile),
    page("POST /settings", _save),
    page("POST /settings/pair", _pair),
    page("GET /settings/password", _password),
    page("POST /settings/password", _change_password),
]
NAVIGATION = [Link("/settings", "page.settings", 90)]
SETTINGS = [Link("/settings", "profile.title", 10)]
