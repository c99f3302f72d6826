"""Questions: answered by an option, free text or a form."""

from typing import Annotated, Any

from msgspec import Meta

from yourcall.ledger.request_types.handler import Filing, Kind, Reading, join_criteria
from yourcall.ledger.requests import schemas
from yourcall.model.accounts import fold
from yourcall.model.errors import Invalid
from yourcall.model.goals import Goal
from yourcall.model.payloads import Packet, Question
from yourcall.model.request_types import (
    ClarificationDetails,
    Option,
    Scalar,
)
from yourcall.model.requests import Answer, Request
from yourcall.model.templates import shorten
from yourcall.model.values import Body, Json, Text, encode
from yourcall.store.transaction import Transaction


class NewOption(Body, frozen=True):
    value: Scalar
    description: Text | None = None


class Clarification(Packet, frozen=True, kw_only=True, tag="clarification"):
    question: Question
    context: Text | None = None
    options: Annotated[list[Scalar | NewOption], Meta(max_length=1000)] = []
    allow_other: bool = False
    form: Json | None = None
    default: Any = None


def file(tx: Transaction, goal: Goal, packet: Clarification) -> Filing:
    if packet.form is not None:
        if packet.options:
            raise Invalid("A question has `options` or a `form`, not both.")
        schemas.check_form(packet.form)
    values = [
        option.value if isinstance(option, NewOption) else option for option in packet.options
    ]
    if packet.default is not None:
        if packet.form is not None:
            schemas.check(packet.default, packet.form, "default")
        elif values and packet.default not in values and not packet.allow_other:
            raise Invalid(f"`default` is {packet.default!r}, which is not among the options.")
    return Filing(
        ClarificationDetails(**packet.own_fields()), packet.question, packet.urgency or "medium"
    )


def read(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> Reading:
    given = answer.values if answer.answer is None else answer.answer
    if given is None or (isinstance(given, str) and not given.strip()):
        raise Invalid("This is a question, so it needs an `answer`.", why="no_answer")
    details = tx.revealed_details(goal, request, ClarificationDetails)
    return Reading("answer", {"answer": _fitted(details, tx.reveal(goal, given))})


def _fitted(details: ClarificationDetails, given: Any) -> Any:
    if (form := details.form) is not None:
        schemas.check(given, {"additionalProperties": False} | form | {"type": "object"}, "answer")
        return given
    values = [each.value if isinstance(each, Option) else each for each in details.options]
    for spell in (encode, _as_typed):
        if len(found := {encode(v): v for v in values if spell(v) == spell(given)}) == 1:
            return found.popitem()[1]
    if values and not details.allow_other:
        raise Invalid(
            f"{shorten(repr(given))} is not one of the options: {shorten(repr(values), 1000)}.",
            why="no_such_choice",
        )
    if isinstance(given, dict | list):
        raise Invalid("The `answer` to this question is text.", why="no_answer")
    return given if isinstance(given, str) else encode(given).decode()


def _as_typed(value: Any) -> str:
    return fold(value if isinstance(value, str) else encode(value).decode())


CLARIFICATION = Kind(read, file, join_criteria)
