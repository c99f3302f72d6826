"""`/metrics`. It has a token of its own, so that Prometheus holds nothing that could decide."""

from hmac import compare_digest

from starlette.requests import Request
from starlette.responses import Response

from yourcall.model.errors import NotFound, Unauthorized
from yourcall.server.identity import bearer
from yourcall.server.problems import problem_response


async def metrics(request: Request) -> Response:
    state = request.app.state
    if state.scrape is None:
        return problem_response(NotFound("Metrics are off. Set `metrics_token` to turn them on."))
    given = bearer(request.headers.get("authorization", "")) or ""
    if not compare_digest(given.encode(), state.ledger.settings.metrics_token.encode()):
        return problem_response(Unauthorized("Send `metrics_token` as a bearer token."))
    return Response(await state.scrape(), media_type="text/plain; version=0.0.4")
