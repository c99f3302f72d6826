"""Limits the head of an HTTP request. uvicorn's fast parser would keep any amount, from anyone."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_LONGEST_HEAD = 2**16


class BoundedHeads(HttpToolsProtocol):
    _held = 0  # bytes since the parser last finished a head or gave a part of a body

    def data_received(self, data: bytes) -> None:
        self._held += len(data)
        super().data_received(data)
        if self._held > _LONGEST_HEAD and not self.transport.is_closing():
            self.send_400_response("The request's address and headers are over 64 KiB.")

    def on_headers_complete(self) -> None:
        self._held = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._held = 0
        super().on_body(body)
