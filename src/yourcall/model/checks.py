"""The table of checks that `yourcall doctor` has the server run."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar

import msgspec

from yourcall.model.values import Json

Verdict = Literal["ok", "warning", "failed"]


class Phrase(msgspec.Struct, frozen=True):
    """An entry of the catalogue, with what fills it."""

    key: str
    values: Json = {}


class Finding(msgspec.Struct, frozen=True):
    verdict: Verdict
    says: list[Phrase]  # what was found, and then what to do about it


F = TypeVar("F", bound=Callable[[Any], Iterable[Finding]])
CHECKS: dict[str, Callable[[Any], Iterable[Finding]]] = {}


def check(name: str) -> Callable[[F], F]:
    """Register a function from a `Reader` to its findings. Its label is `check.<name>` in the
    catalogue.
    """

    def enter(run: F) -> F:
        assert name not in CHECKS, f"two checks are named {name}"
        CHECKS[name] = run
        return run

    return enter


def finding(verdict: Verdict, key: str, *then: Phrase, **values: object) -> Finding:
    """`key` is an entry of the catalogue's `[finding]`."""
    return Finding(verdict, [Phrase(f"finding.{key}", values), *then])
