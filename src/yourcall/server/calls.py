"""The commands as calls on one WebSocket, for the SDK.

A frame is a JSON array. The client sends `[id, command, body]` items. The server answers each
with `[id, "ok", reply]` or `[id, "error", problem]`; or, if the caller must wait, with
`[id, "held", reply]` and later `[id, "wake", null]`, when it is worth calling again.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from yourcall.ledger.ledger import Ledger, Outcome
from yourcall.model.accounts import Caller
from yourcall.model.commands import COMMANDS
from yourcall.model.errors import NotFound, RateLimited, YourCallError
from yourcall.model.values import Json, encode, parse
from yourcall.server.identity import bearer
from yourcall.server.streams import accept, while_allowed

_decode_frame = msgspec.json.Decoder(list[tuple[int, str, msgspec.Raw]]).decode
_MOST_UNANSWERED = 1024
_MOST_WATCHED = 100_000
_FORGET = "forget"  # the client no longer waits for the call with this id


async def serve_calls(socket: WebSocket) -> None:
    ledger: Ledger = socket.app.state.ledger
    caller = await accept(socket, lambda: bearer(socket.headers.get("authorization", "")))
    if caller is None:
        return
    line = _Line(ledger, socket, caller)
    try:
        await while_allowed(ledger, caller, socket, line.listen(), line.speak())
    finally:
        line.close()


class _Line:
    def __init__(self, ledger: Ledger, socket: WebSocket, caller: Caller) -> None:
        self._ledger, self._socket, self._caller = ledger, socket, caller
        self._out: list[bytes] = []
        self._has_out, self._has_room = asyncio.Event(), asyncio.Event()
        self._unanswered = 0
        self._watches: dict[int, Callable[[], None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    async def listen(self) -> None:
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            try:
                calls = _decode_frame(message.get("bytes") or message.get("text") or b"")
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                await self._socket.close(1007, "A frame is a JSON array of [id, command, body].")
                return
            self._caller = await self._ledger.callers.identify(self._caller.secret)
            for id_, name, raw in calls:
                # A client that sends faster than it is served or reads slows only itself.
                while self._unanswered + len(self._out) >= _MOST_UNANSWERED:
                    self._has_room.clear()
                    await self._has_room.wait()
                self._take(id_, name, raw)

    async def speak(self) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # the other side has gone
            while await self._has_out.wait():
                self._has_out.clear()
                frame, self._out = b"[%b]" % b",".join(self._out), []
                await self._socket.send({"type": "websocket.send", "bytes": frame})
                self._has_room.set()

    def close(self) -> None:
        self._closed = True
        for cancel in tuple(self._watches.values()):
            cancel()
        for task in self._tasks:
            task.cancel()

    def _take(self, id_: int, name: str, raw: msgspec.Raw) -> None:
        if cancel := self._watches.pop(id_, None):
            cancel()
        if name == _FORGET:
            return
        self._unanswered += 1
        try:
            if (command := COMMANDS.get(name)) is None:
                raise NotFound(f"There is no command {name!r}.")
            if len(self._watches) >= _MOST_WATCHED:
                raise RateLimited(f"One connection may wait for at most {_MOST_WATCHED} things.")
            fields = parse(bytes(raw))
            if command.place == "ledger":
                self._ledger.submit(command, self._caller, fields, partial(self._answer, id_))
            else:
                self._tasks.add(task := asyncio.create_task(self._run(id_, name, fields)))
                task.add_done_callback(self._tasks.discard)
        except YourCallError as error:
            self._answer(id_, Outcome(error))

    async def _run(self, id_: int, name: str, fields: Json) -> None:
        try:
            self._answer(id_, Outcome(await self._ledger.call(name, self._caller, **fields)))
        except YourCallError as error:
            self._answer(id_, Outcome(error))
        except Exception:
            self._answer(id_, Outcome(YourCallError("The server failed. Its log has the cause.")))
            raise

    def _answer(self, id_: int, outcome: Outcome) -> None:
        self._unanswered -= 1
        if isinstance(outcome.value, YourCallError):
            self._say(id_, "error", outcome.value.problem())
        elif not outcome.watched or self._closed:
            self._say(id_, "ok", outcome.value)
        else:
            self._say(id_, "held", outcome.value)
            self._watches[id_] = lambda: None
            cancel = self._ledger.feed.watch(
                outcome.watched, outcome.cursor, lambda: self._wake(id_)
            )
            if id_ in self._watches:  # else it woke at once
                self._watches[id_] = cancel

    def _wake(self, id_: int) -> None:
        self._watches.pop(id_, None)
        if not self._ledger.feed.closed:  # else the connection is about to end, which says it all
            self._say(id_, "wake", None)

    def _say(self, id_: int, kind: str, value: Any) -> None:
        self._out.append(encode((id_, kind, value)))
        self._has_out.set()
