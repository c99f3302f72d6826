"""A past decision on an action, as precedent and suggestions read it."""

from typing import Literal, NamedTuple

from yourcall.model.actions import Definition
from yourcall.model.values import Json

Verdict = Literal["approve", "modify", "reject"]


class Case(NamedTuple):
    number: int  # of its request
    agent: str | None
    verdict: Verdict
    asked_at: int
    waited_ms: int
    is_grave: bool  # it was of critical risk, or needed several people
    definition: Definition
    arguments: Json | None  # as they were proposed. None if they are too large to learn from
    edited: Json | None = None  # what a person made of them
    has_conditions: bool = False  # which the person attached, and a rule could not pass on
