"""The commands as calls on one WebSocket, for the SDK.

A frame is a JSON array. The client sends `[id, command, body]` items. The server answers each
with `[id, "ok", reply]` or `[id, "error", problem]`; or, if the caller must wait, with
`[id, "held", reply]` and later `[id, "wake", null]`, when it is worth calling again.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from yourcall.ledger.quotas import slots_for
from yourcall.ledger.service import Ledger, Outcome
from yourcall.model.accounts import Caller
from yourcall.model.commands import COMMANDS
from yourcall.model.errors import (
    NotFound,
    RateLimited,
    Unavailable,
    UnsupportedProtocol,
    YourCallError,
)
from yourcall.model.protocol import SUPPORTED
from yourcall.model.values import Json, encode, parse
from yourcall.server.identity import bearer
from yourcall.server.problems import problem_response
from yourcall.server.streams import accept, while_allowed

_Frame = Annotated[list[tuple[int, str, msgspec.Raw]], msgspec.Meta(max_length=10_000)]
_decode_frame = msgspec.json.Decoder(_Frame).decode
_MAX_UNSENT_BYTES = 16 * 2**20
_UNREAD = Unavailable("Too many replies are unread. Read them, and send this call again.").problem()
_MAX_UNANSWERED = 1024
_MAX_WATCHED = 100_000
_FORGET = "forget"  # the client no longer waits for the call with this id


async def serve_calls(socket: WebSocket) -> None:
    ledger: Ledger = socket.app.state.ledger
    offered = socket.scope["subprotocols"]
    agreed = next((version for version in SUPPORTED if version in offered), None)
    if offered and agreed is None:
        error = UnsupportedProtocol(
            f"The client speaks {', '.join(offered)[:100]}, and this server speaks "
            f"{', '.join(SUPPORTED)}. Upgrade the server."
        )
        await socket.send_denial_response(problem_response(error))
        return
    caller = await accept(socket, lambda: bearer(socket.headers.get("authorization", "")), agreed)
    if caller is None:
        return
    calls = _CallSocket(ledger, socket, caller)
    try:
        await while_allowed(ledger, caller, socket, calls.receive_loop(), calls.send_loop())
    finally:
        calls.close()


class _CallSocket:
    def __init__(self, ledger: Ledger, socket: WebSocket, caller: Caller) -> None:
        self._ledger = ledger
        self._socket = socket
        self._caller = caller
        self._out: list[bytes] = []
        self._has_out = asyncio.Event()
        self._has_room = asyncio.Event()
        self._unanswered = self._unsent_bytes = 0
        self._quota = ledger.quota(caller)
        self._watches: dict[int, Callable[[], None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    async def receive_loop(self) -> None:
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            try:
                calls = _decode_frame(message.get("bytes") or message.get("text") or b"")
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                await self._socket.close(1007, "A frame is a JSON array of [id, command, body].")
                return
            self._caller = await self._ledger.callers.identify(self._caller.secret)
            for id_, name, raw in calls:
                # A client that sends faster than it is served or reads slows only itself.
                while self._unanswered + len(self._out) >= _MAX_UNANSWERED:
                    self._has_room.clear()
                    await self._has_room.wait()
                if not self._quota.take(slots := slots_for(len(raw))):
                    await self._quota.wait(slots, patient=True)
                self._dispatch(id_, name, raw, slots)

    async def send_loop(self) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # the other side has gone
            while await self._has_out.wait():
                self._has_out.clear()
                await self._socket.send({"type": "websocket.send", "bytes": self._take_frame()})
                self._has_room.set()

    def close(self) -> None:
        self._closed = True
        for cancel in tuple(self._watches.values()):
            cancel()
        for task in self._tasks:
            task.cancel()

    def _dispatch(self, id_: int, name: str, raw: msgspec.Raw, slots: int) -> None:
        if cancel := self._watches.pop(id_, None):
            cancel()
        if name == _FORGET:
            self._quota.release(slots)
            return
        self._unanswered += 1
        try:
            if (command := COMMANDS.get(name)) is None:
                raise NotFound(f"There is no command {name!r}.")
            if len(self._watches) >= _MAX_WATCHED:
                raise RateLimited(f"One connection may wait for at most {_MAX_WATCHED} things.")
            self._ledger.charge(command, self._caller, len(raw))
            fields = parse(bytes(raw))
            if command.executor == "writer":
                done = partial(self._reply, id_, slots=slots)
                self._ledger.submit(command, self._caller, fields, done)
            else:
                self._tasks.add(task := asyncio.create_task(self._run(id_, name, fields)))
                task.add_done_callback(self._tasks.discard)
                if command.executor == "task":  # it may last
                    self._quota.release(slots)
                else:
                    task.add_done_callback(lambda _: self._quota.release(slots))
        except YourCallError as error:
            self._reply(id_, Outcome(error), slots)

    async def _run(self, id_: int, name: str, fields: Json) -> None:
        try:
            self._reply(id_, Outcome(await self._ledger.call(name, self._caller, **fields)))
        except YourCallError as error:
            self._reply(id_, Outcome(error))
        except Exception:
            self._reply(id_, Outcome(YourCallError("The server failed. Its log has the cause.")))
            raise

    def _reply(self, id_: int, outcome: Outcome, slots: int = 0) -> None:
        self._unanswered -= 1
        self._quota.release(slots)
        if self._unsent_bytes > _MAX_UNSENT_BYTES:
            self._enqueue(id_, "error", _UNREAD)
        elif isinstance(outcome.value, YourCallError):
            self._enqueue(id_, "error", outcome.value.problem())
        elif not outcome.watched or self._closed:
            self._enqueue(id_, "ok", outcome.value)
        else:
            self._enqueue(id_, "held", outcome.value)
            self._hold(id_, outcome)

    def _hold(self, id_: int, outcome: Outcome) -> None:
        feed = self._ledger.feed
        wake = partial(self._wake, id_)
        self._watches[id_] = lambda: None  # which `wake` removes, if it is called at once
        cancel = feed.watch(outcome.watched, outcome.cursor, wake)
        if id_ in self._watches:
            self._watches[id_] = cancel

    def _wake(self, id_: int) -> None:
        self._watches.pop(id_, None)
        # otherwise the connection is closing, which wakes the client anyway
        if not self._ledger.feed.closed:
            self._enqueue(id_, "wake", None)

    def _enqueue(self, id_: int, kind: str, value: Any) -> None:
        self._out.append(item := encode((id_, kind, value)))
        self._unsent_bytes += len(item)
        self._has_out.set()

    def _take_frame(self) -> bytes:
        items = self._out
        self._out = []
        self._unsent_bytes = 0
        return b"[%b]" % b",".join(items)
