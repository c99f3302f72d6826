"""Who a person's command acts as. Their credential is never written to disk."""

import os
import platform
import re
import sys
import time
from contextlib import suppress
from urllib.parse import quote, urlencode

import click

from yourcall.cli.terminal import words
from yourcall.client.http import Api
from yourcall.model.errors import NotFound, Unauthorized
from yourcall.model.protocol import TERMINAL_USER_AGENT, terminal_code, token_id
from yourcall.settings.paths import find_server

_BROWSER_SECONDS = 600
_POLL_SECONDS = 0.5


def person_api() -> Api:
    """As YOURCALL_TOKEN, or else as whoever signs in now, for this command alone."""
    context = click.get_current_context()
    token = os.environ.get("YOURCALL_TOKEN", "").strip()
    api = context.with_resource(Api(find_server()[0], token))
    api.headers["user-agent"] = TERMINAL_USER_AGENT
    if not token:
        session = sign_in(api, None, in_browser=None if sys.stdin.isatty() else False)
        api.token = session["token"]
        context.call_on_close(lambda: api.call("DELETE", f"/tokens/{session['id']}"))
    return api


def sign_in(api: Api, name: str | None, *, in_browser: bool | None) -> dict[str, str]:
    """Unless told which, in the browser if the server has single sign-on and no name is given."""
    if in_browser is None:
        in_browser = not name and api.post("/login/methods")["single_sign_on"]
    return _in_browser(api) if in_browser else _by_password(api, name)


def _in_browser(api: Api) -> dict[str, str]:
    """The token is made here, and only its hash leaves until a person has agreed to it."""
    import secrets

    api.token = f"yc_{secrets.token_urlsafe(32)}"
    digest = token_id(api.token)
    site = api.post("/login/methods")["url"]
    url = f"{site}/terminal/{digest}?{urlencode({'device': _device() or ''})}"
    click.echo(f"{words()('sso.open_browser', code=terminal_code(digest))}\n  {url}", err=True)
    if sys.stdin.isatty():
        click.launch(url)
    give_up_at = time.monotonic() + _BROWSER_SECONDS
    while time.monotonic() < give_up_at:
        with suppress(Unauthorized):
            api.get("/me")
            return {"id": digest, "token": api.token}
        time.sleep(_POLL_SECONDS)
    raise Unauthorized("Nobody signed this terminal in.", why="terminal_timeout")


def _device() -> str | None:
    return platform.node()[:200] or None


def _by_password(api: Api, name: str | None) -> dict[str, str]:
    try:
        name = name or click.prompt(words()("signin.name"), default="admin", err=True)
        password = click.prompt(words()("signin.password"), hide_input=sys.stdin.isatty(), err=True)
    except click.Abort:
        raise Unauthorized(
            'This needs a person. Run `eval "$(yourcall login)"`, or set YOURCALL_TOKEN.'
        ) from None
    session: dict[str, str] = api.post("/login", name=name, password=password, device=_device())
    return session


def segment(text: str) -> str:
    """Something typed, as one part of a path. A link to something's page stands for its id."""
    if link := re.match(r"https?://[^/]+/(?:requests|goals|schedules)/(\w+)", text.strip()):
        return link[1]
    if not text.strip() or "/" in text:
        raise NotFound(f"{text!r} is not an id. Give one, or its first characters.")
    return quote(text, safe="", errors="replace").replace(".", "%2E")
