"""Tells calls apart by a host's durable ids, where a goal's own order of calls does not last."""

from collections.abc import Callable
from dataclasses import replace

from yourcall.client.adapters import Ordinals, Scope
from yourcall.model.values import derived_id

_ROOM = 2**32  # for identical calls in one place


class KeyedOrdinals(Ordinals):
    """Numbers identical calls within each of a host's durable steps, in a range of its own.

    `locate` gives the caller's step and which try of it this is. Each try numbers afresh.
    """

    def __init__(self, locate: Callable[[], tuple[object, int]]) -> None:
        super().__init__()
        self._locate = locate

    def take(self, *identity: object) -> tuple[str, int]:
        step, attempt = self._locate()
        call, ordinal = super().take(step, attempt, *identity)
        return call, int(derived_id(step), 16) * _ROOM + ordinal

    def free(self, call: str, ordinal: int) -> None:
        super().free(call, ordinal % _ROOM)


def keyed_scope(scope: Scope, *step: object) -> Scope:
    return replace(scope, ordinals=KeyedOrdinals(lambda: (step, 1)))
