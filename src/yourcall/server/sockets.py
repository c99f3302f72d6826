"""uvicorn's WebSocket, able to say at once that its peer has gone.

The ASGI message that says so comes several turns of the loop later. A decision that arrives with
the close would overtake it, and start an action for an agent that is dead.
"""

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

CONNECTION = "yourcall.connection"


class WatchedSocket(WebSocketsSansIOProtocol):
    async def run_asgi(self) -> None:
        self.scope["extensions"][CONNECTION] = {"is_closing": self.transport.is_closing}
        await super().run_asgi()
