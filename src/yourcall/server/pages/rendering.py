"""Turns a template into a reply, in the reader's language."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from yourcall.model.accounts import Caller
from yourcall.model.errors import YourCallError
from yourcall.model.templates import visible
from yourcall.model.values import digest
from yourcall.story import cards
from yourcall.story.catalogue import Words, pick_language

_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}
_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parents[1] / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["cards"] = cards
_templates.filters["visible"] = visible


def caller_of(request: Request) -> Caller | None:
    return getattr(request.state, "caller", None)


def words_for(request: Request) -> Words:
    caller = caller_of(request)
    chosen = caller.account.language if caller else None
    asked = request.query_params.get("lang")
    return Words(pick_language(asked, chosen, request.headers.get("accept-language")))


def form_token(caller: Caller) -> str:
    """Only a page that was served to this session knows it."""
    return digest("form", caller.secret)


def render(request: Request, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    caller, ledger = caller_of(request), request.app.state.ledger
    page = _templates.get_template(template).render(
        {"problem": None} | values,
        _=words_for(request),
        caller=caller,
        form_token=form_token(caller) if caller else "",
        cursor=getattr(request.state, "cursor", 0),
        now=ledger.clock.now(),
    )
    return HTMLResponse(page, status, _HEADERS)


def error_page(request: Request, error: YourCallError) -> HTMLResponse:
    return render(request, "error.html", error.status, problem=words_for(request).error(error))
