"""Refuses an address or a token that could never work, without showing the token."""

from urllib.parse import urlsplit

from yourcall.model.errors import Invalid, Unauthorized


def check(url: str, token: str | None) -> None:
    if not url.startswith(("http://", "https://")):
        raise Invalid(f"The server's address must begin with http:// or https://, not {url!r}.")
    try:
        host = (parts := urlsplit(url)).hostname
        _ = parts.port
    except ValueError as error:
        raise Invalid(f"The server's address, {url!r}, cannot be read: {error}.") from None
    if not host:
        raise Invalid(f"The server's address, {url!r}, names no host.")
    if token and not (token.isascii() and token.isprintable()):
        raise Unauthorized("The token has a character that no token has. Copy it again.")
