"""One entry into a goal, and the scope in which its calls are told apart."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

import msgspec

from yourcall.client.credentials import Credentials
from yourcall.client.mutations import MutationLog
from yourcall.client.transport import FOREVER, Link, Wire
from yourcall.model.errors import NoGoal, Pending, Unavailable
from yourcall.model.requests import Decision
from yourcall.model.templates import escape_invisible
from yourcall.model.values import derived_id

T = TypeVar("T")
_lock = threading.Lock()


@dataclass
class Entry:
    link: Link
    goal_id: str
    number: int
    run: str | None
    wait: float | None
    decisions: dict[str, Decision] = field(default_factory=dict)
    left_pending: dict[str, Pending] = field(default_factory=dict)  # calls whose wait ran out
    unanswered_reads: list[dict[str, Any]] = field(default_factory=list)  # of the mailbox
    announced: set[str] = field(default_factory=set)
    credentials: Credentials = field(init=False)
    hiders: list[Callable[[Any], Any]] = field(default_factory=list)
    unlisted_texts: set[str] = field(default_factory=set)  # that methods' objects do not show
    on_wait: Callable[[str], None] | None = None  # told of each request that a call waits for
    is_open: bool = True
    mutations: MutationLog = field(default_factory=MutationLog)
    calls_in_tasks: int = 0  # actions under way on the event loop

    def __post_init__(self) -> None:
        self.credentials = Credentials(self.goal_id)

    def hidden(self, value: Any) -> Any:
        """A result or an error, without the secrets that have gone into a guarded page."""
        for hide in self.hiders:
            value = hide(value)
        return value

    def hidden_error(self, text: str) -> str:
        """A library's error often quotes the address that it called, key and all."""
        for secret in sorted(self.unlisted_texts, key=len, reverse=True):
            for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
                text = text.replace(spelling, "(hidden)")
        return str(self.hidden(text))

    def note(self, decisions: Iterable[Decision]) -> None:
        """Keep decisions in the order in which this entry last met them."""
        for decision in decisions:
            self.decisions.pop(decision.id, None)
            self.decisions[decision.id] = decision


class Ordinals:
    """Numbers identical calls. Each gets the lowest number that no running or succeeded call
    has.
    """

    def __init__(self) -> None:
        self._next: dict[str, int] = {}
        self._freed: dict[str, list[int]] = {}

    def take(self, *identity: object) -> tuple[str, int]:
        call = derived_id(*identity)
        with _lock:
            if self._freed.get(call):
                return call, heappop(self._freed[call])
            ordinal = self._next.get(call, 0)
            self._next[call] = ordinal + 1
        return call, ordinal

    def free(self, call: str, ordinal: int) -> None:
        with _lock:
            heappush(self._freed.setdefault(call, []), ordinal)


@dataclass(frozen=True, slots=True)
class Scope:
    """Where a call is made: in an entry, perhaps within an action's body or a work item."""

    entry: Entry
    ordinals: Ordinals
    parent_id: str | None = None
    item_id: str | None = None

    @property
    def parent_call(self) -> str | None:
        return self.parent_id and call_of(self.parent_id)

    def raise_if_left_pending(self) -> None:
        """Within an action's body: of an action that it called, even if it caught the `Pending`."""
        for call, pending in [*self.entry.left_pending.items()]:
            if call.startswith(str(self.parent_call)):
                raise pending


def call_of(action_id: str) -> str:
    """The key that all attempts of a call share."""
    return action_id.rpartition("-")[0]


SCOPE: ContextVar[Scope | None] = ContextVar("yourcall_scope", default=None)
if hasattr(os, "register_at_fork"):  # two children would take each other's calls for replays
    os.register_at_fork(after_in_child=lambda: SCOPE.set(None))


def current_scope(name: str) -> Scope:
    scope = SCOPE.get()
    if scope is None or not scope.entry.is_open:
        raise NoGoal(
            f"{name}() was called outside a goal, so it did not run. Call it inside `with "
            "client.goal(...)`; in a thread of your own, through `contextvars.copy_context().run`."
        )
    return scope


def parsed(value: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise Unavailable(f"The server's reply was malformed: {error}.") from None


class Wait:
    """One call's wait for people, limited by the goal's `wait`."""

    def __init__(self, entry: Entry, wire: Wire, call: str) -> None:
        self._entry = entry
        self._wire = wire
        self._call = call
        self._until = None if entry.wait is None else time.monotonic() + entry.wait
        self.patience: float | None = None
        entry.left_pending.pop(call, None)

    async def for_change(
        self,
        held: int,
        request_id: str | None,
        url: str,
        what: str | Callable[[], str],
        may_have_run: bool = False,
        is_running: bool = False,
    ) -> None:
        """Return when it is worth asking again, or raise `Pending`."""
        if self._until is None:  # no outage should end a wait that has no limit
            self.patience = FOREVER
        left = None if self._until is None else self._until - time.monotonic()
        subject = request_id or url
        if (left is None or left > 0) and subject not in self._entry.announced:
            self._entry.announced.add(subject)
            sentence = what if isinstance(what, str) else what()
            sys.stderr.write(f"yourcall: {escape_invisible(sentence, lines=False)}\n  {url}\n")
        if request_id and self._entry.on_wait:
            self._entry.on_wait(request_id)
        if not await self._wire.changed(held, left):
            state = request_id, url, may_have_run, is_running
            self._entry.left_pending[self._call] = Pending(*state)
            raise Pending(*state)
