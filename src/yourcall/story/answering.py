"""Whom a request is waiting for."""

from yourcall.model import quorum
from yourcall.model.accounts import Account
from yourcall.model.values import Json
from yourcall.story import cards


def may_answer(person: Account, request: Json) -> bool:
    return quorum.may_answer(person, request["required_approvals"], request["assignees"])


def has_agreed(person: Account, request: Json) -> bool:
    return any(
        each.person_id == person.id and quorum.agrees(each) for each in cards.decisions_of(request)
    )


def awaits(person: Account, request: Json) -> bool:
    is_open = request["status"] == "pending"
    return is_open and may_answer(person, request) and not has_agreed(person, request)


def may_go_with_others(person: Account, request: Json) -> bool:
    """Several may be decided at once only if each is a plain approval of modest risk."""
    is_plain = request["type"] == "approval_request" and not request.get("concerns")
    return is_plain and request["risk"] in ("low", "medium") and awaits(person, request)
