"""uvicorn's WebSocket, able to do two things without waiting for further turns of the loop."""

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

CONNECTION = "yourcall.connection"


class WatchedSocket(WebSocketsSansIOProtocol):
    async def run_asgi(self) -> None:
        self.scope["extensions"][CONNECTION] = {"socket": self}
        await super().run_asgi()

    @property
    def is_closing(self) -> bool:
        """The ASGI message that says so comes later. A decision that arrives with the close would
        overtake it, and start an action for an agent that is dead."""
        return self.transport.is_closing()

    @property
    def is_writable(self) -> bool:
        return self.writable.is_set() and not (self.close_sent or self.is_closing)

    def write(self, frame: bytes) -> None:
        """For a socket that `is_writable`. The agent then hears ahead of every stream and page."""
        self.conn.send_binary(frame)
        self.transport.write(b"".join(self.conn.data_to_send()))
