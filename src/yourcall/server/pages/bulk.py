"""Deciding several modest approvals at once, each of them shown in full first."""

import asyncio

from starlette.responses import Response

from yourcall.model import quorum
from yourcall.model.errors import Invalid, YourCallError
from yourcall.model.request_types import (
    Details,
)
from yourcall.model.requests import RequestView, details_of
from yourcall.model.values import Json
from yourcall.server.pages.context import Visit, page, see_other
from yourcall.server.pages.request import read_background
from yourcall.story import answering, cards, requests

_MOST = 50
_TICK = "request-"


def _ticked(names: list[str]) -> list[str]:
    ids = [*dict.fromkeys(name.removeprefix(_TICK) for name in names if name.startswith(_TICK))]
    if not 0 < len(ids) <= _MOST:
        raise Invalid(f"Choose from 1 to {_MOST} requests.", why="choose_some", count=_MOST)
    return ids


async def _review(visit: Visit) -> Response:
    found = [await read_background(visit, id_) for id_ in _ticked([*visit.request.query_params])]
    return await asyncio.to_thread(_lay_out, visit, found)


def _lay_out(visit: Visit, found: list[Json]) -> Response:
    fitting: list[Json] = []
    left_out = []
    for each in found:
        request = each["request"]
        if is_eligible(visit, request):
            fitting.append(each | {"card": requests.card(visit.words, request)})
        else:
            left_out.append((request, _why_not(visit, request)))
    return visit.render("together.html", chosen=fitting, left_out=left_out, decided=None)


async def _decide(visit: Visit) -> Response:
    decision = "approve" if visit.form.get("decision") == "approve" else "reject"
    ids, left_out = _ticked([*visit.form]), []
    for request in [(await read_background(visit, id_))["request"] for id_ in ids]:
        if not is_eligible(visit, request):
            left_out.append((request, _why_not(visit, request)))
            continue
        try:
            await visit.call(
                "decide",
                request_id=request["id"],
                decision=decision,
                in_bulk=True,
                rationale=visit.text("note"),
            )
        except YourCallError as error:
            left_out.append((request, visit.words.error(error)))
    if not left_out:
        return see_other("/", f"all_{decision}")
    decided = visit.words(f"together.{decision}_count", count=len(ids) - len(left_out))
    return visit.render("together.html", 409, chosen=[], left_out=left_out, decided=decided)


def is_eligible(visit: Visit, request: RequestView) -> bool:
    is_plain = quorum.may_decide_in_bulk(request["risk"], details_of(request, Details))
    return is_plain and answering.awaits(visit.caller.account, request)


def _why_not(visit: Visit, request: RequestView) -> str:
    is_open = request["status"] == "pending"
    return visit.words("together.alone") if is_open else cards.ending(visit.words, request)


ROUTES = [page("GET /together", _review), page("POST /together", _decide)]
