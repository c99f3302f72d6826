"""One request, and a person's answer to it."""

import json

import msgspec
from starlette.responses import Response

from yourcall.model import quorum
from yourcall.model.accounts import fold
from yourcall.model.errors import Invalid, YourCallError
from yourcall.model.values import Json
from yourcall.server.pages import additions
from yourcall.server.pages.visits import Visit, page, see_other
from yourcall.story import requests

_PANELS = "REQUEST_PANELS"
_EVENTS = ("request_ended", "request_overdue", "decision_recorded", "asking_allowed_again")


async def _read(visit: Visit) -> Json:
    view: Json = await visit.call("get_request", **visit.request.path_params)
    return view


async def show(visit: Visit, error: YourCallError | None = None) -> Response:
    """The page of the request that the path names, with what went wrong if anything did."""
    request = await _read(visit)
    roles, assignees = request["required_approvals"], request["assignees"]
    may_answer = quorum.may_answer(visit.caller.account, roles, assignees)
    shared = {"request": request, "may_answer": may_answer, "typed": visit.form}
    events = [name for panel in additions.declared(_PANELS) for name in panel.events]
    return visit.render(
        "request.html",
        error.status if error else 200,
        **shared,
        panels=await additions.panels(visit, _PANELS, request, **shared),
        events=",".join([*_EVENTS, *events]),
        card=requests.card(visit.words, request),
        raw=json.dumps(msgspec.to_builtins(request), ensure_ascii=False, indent=2),
        problem=visit.words.error(error) if error else None,
    )


async def _answer(visit: Visit) -> Response:
    request, form = await _read(visit), visit.form
    choices = dict(enumerate(requests.card(visit.words, request).choices))
    try:
        number = form.get("choice", "")
        choice = next((each for index, each in choices.items() if str(index) == number), None)
        if choice is None:
            raise Invalid("No choice was made.", why="no_such_choice")
        typed = {
            field.name: form[name]
            for index, field in enumerate(choice.form)
            if (name := f"field-{number}-{index}") in form
        }
        note = "additional_context" if request["type"] == "clarification" else "rationale"
        extras = {
            note: form.get("note", "").replace("\r\n", "\n").strip() or None,
            "confirm": fold(form.get("confirm", "")) == visit.words("request.confirm_word"),
        }
        body = requests.answer(choice, typed) | extras
        for panel in additions.declared(_PANELS):
            body |= panel.amend(visit, request, body) if panel.amend else {}
        decided = await visit.call("decide", request_id=request["id"], **body)
        for panel in additions.declared(_PANELS):
            if panel.after:
                await panel.after(visit, decided)
    except YourCallError as error:
        return await show(visit, error)
    return see_other(f"/requests/{request['id']}")


async def _allow_again(visit: Visit) -> Response:
    request = await visit.call("allow_again", **visit.request.path_params)
    return see_other(f"/requests/{request['id']}")


ROUTES = [
    page("GET /requests/{request_id}", show),
    page("POST /requests/{request_id}", _answer),
    page("POST /requests/{request_id}/allow-again", _allow_again),
]
