"""What a page handler is given, and the sign-in and CSRF checks before it."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from hmac import compare_digest
from typing import Any, cast
from urllib.parse import parse_qsl, urlencode

from markupsafe import Markup
from starlette.datastructures import URL
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from yourcall.ledger.service import Ledger
from yourcall.model.accounts import Caller
from yourcall.model.errors import Forbidden, Unauthorized
from yourcall.model.values import MAX_BODY
from yourcall.server.identity import SESSION_COOKIE, require_own_origin
from yourcall.server.pages.extensions import Extensions
from yourcall.server.pages.rendering import DONE_COOKIE, form_token, fragment, render, words_for
from yourcall.server.rest import read_body
from yourcall.story.catalogue import Words


@dataclass
class PageContext:
    request: Request
    ledger: Ledger
    caller: Caller
    words: Words
    form: dict[str, str]  # what was posted

    @property
    def extensions(self) -> Extensions:
        return cast(Extensions, self.request.app.state.extensions)

    async def call(self, command: str, /, **fields: Any) -> Any:
        return await self.ledger.call(command, self.caller, **fields)

    def asked(self, *names: str) -> dict[str, str]:
        """Those of these parameters that the address gives a value."""
        given = self.request.query_params
        return {name: value for name in names if (value := given.get(name, "").strip())}

    def text(self, name: str) -> str | None:
        """What was typed into a field of several lines, if anything."""
        return self.form.get(name, "").replace("\r\n", "\n").strip() or None

    def render(self, template: str, status: int = 200, /, **values: object) -> Response:
        return render(self.request, template, status, **values)

    def fragment(self, template: str, /, **values: object) -> Markup:
        return fragment(self.request, template, **values)


def page(route: str, show: Callable[[PageContext], Awaitable[Response]]) -> Route:
    """A route like "GET /inbox", for people who have signed in. A POST must carry the token."""
    method, path = route.split()

    async def endpoint(request: Request) -> Response:
        ledger: Ledger = request.app.state.ledger
        try:
            caller = await ledger.callers.identify(request.cookies.get(SESSION_COOKIE))
        except Unauthorized:
            # What was posted is lost, so the person goes back to the page that held the form.
            wanted = request.url if method == "GET" else URL(request.headers.get("referer", ""))
            return see_other("/login?" + urlencode({"next": wanted.path}))
        if not caller.is_person:
            raise Forbidden("These pages are for people.")
        # Taken before anything is read, so that the page's stream misses nothing.
        request.state.caller = caller
        request.state.cursor = ledger.feed.last
        form = await read_form(request, 3 * MAX_BODY) if method == "POST" else {}
        given = form.get("form_token", "").encode()
        if method == "POST" and not compare_digest(given, form_token(caller).encode()):
            raise Forbidden("The form's token is missing or wrong.", why="stale_form")
        return await show(PageContext(request, ledger, caller, words_for(request), form))

    return Route(path, endpoint, methods=[method])


async def read_form(request: Request, limit: int) -> dict[str, str]:
    require_own_origin(request, request.app.state.ledger.settings)
    body = await read_body(int(request.headers.get("content-length", 0)), request.receive, limit)
    return dict(parse_qsl(body.decode("latin-1"), keep_blank_values=True))


def own_path(wanted: str) -> str:
    """`wanted` if it is a path on this site, and otherwise the inbox."""
    return wanted if re.fullmatch(r"(/[\w-]+)+(\?[\w=&%+.~-]*)?", wanted, re.ASCII) else "/"


def see_other(path: str, done: str | None = None) -> Response:
    """`done` names a sentence in the catalogue's `[done]`, which the next page shows once."""
    response = RedirectResponse(path, 303)
    if done:
        response.set_cookie(DONE_COOKIE, done, 60, httponly=True)
    return response
