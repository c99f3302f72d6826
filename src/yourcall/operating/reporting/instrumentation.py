"""What metrics, spans and the log may know of a command: names and ids, and never a payload."""

import logging
import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from yourcall.model.accounts import Caller
from yourcall.model.commands import Command
from yourcall.model.errors import YourCallError

log = logging.getLogger("yourcall.commands")
_IDS = ("goal_id", "action_id", "request_id")
_OUR_ID = re.compile(r"[0-9a-f]{20}([0-9a-f]{20}-\d+)?")


class CommandRecord(NamedTuple):
    command: str
    caller: Caller
    body: Any
    reply: Any
    seconds: float

    @property
    def error(self) -> YourCallError | None:
        return self.reply if isinstance(self.reply, YourCallError) else None

    @property
    def outcome(self) -> str:
        return self.error.code if self.error else "ok"

    def facts(self) -> dict[str, str]:
        facts = {"caller": self.caller.name, "caller_kind": self.caller.account.kind}
        for name in () if self.error and self.error.status == 404 else _IDS:
            given = self.reply.get(name) if isinstance(self.reply, dict) else None
            given = given or getattr(self.reply, name, None) or getattr(self.body, name, None)
            if isinstance(given, str) and _OUR_ID.fullmatch(given):
                facts[name] = given
        return facts | {"outcome": self.outcome}


def watch(
    sinks: list[Callable[[CommandRecord], None]], command: Command, caller: Caller, body: Any
) -> Callable[[Any], None]:
    began = time.perf_counter()

    def ended(reply: Any) -> None:
        ran = CommandRecord(command.name, caller, body, reply, time.perf_counter() - began)
        for sink in sinks:
            sink(ran)

    return ended


def write_to_log(ran: CommandRecord) -> None:
    fields = ran.facts() | {"ms": round(ran.seconds * 1000, 2)}
    log.debug(ran.command, extra={"fields": fields})
