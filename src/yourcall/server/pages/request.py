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
from yourcall.server.pages.context import PageContext, page, see_other
from yourcall.story import answering, cards, forms, requests, steps
from yourcall.story.cards import Choice

_EVENTS = (
    "request_ended",
    "request_overdue",
    "decision_recorded",
    "asking_allowed_again",
    "execution_state",
)
_MAX_RAW_SIZE = 200_000


async def read_background(ctx: PageContext, request_id: str) -> Json:
    """The request, with its action, similar actions and earlier actions in words."""
    words = ctx.words
    seen = await ctx.call("request_background", request_id=request_id, lang=words.language)
    return {
        "request": seen["request"],
        "own_step": seen["action"] and steps.step(words, seen["action"], in_detail=False),
        "similar": [steps.step(words, action) for action in seen["similar"]],
        "earlier": [steps.step(words, action, in_detail=False) for action in seen["earlier"]],
    }


async def show(ctx: PageContext, error: YourCallError | None = None) -> Response:
    """The page of the request that the path names, with what went wrong if anything did."""
    background = await read_background(ctx, ctx.request.path_params["request_id"])
    request = background["request"]
    person = ctx.caller.account
    shared = {
        "request": request,
        "may_answer": answering.may_answer(person, request),
        "typed": ctx.form,
    }
    events = [name for panel in ctx.extensions.request_panels for name in panel.events]
    more = {
        "codes": await ctx.call("get_codes") if request.get("otp_required") else None,
        "panels": await extensions.render_panels(
            ctx, ctx.extensions.request_panels, request, **shared
        ),
        "events": ",".join([*_EVENTS, *events]),
    }
    # Megabytes of arguments take a second to lay out, which nobody else should wait for.
    return await asyncio.to_thread(_lay_out, ctx, error, background | shared | more)


def _lay_out(ctx: PageContext, error: YourCallError | None, shown: Json) -> Response:
    request = shown["request"]
    card = requests.card(ctx.words, request)
    agreement = cards.agreement(ctx.words, request)
    return ctx.render(
        "request.html",
        error.status if error else 200,
        **shown,
        card=card,
        blocks=[block for block in card.blocks if block not in agreement],
        agreement=agreement,
        edited=_edited(ctx, card.choices),
        has_agreed=answering.has_agreed(ctx.caller.account, request),
        raw=_raw(request),
        problem=ctx.words.error(error) if error else None,
    )


def _raw(request: RequestView) -> str | None:
    """Left out when it is large: the page above it already shows everything."""
    shown = msgspec.json.encode({key: it for key, it in request.items() if key != "action_id"})
    return msgspec.json.format(shown).decode() if len(shown) <= _MAX_RAW_SIZE else None


async def _answer(ctx: PageContext) -> Response:
    request = (await ctx.call("request_background", **ctx.request.path_params))["request"]
    try:
        body = await asyncio.to_thread(_decision, ctx, request)
        for panel in ctx.extensions.request_panels:
            body |= panel.amend(ctx, request, body) if panel.amend else {}
        await ctx.call("decide", request_id=request["id"], **body)
    except YourCallError as error:
        return await show(ctx, error)
    return see_other(f"/requests/{request['id']}")


def _decision(ctx: PageContext, request: RequestView) -> Json:
    form = ctx.form
    choices = requests.card(ctx.words, request).choices
    number = form.get("choice", "")
    choice = next((each for index, each in enumerate(choices) if str(index) == number), None)
    if choice is None:
        raise Invalid("No choice was made.", why="no_such_choice")
    if not choice.form and choice.tone != "danger" and _edited(ctx, choices):
        raise Invalid("Values were changed, and this would ignore them.", why="unused_edit")
    typed = _typed(ctx, int(number), choice)
    note = DETAILS[request["type"]].note_field
    extras = {
        note: ctx.text("note"),
        "conditions": form.get("conditions", "").strip() or None,
        "confirm": fold(form.get("confirm", "")) == ctx.words("request.confirm_word"),
        "otp": "".join(form.get("otp", "").split()) or None,
        "resume": "pause" not in form,
    }
    return {key: it for key, it in extras.items() if it is not None} | requests.answer(
        choice, typed
    )


def _typed(ctx: PageContext, number: int, choice: Choice) -> dict[str, str]:
    return {
        field.name: ctx.form[name]
        for index, field in enumerate(choice.form)
        if (name := f"field-{number}-{index}") in ctx.form
    }


def _edited(ctx: PageContext, choices: list[Choice]) -> list[int]:
    """The numbers of the folded forms in which the person has typed."""
    return [
        number
        for number, choice in enumerate(choices)
        if choice.opener and forms.is_changed(choice.form, _typed(ctx, number, choice))
    ]


async def _allow_again(ctx: PageContext) -> Response:
    request = await ctx.call("allow_again", **ctx.request.path_params)
    return see_other(f"/requests/{request['id']}")


ROUTES = [
    page("GET /requests/{request_id}", show),
    page("POST /requests/{request_id}", _answer),
    page("POST /requests/{request_id}/allow-again", _allow_again),
]
