"""Where a caller's token is found, and which hosts and origins are ours."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from yourcall.model.errors import Forbidden
from yourcall.settings.server import Settings

SESSION_COOKIE = "yourcall_session"


def bearer(authorization: str) -> str | None:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def stream_token(connection: HTTPConnection, settings: Settings) -> str | None:
    """A bearer token, or the session of one of our own pages."""
    if "authorization" in connection.headers:
        return bearer(connection.headers["authorization"])
    require_own_origin(connection, settings)
    return connection.cookies.get(SESSION_COOKIE)


def require_own_origin(connection: HTTPConnection, settings: Settings) -> None:
    origin = connection.headers.get("origin")
    if origin is None:  # a browser leaves it out of some GETs, but then says who sent them
        is_own = connection.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    else:
        host = connection.headers.get("host")
        is_own = origin == settings.public_url or origin.partition("://")[2] == host
    if not is_own:
        raise Forbidden("This came from another site's page.", why="foreign_origin")


def address_of(connection: HTTPConnection) -> str:
    """The caller's own, if a proxy on this machine has passed it on in X-Forwarded-For."""
    return connection.client.host if connection.client else ""


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def is_own_host(host_header: str, public_url: str) -> bool:
    """On loopback, any other name means DNS rebinding by a web page."""
    try:
        name = urlsplit(f"//{host_header}").hostname or ""
    except ValueError:
        return False
    return is_loopback(name) or name == urlsplit(public_url).hostname
