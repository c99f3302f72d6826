"""An origin: the scheme, host and port that a browser keeps apart from all others."""

import re
from urllib.parse import urlsplit

import idna

_USUAL_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_.-]{1,253}|\[[0-9a-f:.]+\]")


def origin_of(url: str) -> str | None:
    """As a browser writes it, or None for anything but an http(s) address."""
    try:
        parts = urlsplit(url.strip().replace("\\", "/"))
        host = parts.hostname or ""
        port = parts.port
        if not host.isascii():
            host = idna.encode(host, uts46=True).decode()
    except ValueError:
        return None
    host = f"[{host}]" if ":" in host else host
    if parts.scheme not in _USUAL_PORTS or not _HOST.fullmatch(host):
        return None
    return f"{parts.scheme}://{host}" + (
        "" if port in (None, _USUAL_PORTS[parts.scheme]) else f":{port}"
    )


def typed_origin(text: str) -> str | None:
    """Of an address as people type it, where a bare host means https."""
    return origin_of(text if "://" in text else f"https://{text.strip()}")


def without_query(url: str) -> str:
    """The origin and path. The rest of an address often holds a token."""
    return f"{origin_of(url)}{urlsplit(url).path}"


def shown(origin: str) -> str:
    """Plain http keeps its scheme, so that it cannot pass for the real site."""
    return origin.removeprefix("https://")
