"""A message that did not arrive, and whether trying again can help."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from yourcall.model.addresses import Problem
from yourcall.model.templates import shorten, visible

TIMEOUT_SECONDS = 20
_PASSING_STATUSES = (408, 425, 429)


class Failure(Exception):
    """`detail` is logged and shown to people, so it must never hold a credential."""

    def __init__(
        self, why: str, detail: str = "", *, passing: bool, retry_after: float | None = None
    ) -> None:
        self.problem = Problem(why, shorten(visible(detail, lines=False)))
        self.passing, self.retry_after = passing, retry_after
        super().__init__(f"{why} ({self.problem.detail})" if detail else why)


def unreachable(error: BaseException) -> Failure:
    """Only the kind of error is kept, since its text may quote a URL with a token in it."""
    kind = type(error).__name__
    return Failure("timeout" if "Timeout" in kind else "unreachable", kind, passing=True)


def from_status(status: int, retry_after: str | None, said: str = "") -> Failure:
    detail = f"HTTP {status}, {said}" if said else f"HTTP {status}"
    if status >= 500 or status in _PASSING_STATUSES:
        return Failure("busy", detail, passing=True, retry_after=_seconds(retry_after))
    return Failure("credentials" if status == 401 else "refused", detail, passing=False)


def _seconds(retry_after: str | None) -> float | None:
    """The header is a number of seconds or a date."""
    if retry_after and retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(retry_after or "").timestamp() - time.time())
    return None
