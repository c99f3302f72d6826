"""A framework cancels a turn's other calls when one raises, which would lose their outcomes."""

import asyncio
from collections.abc import Awaitable
from concurrent.futures import Future
from typing import TypeVar
from weakref import WeakKeyDictionary

from yourcall.client.adapters import Ordinals, Scope
from yourcall.model.errors import Pending

R = TypeVar("R")
_IN_FLIGHT: WeakKeyDictionary[Ordinals, set[Future[None]]] = WeakKeyDictionary()


async def with_parallel_calls(scope: Scope, call: Awaitable[R]) -> R:
    """Await the call, and hold back its `Pending` until the scope's other calls have ended."""
    others = _IN_FLIGHT.setdefault(scope.ordinals, set())
    own = Future[None]()
    own.set_running_or_notify_cancel()
    others.add(own)
    try:
        return await call
    except Pending as raised:
        pending = raised
    finally:
        others.discard(own)
        own.set_result(None)
    while waiting := others.copy():
        await asyncio.wait([asyncio.wrap_future(each) for each in waiting])
    raise pending
