"""uvicorn's server, made to stop without dropping a request that has already been sent to it."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import uvicorn

_FIRST_REQUEST_SECONDS = 0.25  # for a connection that is open, and on which nothing has come
_GRACE_SECONDS = 3  # for requests to end, once the commands that were queued are done


class HttpServer(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, drained: Callable[[], Awaitable[object]]) -> None:
        """`drained` waits for the commands that have been queued so far."""
        super().__init__(config)
        self._drained = drained

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to whoever runs us."""
        yield

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """A proxy tries another server if it is refused, but repeats no POST that it has sent.

        uvicorn would reset the connections that it has not yet accepted, or not yet read from.
        """
        loop = asyncio.get_running_loop()
        for connection in self._stop_listening(sockets or []):
            await loop.connect_accepted_socket(self._new_protocol, connection)
        until = loop.time() + _FIRST_REQUEST_SECONDS
        await asyncio.sleep(0)
        while self._has_unread_connection() and loop.time() < until:
            await asyncio.sleep(0.005)
        closing = asyncio.create_task(super().shutdown(sockets))
        await self._drained()  # they are committed in any case, so their callers must be told
        await asyncio.wait([closing], timeout=_GRACE_SECONDS)
        for task in (closing, *self.server_state.tasks):
            task.cancel()

    def _stop_listening(self, listeners: list[socket.socket]) -> list[socket.socket]:
        """Returns the connections that were waiting to be accepted."""
        copies = [listener.dup() for listener in listeners]
        for server in self.servers:
            server.close()
        for listener in listeners:
            listener.close()
        waiting = []
        for copy in copies:
            with copy, suppress(OSError):  # once there is none left
                copy.setblocking(False)
                while True:
                    waiting.append(copy.accept()[0])
        return waiting

    def _new_protocol(self) -> asyncio.Protocol:
        kind: Any = self.config.http_protocol_class
        protocol: asyncio.Protocol = kind(self.config, self.server_state, self.lifespan.state)
        return protocol

    def _has_unread_connection(self) -> bool:
        return any(getattr(each, "cycle", True) is None for each in self.server_state.connections)
