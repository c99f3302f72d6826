"""The commands as REST routes. Plain ASGI, since every decision comes through here."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import nullcontext
from typing import NamedTuple, get_args
from urllib.parse import parse_qsl

from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send

from yourcall.ledger.quotas import slots_for
from yourcall.ledger.service import Ledger
from yourcall.model.commands import Command
from yourcall.model.errors import Invalid, TooLarge, YourCallError
from yourcall.model.values import MAX_BODY, Json, convert, encode, parse, too_large
from yourcall.server.identity import bearer
from yourcall.server.problems import problem_response

PREFIX = "/api/v1"
_HEADERS = [(b"content-type", b"application/json"), (b"cache-control", b"no-store")]
_SMALL_BODY = 2**16
_Headers = dict[bytes, bytes]


class _Route(NamedTuple):
    pattern: re.Pattern[str]
    command: Command
    takes_key: bool


def takes_key(command: Command) -> bool:
    """Whether an `Idempotency-Key` means something to it."""
    return "idempotency_key" in (get_args(command.body) or [command.body])[0].__struct_fields__


class Rest:
    def __init__(self, ledger: Ledger, commands: Iterable[Command]) -> None:
        self._ledger = ledger
        self._routes: dict[tuple[str, int], list[_Route]] = defaultdict(list)
        for command in sorted(commands, key=lambda each: each.path.count("{")):
            path = PREFIX + command.path
            route = _Route(compile_path(path)[0], command, takes_key(command))
            self._routes[path.split("/")[3], path.count("/")].append(route)

    def methods(self, path: str) -> list[str]:
        return [route.command.method for route in self._near(path) if route.pattern.match(path)]

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> bool:
        """Answer the request, if it is for a command."""
        for route in self._near(scope["path"]):
            if route.command.method == scope["method"] and (
                match := route.pattern.match(scope["path"])
            ):
                break
        else:
            return False
        try:
            body = encode(await self._run(route, match.groupdict(), scope, receive))
        except YourCallError as error:
            await problem_response(error)(scope, receive, send)
            return True
        headers = [*_HEADERS, (b"content-length", b"%d" % len(body))]
        status = route.command.status
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})
        return True

    def _near(self, path: str) -> list[_Route]:
        if not path.startswith(PREFIX + "/"):
            return []
        return self._routes.get((path.split("/", 4)[3], path.count("/")), [])

    async def _run(self, route: _Route, in_path: Json, scope: Scope, receive: Receive) -> object:
        headers = dict(scope["headers"])
        command = route.command
        token = bearer(headers.get(b"authorization", b"").decode("latin-1"))
        caller = await self._ledger.callers.identify(token)
        command.authorize(caller)
        quota = self._ledger.quota(caller)
        size = int(headers.get(b"content-length", 0))
        with quota.connection():
            is_large = MAX_BODY >= size > _SMALL_BODY or b"transfer-encoding" in headers
            async with quota.uploads if is_large else nullcontext():
                raw = await read_body(size, receive, MAX_BODY)
                if not quota.take(slots := slots_for(len(raw))):
                    await quota.wait(slots, patient=False)
            try:
                self._ledger.charge(command, caller, len(raw))
                body = _body(route, in_path, scope, headers, raw)
                if command.executor == "task" or getattr(body, "wait", False):  # it may last
                    quota.release(slots)
                    slots = 0
                return await self._ledger.execute(command, caller, body)
            finally:
                quota.release(slots)


def _body(route: _Route, in_path: Json, scope: Scope, headers: _Headers, raw: bytes) -> object:
    if has_body := route.command.method not in ("GET", "DELETE"):
        fields = parse(raw.removeprefix(b"\xef\xbb\xbf")) if raw else {}
    else:
        fields = dict(parse_qsl(scope["query_string"].decode("latin-1")))
    for name, value in in_path.items():
        if fields.setdefault(name, value) != value:
            raise Invalid(f"`{name}` is {fields[name]!r}, but the path names {value!r}.")
    if route.takes_key and (key := headers.get(b"idempotency-key")):
        fields["idempotency_key"] = key.decode("latin-1")
    return convert(fields, route.command.body, strict=has_body)


async def read_body(declared_size: int, receive: Receive, limit: int) -> bytes:
    chunks = []
    size = 0
    more = True
    while more and max(size, declared_size) <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Invalid("The body was cut short.")
        chunks.append(message.get("body", b""))
        size = size + len(chunks[-1])
        more = message.get("more_body", False)
    if max(size, declared_size) > limit:
        raise too_large("The body") if limit >= MAX_BODY else TooLarge(f"Over {limit} bytes.")
    return b"".join(chunks)
