"""A message that did not arrive, and whether trying again can help."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from yourcall.model.addresses import Problem
from yourcall.model.templates import escape_invisible, shorten

TIMEOUT_SECONDS = 20
_TRANSIENT_STATUSES = (408, 425, 429)


class Failure(Exception):
    """`detail` is logged and shown to people, so it must never hold a credential."""

    def __init__(
        self, why: str, detail: str = "", *, transient: bool, retry_after: float | None = None
    ) -> None:
        self.problem = Problem(why, shorten(escape_invisible(detail, lines=False)))
        self.transient = transient
        self.retry_after = retry_after
        super().__init__(f"{why} ({self.problem.detail})" if detail else why)


def unreachable(error: BaseException) -> Failure:
    """Only the kind of error is kept, since its text may quote a URL with a token in it."""
    kind = type(error).__name__
    return Failure("timeout" if "Timeout" in kind else "unreachable", kind, transient=True)


def from_status(status: int, retry_after: str | None, said: str = "") -> Failure:
    detail = f"HTTP {status}, {said}" if said else f"HTTP {status}"
    if status >= 500 or status in _TRANSIENT_STATUSES:
        return Failure("busy", detail, transient=True, retry_after=_seconds(retry_after))
    return Failure("credentials" if status == 401 else "refused", detail, transient=False)


def _seconds(retry_after: str | None) -> float | None:
    """The header is a number of seconds or a date."""
    if retry_after and retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(retry_after or "").timestamp() - time.time())
    return None
