"""Which addresses the agent's browser may reach, and the proxy that holds it to them.

Chromium sends every connection, redirects and sockets included, through this SOCKS5 proxy. A name
is resolved here, once, so that it cannot be checked as one address and then dialled as another.
"""

import asyncio
import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yourcall.model.errors import Invalid
from yourcall.model.ip_addresses import Address, is_public

_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[a-z0-9_.-]+)(?::([0-9]{1,5}))?")
_CONNECT_SECONDS = 15
_SUCCEEDED = 0
_NOT_ALLOWED = 2
_UNREACHABLE = 4


class Reach:
    """All public addresses, and the private ones that are listed: HOST, HOST:PORT or a CIDR."""

    def __init__(self, allowed: Iterable[str]) -> None:
        self._networks = []
        self._hosts = set[tuple[str, int | None]]()
        for item in map(str.lower, allowed):
            try:
                self._networks.append(ip_network(item))
            except ValueError:
                if (found := _HOST.fullmatch(item)) is None:
                    raise Invalid(
                        f"YOURCALL_BROWSER_ALLOW takes HOST, HOST:PORT or a network such as "
                        f"10.0.0.0/8, not {item!r}."
                    ) from None
                self._hosts.add((found[1].strip("[]"), int(found[2]) if found[2] else None))

    def allows(self, host: str, port: int, address: Address) -> bool:
        listed = {(name, at) for name in (host.lower(), str(address)) for at in (port, None)}
        is_listed = listed & self._hosts or any(address in each for each in self._networks)
        return bool(is_listed) or is_public(address)


class Proxy:
    def __init__(self, reach: Reach) -> None:
        self.refused: str | None = None  # the last HOST:PORT that was out of reach
        self._reach = reach
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self) -> str:
        """Returns its address."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def close(self) -> None:
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._tasks.add(task := asyncio.create_task(self._serve(reader, writer)))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def reply(code: int) -> None:
            writer.write(bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]))

        with suppress(OSError, EOFError, ValueError):
            host, port = await _destination(reader, writer)
            found = await asyncio.get_running_loop().getaddrinfo(
                host, port, type=socket.SOCK_STREAM
            )
            addresses = [ip_address(each[4][0]) for each in found]
            if not (allowed := [it for it in addresses if self._reach.allows(host, port, it)]):
                self.refused = f"{f'[{host}]' if ':' in host else host}:{port}"
                reply(_NOT_ALLOWED)
                return
            for address in sorted(allowed, key=lambda each: each.version):
                try:
                    dialling = asyncio.open_connection(str(address), port)
                    far_reader, far_writer = await asyncio.wait_for(dialling, _CONNECT_SECONDS)
                except OSError:
                    continue
                reply(_SUCCEEDED)
                await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))
                return
            reply(_UNREACHABLE)


async def _destination(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> tuple[str, int]:
    """RFC 1928. Chromium always asks to connect, and names even a numeric host as text."""
    await reader.readexactly((await reader.readexactly(2))[1])
    writer.write(b"\x05\x00")
    *asked, length = await reader.readexactly(5)
    if asked != [5, 1, 0, 3]:
        raise ValueError("not a request to connect to a named host")
    rest = await reader.readexactly(length + 2)
    return rest[:-2].decode("ascii").strip("[]"), int.from_bytes(rest[-2:])


async def _pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        with suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)
                await writer.drain()
    finally:
        writer.close()
