"""One request, and a person's answer to it."""

import asyncio

import msgspec
from starlette.responses import Response

from yourcall.model.accounts import fold
from yourcall.model.errors import Invalid, YourCallError
from yourcall.model.request_types import (
    DETAILS,
)
from yourcall.model.requests import RequestView
from yourcall.model.values import Json
from yourcall.server.pages import extensions
from yourcall.server.pages.context import Visit, page, see_other
from yourcall.story import answering, cards, forms, requests, steps
from yourcall.story.cards import Choice

_EVENTS = (
    "request_ended",
    "request_overdue",
    "decision_recorded",
    "asking_allowed_again",
    "execution_state",
)
_LARGEST_RAW = 200_000


async def read_background(visit: Visit, request_id: str) -> Json:
    """The request, and in words its own action, the like ones and the earlier ones."""
    words = visit.words
    seen = await visit.call("request_background", request_id=request_id, lang=words.language)
    return {
        "request": seen["request"],
        "own_step": seen["action"] and steps.step(words, seen["action"], in_detail=False),
        "similar": [steps.step(words, action) for action in seen["similar"]],
        "earlier": [steps.step(words, action, in_detail=False) for action in seen["earlier"]],
    }


async def show(visit: Visit, error: YourCallError | None = None) -> Response:
    """The page of the request that the path names, with what went wrong if anything did."""
    background = await read_background(visit, visit.request.path_params["request_id"])
    request, person = background["request"], visit.caller.account
    shared = {
        "request": request,
        "may_answer": answering.may_answer(person, request),
        "typed": visit.form,
    }
    events = [name for panel in visit.extensions.request_panels for name in panel.events]
    more = {
        "codes": await visit.call("get_codes") if request.get("otp_required") else None,
        "panels": await extensions.render_panels(
            visit, visit.extensions.request_panels, request, **shared
        ),
        "events": ",".join([*_EVENTS, *events]),
    }
    # Megabytes of arguments take a second to lay out, which nobody else should wait for.
    return await asyncio.to_thread(_lay_out, visit, error, background | shared | more)


def _lay_out(visit: Visit, error: YourCallError | None, shown: Json) -> Response:
    request = shown["request"]
    card, agreement = requests.card(visit.words, request), cards.agreement(visit.words, request)
    return visit.render(
        "request.html",
        error.status if error else 200,
        **shown,
        card=card,
        blocks=[block for block in card.blocks if block not in agreement],
        agreement=agreement,
        edited=_edited(visit, card.choices),
        has_agreed=answering.has_agreed(visit.caller.account, request),
        raw=_raw(request),
        problem=visit.words.error(error) if error else None,
    )


def _raw(request: RequestView) -> str | None:
    """Left out when it is large: the page above it already shows everything."""
    shown = msgspec.json.encode({key: it for key, it in request.items() if key != "action_id"})
    return msgspec.json.format(shown).decode() if len(shown) <= _LARGEST_RAW else None


async def _answer(visit: Visit) -> Response:
    request = (await visit.call("request_background", **visit.request.path_params))["request"]
    try:
        body = await asyncio.to_thread(_decision, visit, request)
        for panel in visit.extensions.request_panels:
            body |= panel.amend(visit, request, body) if panel.amend else {}
        await visit.call("decide", request_id=request["id"], **body)
    except YourCallError as error:
        return await show(visit, error)
    return see_other(f"/requests/{request['id']}")


def _decision(visit: Visit, request: RequestView) -> Json:
    form, choices = visit.form, requests.card(visit.words, request).choices
    number = form.get("choice", "")
    choice = next((each for index, each in enumerate(choices) if str(index) == number), None)
    if choice is None:
        raise Invalid("No choice was made.", why="no_such_choice")
    if not choice.form and choice.tone != "danger" and _edited(visit, choices):
        raise Invalid("Values were changed, and this would ignore them.", why="unused_edit")
    typed = _typed(visit, int(number), choice)
    note = DETAILS[request["type"]].note_field
    extras = {
        note: visit.text("note"),
        "conditions": form.get("conditions", "").strip() or None,
        "confirm": fold(form.get("confirm", "")) == visit.words("request.confirm_word"),
        "otp": "".join(form.get("otp", "").split()) or None,
        "resume": "pause" not in form,
    }
    return {key: it for key, it in extras.items() if it is not None} | requests.answer(
        choice, typed
    )


def _typed(visit: Visit, number: int, choice: Choice) -> dict[str, str]:
    return {
        field.name: visit.form[name]
        for index, field in enumerate(choice.form)
        if (name := f"field-{number}-{index}") in visit.form
    }


def _edited(visit: Visit, choices: list[Choice]) -> list[int]:
    """The numbers of the folded forms in which the person has typed."""
    return [
        number
        for number, choice in enumerate(choices)
        if choice.opener and forms.is_changed(choice.form, _typed(visit, number, choice))
    ]


async def _allow_again(visit: Visit) -> Response:
    request = await visit.call("allow_again", **visit.request.path_params)
    return see_other(f"/requests/{request['id']}")


ROUTES = [
    page("GET /requests/{request_id}", show),
    page("POST /requests/{request_id}", _answer),
    page("POST /requests/{request_id}/allow-again", _allow_again),
]
