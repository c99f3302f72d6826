"""Caches policy's verdicts, so that the writer never waits while a long script is analysed.

A slow verdict is computed on a thread or in a process, and cached by all its inputs. Proposing,
approving and starting an action then analyse its script once.
"""

import subprocess
import sys
from collections import OrderedDict
from functools import partial
from hashlib import sha256

import msgspec

from yourcall.model.actions import Definition
from yourcall.model.values import Json
from yourcall.policy.findings import TimeBudgetExceeded
from yourcall.policy.gate import Ruling, for_agent, judge
from yourcall.settings.server import Settings
from yourcall.store.writer import NeedsPrecompute

_MAX_CACHED = 4096
# A thread competes with the writer for the GIL. Above this size, use a process.
_MAX_THREADED_SIZE = 2**16
_cache: OrderedDict[bytes, Ruling] = OrderedDict()


def cached_ruling(
    settings: Settings, agent: str | None, name: str, definition: Definition, arguments: Json
) -> Ruling:
    """The verdict. If it would be slow, raise `NeedsPrecompute`, which retries the command
    later.
    """
    try:
        return judge(settings, agent, name, definition, arguments, time_limited=True)
    except TimeBudgetExceeded:
        case = _case(settings, agent, name, definition, arguments)
    if known := _cache.get(sha256(case).digest()):
        return known
    raise NeedsPrecompute(partial(evaluate_blocking, settings, agent, name, definition, arguments))


def evaluate_blocking(
    settings: Settings, agent: str | None, name: str, definition: Definition, arguments: Json
) -> Ruling:
    """The verdict, however long it takes. Never call this on the writer."""
    case = _case(settings, agent, name, definition, arguments)
    if definition.judged_by and len(case) > _MAX_THREADED_SIZE:
        reader = [sys.executable, "-P", "-m", "yourcall.policy.subprocess_main"]
        reply = subprocess.run(reader, input=case, stdout=subprocess.PIPE, check=True)
        found = msgspec.json.decode(reply.stdout, type=Ruling)
    else:
        found = judge(settings, agent, name, definition, arguments)
    _cache[sha256(case).digest()] = found
    if len(_cache) > _MAX_CACHED:
        _cache.popitem(last=False)
    return found


def _case(
    settings: Settings, agent: str | None, name: str, definition: Definition, arguments: Json
) -> bytes:
    """The arguments of `judge_offline`."""
    declared = {field: getattr(definition, field) for field in Definition.__struct_fields__}
    return msgspec.json.encode([for_agent(settings, agent), name, declared, arguments])
