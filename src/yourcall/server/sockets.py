"""uvicorn's WebSocket, able to send without waiting for further turns of the loop."""

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

CONNECTION = "yourcall.connection"


class WatchedSocket(WebSocketsSansIOProtocol):
    async def run_asgi(self) -> None:
        self.scope["extensions"][CONNECTION] = {"socket": self}
        await super().run_asgi()

    @property
    def is_writable(self) -> bool:
        return self.writable.is_set() and not (self.close_sent or self.transport.is_closing())

    def write(self, frame: bytes) -> None:
        """For a socket that `is_writable`. The agent then hears ahead of every stream and page."""
        self.conn.send_binary(frame)
        self.transport.write(b"".join(self.conn.data_to_send()))
