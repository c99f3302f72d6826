"""Questions: answered by an option, free text or a form."""

from typing import Annotated, Any

from msgspec import Meta

from yourcall.ledger.request_types.handler import (
    ParsedAnswer,
    ParsedRequest,
    RequestTypeHandler,
    add_to_criteria,
)
from yourcall.ledger.requests import schemas
from yourcall.model.accounts import fold
from yourcall.model.errors import Invalid
from yourcall.model.goals import Goal
from yourcall.model.payloads import Question, RequestPayload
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


class Clarification(RequestPayload, frozen=True, kw_only=True, tag="clarification"):
    question: Question
    context: Text | None = None
    options: Annotated[list[Scalar | NewOption], Meta(max_length=1000)] = []
    allow_other: bool = False
    form: Json | None = None
    default: Any = None


def parse_request(tx: Transaction, goal: Goal, payload: Clarification) -> ParsedRequest:
    if payload.form is not None:
        if payload.options:
            raise Invalid("A question has `options` or a `form`, not both.")
        schemas.check_form(payload.form)
    values = [
        option.value if isinstance(option, NewOption) else option for option in payload.options
    ]
    if payload.default is not None:
        if payload.form is not None:
            schemas.check(payload.default, payload.form, "default")
        elif values and payload.default not in values and not payload.allow_other:
            raise Invalid(f"`default` is {payload.default!r}, which is not among the options.")
    return ParsedRequest(
        ClarificationDetails(**payload.own_fields()), payload.question, payload.urgency or "medium"
    )


def parse_answer(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> ParsedAnswer:
    given = answer.values if answer.answer is None else answer.answer
    if given is None or (isinstance(given, str) and not given.strip()):
        raise Invalid("This is a question, so it needs an `answer`.", why="no_answer")
    details = tx.revealed_details(goal, request, ClarificationDetails)
    return ParsedAnswer("answer", {"answer": _validated(details, tx.reveal(goal, given))})


def _validated(details: ClarificationDetails, given: Any) -> Any:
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


CLARIFICATION = RequestTypeHandler(parse_answer, parse_request, add_to_criteria)
