"""Limits the size of an HTTP request's headers, and how long a request may take to arrive.

uvicorn's httptools parser would buffer any amount, from anyone, and wait for the rest for ever.
"""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_HEADER_BYTES = 2**16
_MIN_BYTES_PER_SECOND = 2048  # bytes a second


def limited_protocol(seconds: float) -> type[HttpToolsProtocol]:
    """A request has so many seconds, and more for as long as its body keeps coming."""
    return type("Bounded", (LimitedHttpProtocol,), {"seconds": seconds})


class LimitedHttpProtocol(HttpToolsProtocol):
    seconds: float
    _held = 0  # bytes since the parser last finished a head or gave a part of a body
    _due: float | None = None  # while a request is awaited or is arriving
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._held += len(data)
        self._await_request()  # any byte stops uvicorn's own timer for an idle connection
        super().data_received(data)
        if self._held > _MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's address and headers are over 64 KiB.")

    def on_message_begin(self) -> None:
        self._await_request()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._held = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._held = 0
        if self._due is not None:
            earned = self._due + len(body) / _MIN_BYTES_PER_SECOND
            self._due = min(earned, self.loop.time() + self.seconds)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._due = None
        super().on_message_complete()

    def _await_request(self) -> None:
        if self._due is None:
            self._due = self.loop.time() + self.seconds
        if self._timer is None:
            self._timer = self.loop.call_later(self.seconds, self._check)

    def _check(self) -> None:
        self._timer = None
        if self._due is None:
            return
        if self.flow.read_paused:
            self._due = self.loop.time() + self.seconds  # it is waiting for us
        if (left := self._due - self.loop.time()) > 0:
            self._timer = self.loop.call_later(left, self._check)
        else:
            self.transport.abort()
