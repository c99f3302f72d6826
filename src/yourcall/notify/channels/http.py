"""Calls to other servers, kept out of the log, where their URLs would give tokens away."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import httpx2
import msgspec

from yourcall import __version__
from yourcall.model.values import Json
from yourcall.notify.failures import TIMEOUT_SECONDS, Failure, from_status, unreachable
from yourcall.settings.paths import LOOPBACK

T = TypeVar("T")
_MAX_REPLY_LENGTH = 4 * 2**20
_is_sending = ContextVar("is_sending", default=False)

for _name in ("apprise", "httpx2", "urllib3.connectionpool", "websockets.client"):
    logging.getLogger(_name).addFilter(lambda record: not _is_sending.get())


@contextmanager
def unlogged() -> Iterator[None]:
    token = _is_sending.set(True)
    try:
        yield
    finally:
        _is_sending.reset(token)


async def on_thread(work: Callable[[], T]) -> T:
    """On a thread of its own: one that hangs must neither fill a pool nor delay our exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            with unlogged():
                future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    return await asyncio.wrap_future(future)


class Reply(NamedTuple):
    status: int
    retry_after: str | None
    content: bytes

    def json(self) -> Json:
        try:
            return msgspec.json.decode(self.content, type=Json)
        except (msgspec.DecodeError, UnicodeDecodeError):
            if self.status == 200:
                raise Failure("unreadable", transient=True) from None
            raise self.failure() from None

    def failure(self, said: str = "") -> Failure:
        return from_status(self.status, self.retry_after, said)


class Http:
    """A pool of connections for each host, so that a slow one takes none from the others."""

    def __init__(self) -> None:
        self._clients: dict[tuple[str, str, str], httpx2.AsyncClient] = {}

    async def post(
        self, url: str, content: bytes, headers: dict[str, str], hold: float = 0, **extensions: Any
    ) -> Reply:
        """Follows no redirect. `hold` is how long the server was asked to keep its answer back."""
        headers = {"content-type": "application/json; charset=utf-8"} | headers
        try:
            client = self._client(url, headers.get("host", ""))
            with unlogged():
                async with (
                    asyncio.timeout(TIMEOUT_SECONDS + hold),
                    client.stream(
                        "POST", url, content=content, headers=headers, extensions=extensions
                    ) as reply,
                ):
                    body = bytearray()
                    async for chunk in reply.aiter_raw():
                        body += chunk
                        if len(body) > _MAX_REPLY_LENGTH:
                            break
        except AttributeError:  # from anyio on uvloop, if the server resets a new connection
            raise unreachable(ConnectionResetError()) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ImportError) as error:
            raise unreachable(error) from None  # ImportError: the proxy is SOCKS, without socksio
        return Reply(reply.status_code, reply.headers.get("retry-after"), bytes(body))

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    def _client(self, url: str, name: str) -> httpx2.AsyncClient:
        parts = urlsplit(url)
        if (key := (parts.scheme, parts.netloc, name)) not in self._clients:
            self._clients[key] = httpx2.AsyncClient(
                timeout=None,
                cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
                trust_env=parts.hostname not in LOOPBACK,
                verify=parts.scheme == "https",  # plain HTTP has no use for the slow-loading roots
                headers={"user-agent": f"yourcall/{__version__}", "accept-encoding": "identity"},
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=16),
            )
        return self._clients[key]
