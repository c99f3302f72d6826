"""Every error that yourcall raises on purpose, and its form on the wire (RFC 9457)."""

from http import HTTPStatus
from typing import Any


class YourCallError(Exception):
    """Has a stable `code`. `details["why"]`, if present, names its wording in the catalogue."""

    code = "internal_error"
    status = 500

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details

    def problem(self) -> dict[str, Any]:
        return self.details | {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "code": self.code,
            "detail": str(self),
        }


class Unauthorized(YourCallError):
    """The token or password is missing, wrong, expired or revoked."""

    code = "unauthorized"
    status = 401


class Forbidden(YourCallError):
    """Policy forbids the action, or the caller may not do this."""

    code = "forbidden"
    status = 403


class NotFound(YourCallError):
    """Nothing that the caller may see has this id."""

    code = "not_found"
    status = 404


class WrongMethod(YourCallError):
    """The path exists, but not for this HTTP method."""

    code = "method_not_allowed"
    status = 405


class Conflict(YourCallError):
    """The present state does not allow it. A lost race has `details["winner"]`."""

    code = "conflict"
    status = 409


class GoalFinished(YourCallError):
    """The goal has ended, so nothing new can happen in it."""

    code = "goal_finished"
    status = 409


class TooLarge(YourCallError):
    """A payload is past the size or nesting limit."""

    code = "too_large"
    status = 413


class Invalid(YourCallError):
    """The input is malformed or does not fit."""

    code = "invalid"
    status = 422


class RateLimited(YourCallError):
    """Too many attempts. `details["retry_after"]` is in seconds."""

    code = "rate_limited"
    status = 429


class Unavailable(YourCallError):
    """The server or its database cannot be reached. Nothing gated has run."""

    code = "unavailable"
    status = 503


class UnsupportedProtocol(YourCallError):
    """The SDK and the server have no version of the protocol in common."""

    code = "unsupported_protocol"
    status = 400


class VaultLocked(YourCallError):
    """The vault's master key is missing or wrong. Nothing was changed."""

    code = "vault_locked"
    status = 409


class Rejected(YourCallError):
    """A person said no."""

    code = "rejected"
    status = 409

    @property
    def reason(self) -> str | None:
        """The person's reason, if they gave one."""
        return self.details.get("reason")


class AlreadyDone(YourCallError):
    """Asked again for an approval, a person said that its deed has already been done."""

    code = "already_done"
    status = 409


class Expired(YourCallError):
    """Nobody answered in time. Asking again makes a new request."""

    code = "expired"
    status = 409


class Cancelled(YourCallError):
    """The goal, action or request was stopped."""

    code = "cancelled"
    status = 409


class EndedMidway(GoalFinished, Cancelled):
    """The goal ended between two calls. A moment later the call would have been `Cancelled`."""


class ActionFailed(YourCallError):
    """Another process ran this same call, and it raised there."""

    code = "action_failed"
    status = 409


class NoGoal(YourCallError):
    """An action was called outside a goal, so it did not run."""

    code = "no_goal"
    status = 409


class ResultUnavailable(YourCallError):
    """The action finished earlier, but its result cannot be given again."""

    code = "result_unavailable"
    status = 409


class Pending(BaseException):
    """The wait ran out and everything stays open. Enter the goal again to go on.

    Not an `Exception`, so that `except Exception` cannot turn a wait into a fallback.
    """

    code = "pending"

    def __init__(
        self, request_id: str | None, url: str, may_have_run: bool = False, is_running: bool = False
    ) -> None:
        super().__init__(request_id, url, may_have_run, is_running)
        self.may_have_run = may_have_run
        self.is_running = is_running  # the same call, elsewhere, as far as the server knows
        self.request_id = request_id
        self.url = url

    def __str__(self) -> str:
        if self.is_running:
            return f"Still running elsewhere: {self.url}"
        return f"Still waiting{', and it may have run already' * self.may_have_run}: {self.url}"


_BY_CODE = {error.code: error for error in YourCallError.__subclasses__()}
_STANDARD = ("type", "title", "status", "code", "detail")


def from_problem(problem: dict[str, Any]) -> YourCallError:
    """The error that a server described."""
    details = {key: value for key, value in problem.items() if key not in _STANDARD}
    return _BY_CODE.get(problem["code"], YourCallError)(problem["detail"], **details)
