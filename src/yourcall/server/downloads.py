"""Attached files. A browser saves them and never shows them, since an agent wrote them."""

from collections.abc import AsyncIterator
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response, StreamingResponse

from yourcall.ledger.service import Ledger
from yourcall.model.errors import Unauthorized
from yourcall.model.templates import escape_invisible
from yourcall.server.identity import stream_token


async def download(request: Request) -> Response:
    ledger: Ledger = request.app.state.ledger
    try:
        caller = await ledger.callers.identify(stream_token(request, ledger.settings))
    except Unauthorized:
        if "authorization" in request.headers:
            raise
        return RedirectResponse("/login?" + urlencode({"next": request.url.path}), 303)
    first = await ledger.call("read_attachment", caller, **request.path_params)

    async def content() -> AsyncIterator[bytes]:
        yield first["content"]
        for part in range(1, first["parts"]):
            more = await ledger.call("read_attachment", caller, part=part, **request.path_params)
            yield more["content"]

    name = quote(escape_invisible(first["name"], lines=False), safe="")
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{name}",
        "content-length": str(first["size"]),
        "content-security-policy": "sandbox",
        "x-content-type-options": "nosniff",
        "cache-control": "no-store",
    }
    return StreamingResponse(content(), headers=headers, media_type="application/octet-stream")
