"""Questions: answered by an option, free text or a form."""

from typing import Any

from yourcall.ledger.request_types.handler import Filing, Kind, Reading, join_criteria
from yourcall.ledger.requests import schemas
from yourcall.model.accounts import fold
from yourcall.model.errors import Invalid
from yourcall.model.goals import Goal
from yourcall.model.payloads import Clarification, Option
from yourcall.model.requests import Answer, Request
from yourcall.model.templates import shorten
from yourcall.model.values import Json, encode
from yourcall.store.transaction import Transaction


def file(tx: Transaction, goal: Goal, packet: Clarification) -> Filing:
    if packet.form is not None:
        if packet.options:
            raise Invalid("A question has `options` or a `form`, not both.")
        schemas.check_form(packet.form)
    values = [option.value if isinstance(option, Option) else option for option in packet.options]
    if packet.default is not None:
        if packet.form is not None:
            schemas.check(packet.default, packet.form, "default")
        elif values and packet.default not in values and not packet.allow_other:
            raise Invalid(f"`default` is {packet.default!r}, which is not among the options.")
    return Filing(packet.question, packet.urgency or "medium")


def read(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> Reading:
    given = answer.values if answer.answer is None else answer.answer
    if given is None or (isinstance(given, str) and not given.strip()):
        raise Invalid("This is a question, so it needs an `answer`.", why="no_answer")
    return Reading("answer", {"answer": _fitted(*tx.reveal(goal, (request.packet, given)))})


def _fitted(packet: Json, given: Any) -> Any:
    if (form := packet.get("form")) is not None:
        schemas.check(given, {"additionalProperties": False} | form | {"type": "object"}, "answer")
        return given
    options = packet.get("options", ())
    values = [option["value"] if isinstance(option, dict) else option for option in options]
    for spell in (encode, _as_typed):
        if len(found := {encode(v): v for v in values if spell(v) == spell(given)}) == 1:
            return found.popitem()[1]
    if values and not packet.get("allow_other"):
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
