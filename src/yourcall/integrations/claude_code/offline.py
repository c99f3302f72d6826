"""Judges a call with no server, by the rules that the server gave last."""

import json
import time
import zlib
from contextlib import suppress
from pathlib import Path

from yourcall.integrations.claude_code.api import Api, Json, Refused, ServerUnreachable
from yourcall.settings import paths

_FRESH_SECONDS = 60


def _file(server: Api) -> Path:
    """In the home folder, which the built-in policy keeps agents out of."""
    return paths.home() / f"hook-rules-{zlib.crc32(server.url.encode()):08x}.json"


def remember_rules(server: Api) -> None:
    path = _file(server)
    with suppress(OSError):
        if time.time() - path.stat().st_mtime < _FRESH_SECONDS:
            return
    with suppress(OSError, ServerUnreachable, Refused):
        rules = json.dumps(server.get("/policy")).encode()
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        paths.write_private(path, rules)


def objection(server: Api, proposal: Json, definition: Json) -> str | None:
    """Why the call may not simply pass, if it may not."""
    from yourcall.policy import judge_offline

    path = _file(server)
    rules = json.loads(path.read_bytes()) if path.exists() else None
    ruling = judge_offline(rules, proposal["name"], definition, proposal["arguments"])
    return None if ruling.effect == "allow" else ruling.reason_in("en") or "It needs approval."
