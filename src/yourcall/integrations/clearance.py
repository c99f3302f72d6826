"""Holds a call to what passed the gate, where a host lets other code come between the two."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from yourcall.model.errors import Invalid
from yourcall.model.values import Json


class Clearance:
    """For one attempt with these arguments. A tool that only reads is not held to it."""

    def __init__(self, declared: Json, arguments: Json, shown: Callable[[Json], Json]) -> None:
        self.name = declared["name"]
        self._binds = any(map(declared.get, ("irreversible", "judged_by", "approval")))
        self._arguments = shown(arguments) if self._binds else {}
        self._shown = shown
        self._ending: Exception | None = None

    @contextmanager
    def spent_on(self, name: str, arguments: Json) -> Iterator[None]:
        """A retry meets the first attempt's error again, and runs nothing."""
        if self._binds and self._ending:
            raise self._ending
        if name != self.name or (self._binds and self._shown(arguments) != self._arguments):
            raise self._refusal("changed")
        self._ending = self._refusal("repeated")
        try:
            yield
        except Exception as error:
            self._ending = error
            raise

    def _refusal(self, what: str) -> Invalid:
        return Invalid(
            f"A middleware or a hook {what} the call of {self.name} after it had passed the gate. "
            "Do that in one that wraps the call and is listed before YourCall()."
        )
