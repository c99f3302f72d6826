"""Recent tries at a password."""

from yourcall.model.rows import Row


class LoginAttempts(Row, frozen=True, kw_only=True):
    """Its id is a hash of the name or the address that they were for, or of both."""

    table = "password_attempts"
    tries: int
    until: int
