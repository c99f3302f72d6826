"""On a request about a web page: its picture, the take-over, and what to keep for next time."""

from starlette.responses import Response
from starlette.routing import WebSocketRoute

from yourcall.model import quorum
from yourcall.model.values import Json
from yourcall.server import relay
from yourcall.server.pages.context import Visit, page
from yourcall.server.pages.extensions import Panel
from yourcall.server.rest import PREFIX
from yourcall.story.browser_interventions import need_of

_TYPES = ("request_authorization", "ask_human")
_STANDING_DAYS = ("7", "30", "90")
_PICTURE_HEADERS = {
    "content-security-policy": "sandbox",
    "x-content-type-options": "nosniff",
    "cache-control": "private, no-store",
}


def _is_theirs(visit: Visit, request: Json) -> bool:
    if request["type"] not in _TYPES:
        return False
    if request["person_ids"]:
        return visit.caller.id in request["person_ids"]
    return quorum.may_answer(visit.caller.account, (), request["assignees"])


async def _page(visit: Visit, request: Json) -> Json | None:
    has_something = request["status"] == "pending" or "screenshot" in request
    return {} if _is_theirs(visit, request) and has_something else None


async def _keeping(visit: Visit, request: Json) -> Json | None:
    if not _is_theirs(visit, request) or need_of(request) not in ("login", "payment"):
        return None
    return {"need": need_of(request), "days": _STANDING_DAYS if _may_stand(request) else ()}


def _may_stand(request: Json) -> bool:
    offers = request.get("offers", ())
    return any(it["kind"] == "login" and it["origin"] == request["site"] for it in offers)


def _amend(visit: Visit, request: Json, body: Json) -> Json:
    if request["type"] not in _TYPES:
        return {}
    values: Json = {"save": [it for it in ("entered", "state") if f"save_{it}" in visit.form]}
    if (days := visit.form.get("standing_days")) in _STANDING_DAYS:
        values["standing_days"] = int(days)
    return {"values": values}


async def _screenshot(visit: Visit) -> Response:
    picture = await visit.call("get_screenshot", **visit.request.path_params)
    return Response(picture["content"], headers=_PICTURE_HEADERS, media_type="image/jpeg")


REQUEST_PANELS = [
    Panel("take_over.html", _page, "main"),
    Panel("take_over_keeping.html", _keeping, "main", amend=_amend),
]
ROUTES = [
    page("GET /requests/{request_id}/screenshot", _screenshot),
    WebSocketRoute(PREFIX + "/requests/{request_id}/take-over", relay.serve),
]
