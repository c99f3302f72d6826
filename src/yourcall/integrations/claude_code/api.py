"""yourcall's REST API, with a deadline that holds whatever the server does."""

import io
import json
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import SplitResult, urlsplit

from yourcall.settings.paths import find_server

Json = dict[str, Any]
_TIMEOUT_SECONDS = 5.0
_MAX_POLL_SECONDS = 30.0  # well within what proxies allow
_RETRY_SECONDS = 0.5


class ServerUnreachable(Exception):
    """No proper reply came."""


class Refused(Exception):
    """The server answered with a problem."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code


class Api:
    def __init__(self, wait: float) -> None:
        self.url, self._token = find_server()
        self._until = time.monotonic() + wait

    @property
    def seconds_left(self) -> float:
        """Of the time for which people may be waited for."""
        return max(0, self._until - time.monotonic())

    def post(self, path: str, /, **body: Any) -> Json:
        return self._call("POST", path, body, _TIMEOUT_SECONDS)

    def get(self, path: str) -> Json:
        return self._call("GET", path, None, _TIMEOUT_SECONDS)

    def hold(self, path: str, body: Json | None = None) -> Json | None:
        """Wait for a change, for a while. None if the server is away, as over a restart."""
        wait = min(self.seconds_left, _MAX_POLL_SECONDS)
        try:
            if body is None:
                return self._call("GET", f"{path}?wait={wait:.3f}", None, wait + _TIMEOUT_SECONDS)
            return self._call("POST", path, body | {"wait": wait}, wait + _TIMEOUT_SECONDS)
        except ServerUnreachable:
            self.pause()
            return None

    def pause(self) -> None:
        time.sleep(min(self.seconds_left, _RETRY_SECONDS))

    def _call(self, method: str, path: str, body: Json | None, seconds: float) -> Json:
        """On a thread, since a socket's timeout stops neither a name look-up nor a trickle."""
        ending: list[Json | Exception] = []

        def call() -> None:
            try:
                ending.append(self._exchange(method, path, body, seconds))
            except Exception as error:
                ending.append(error)

        thread = threading.Thread(target=call, daemon=True)
        thread.start()
        thread.join(seconds)
        reply = ending[0] if ending else TimeoutError("no reply in time")
        if isinstance(reply, Refused) and reply.code not in ("unavailable", "internal_error"):
            raise reply
        if not isinstance(reply, dict):
            raise ServerUnreachable(f"No proper reply from {self.url} ({type(reply).__name__}).")
        return reply

    def _exchange(self, method: str, path: str, body: Json | None, seconds: float) -> Json:
        """On a bare socket: importing `http.client` would add almost half to the hook's time."""
        address = urlsplit(self.url)
        content = b""
        if body is not None:
            given = {name: value for name, value in body.items() if value is not None}
            content = json.dumps(given, ensure_ascii=False).encode(errors="replace")
        lines = [f"{method} {address.path}/api/v1{path} HTTP/1.1", f"host: {address.netloc}"]
        lines += ["connection: close", f"content-length: {len(content)}"]
        if self._token:
            lines.append(f"authorization: Bearer {self._token}")
        if not all(line.isprintable() for line in lines):
            raise ValueError("the address, the token or an id has a control character")
        with _connect(address, seconds) as line, line.makefile("rb") as incoming:
            line.sendall("\r\n".join([*lines, "", ""]).encode() + content)
            head, _, received = incoming.read().partition(b"\r\n\r\n")
        is_chunked = b"transfer-encoding: chunked" in head.lower()  # a proxy's doing
        reply: Json = json.loads(b"".join(_chunks(received)) if is_chunked else received)
        if int(head.split()[1]) >= 300:
            raise Refused(reply["code"], reply["detail"])
        return reply


def _connect(address: SplitResult, seconds: float) -> socket.socket:
    port = address.port or {"http": 80, "https": 443}[address.scheme]
    plain = socket.create_connection((address.hostname, port), seconds)
    if address.scheme == "http":
        return plain
    import ssl

    return ssl.create_default_context().wrap_socket(plain, server_hostname=address.hostname)


def _chunks(body: bytes) -> Iterator[bytes]:
    stream = io.BytesIO(body)
    while size := int(stream.readline().partition(b";")[0], 16):
        yield stream.read(size)
        stream.readline()
