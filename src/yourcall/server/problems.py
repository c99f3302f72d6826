"""Errors as HTTP replies."""

from starlette.responses import Response

from yourcall.model.errors import YourCallError
from yourcall.model.values import encode


def problem_response(error: YourCallError) -> Response:
    headers = {"www-authenticate": "Bearer"} if error.status == 401 else {}
    if "retry_after" in error.details:
        headers["retry-after"] = str(error.details["retry_after"])
    return Response(encode(error.problem()), error.status, headers, "application/problem+json")
