"""Setting up one-time codes."""

from starlette.responses import Response

from yourcall.model.errors import Forbidden, Invalid, RateLimited
from yourcall.server.pages.context import Visit, page, see_other
from yourcall.server.pages.extensions import Link
from yourcall.server.pages.qr import qr_image

_PATH = "/settings/codes"


async def _codes(visit: Visit) -> Response:
    return visit.render("codes.html", **await visit.call("get_codes"), seed=None)


async def _set_up(visit: Visit) -> Response:
    status, problem = 200, None
    if "otp" in visit.form:
        try:
            await visit.call("confirm_codes", otp=visit.form["otp"] or " ")
            return see_other(_PATH, "codes_on")
        except (Forbidden, Invalid, RateLimited) as error:
            status, problem = error.status, visit.words.error(error)
    seed = await visit.call("begin_codes")
    shown = {"seed": seed, "image": qr_image(seed["uri"]), "problem": problem}
    return visit.render("codes.html", status, enrolled=False, **shown)


ROUTES = [page(f"GET {_PATH}", _codes), page(f"POST {_PATH}", _set_up)]
SETTINGS = [Link(_PATH, "codes.title", 20)]
