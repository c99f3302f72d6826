"""A sealed secret, and a person's source of one-time codes."""

from yourcall.model.rows import Row

REFERENCE = "vault:"


class Secret(Row, frozen=True, kw_only=True):
    """Encrypted under a key of its own, which is encrypted under the master key `key_id`."""

    table = "secrets"
    goal_id: str | None
    name: str
    created_at: int
    key_id: str
    wrapped_key: bytes
    ciphertext: bytes


class Authenticator(Row, frozen=True, kw_only=True):
    """A person's source of one-time codes. Its id is theirs."""

    table = "authenticators"
    secret_id: str
    confirmed: bool = False
    last_step: int = 0  # no code of this period or an earlier one is accepted again
    failures: int = 0
    locked_until: int = 0
