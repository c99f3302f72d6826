"""On a request about a web page: its picture, the take-over, and what to keep for next time."""

from starlette.responses import Response
from starlette.routing import WebSocketRoute

from yourcall.model import quorum
from yourcall.model.request_types import (
    DETAILS,
    AuthorizationDetails,
    Details,
    PageDetails,
)
from yourcall.model.requests import RequestView, details_of
from yourcall.model.values import Json
from yourcall.server import relay
from yourcall.server.pages.context import PageContext, page
from yourcall.server.pages.extensions import Panel
from yourcall.server.rest import PREFIX

_STANDING_DAYS = ("7", "30", "90")
_PICTURE_HEADERS = {
    "content-security-policy": "sandbox",
    "x-content-type-options": "nosniff",
    "cache-control": "private, no-store",
}


def _their_page(ctx: PageContext, request: RequestView) -> PageDetails | None:
    """The request's details, if it is about a page that was handed to this person."""
    details = details_of(request, Details)
    if not isinstance(details, PageDetails):
        return None
    if details.person_ids:
        return details if ctx.caller.id in details.person_ids else None
    return details if quorum.may_answer(ctx.caller.account, (), request["assignees"]) else None


async def _page(ctx: PageContext, request: RequestView) -> Json | None:
    details = _their_page(ctx, request)
    return {} if details and (request["status"] == "pending" or details.screenshot) else None


async def _keeping(ctx: PageContext, request: RequestView) -> Json | None:
    details = _their_page(ctx, request)
    if details is None or details.intervention_type not in ("login", "payment"):
        return None
    offers = details.offers if isinstance(details, AuthorizationDetails) else []
    may_consent = any(it.kind == "login" and it.origin == details.site for it in offers)
    return {"need": details.intervention_type, "days": _STANDING_DAYS if may_consent else ()}


def _amend(ctx: PageContext, request: RequestView, body: Json) -> Json:
    if not issubclass(DETAILS[request["type"]], PageDetails):
        return {}
    values: Json = {"save": [it for it in ("entered", "state") if f"save_{it}" in ctx.form]}
    if (days := ctx.form.get("standing_days")) in _STANDING_DAYS:
        values["standing_days"] = int(days)
    return {"values": values}


async def _screenshot(ctx: PageContext) -> Response:
    picture = await ctx.call("get_screenshot", **ctx.request.path_params)
    return Response(picture["content"], headers=_PICTURE_HEADERS, media_type="image/jpeg")


REQUEST_PANELS = [
    Panel("take_over.html", _page, "main"),
    Panel("take_over_keeping.html", _keeping, "main", amend=_amend),
]
ROUTES = [
    page("GET /requests/{request_id}/screenshot", _screenshot),
    WebSocketRoute(PREFIX + "/requests/{request_id}/take-over", relay.serve),
]
