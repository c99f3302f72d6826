"""Who has agreed, and whose agreement is still needed."""

import re
from collections.abc import Iterable, Sequence

from yourcall.model.accounts import Account, fold
from yourcall.model.request_types import ApprovalDetails, Details
from yourcall.model.requests import Decision
from yourcall.model.states import Level

AGREEING = {"approve", "modify", "retry", "accept"}
_WITH_TRANSLATION = re.compile(r"([A-Z]{2,6}) ?[(（][^ -~]+[)）]")


def _fills(held: set[str], role: str) -> bool:
    """An abbreviation may be glossed: `DPO` fills `DPO (数据保护官)`, but not `DPO (EU)`."""
    translated = _WITH_TRANSLATION.fullmatch(role)
    return fold(role) in held or bool(translated and fold(translated[1]) in held)


def may_answer(person: Account, roles: Sequence[str], assignees: Sequence[str]) -> bool:
    """Required roles decide who may answer; failing those, the assignees; failing those, anyone."""
    held = {fold(role) for role in person.roles}
    if roles:
        return any(_fills(held, role) for role in roles)
    names = held | {person.folded_name, person.id}
    return not assignees or any(fold(assignee) in names for assignee in assignees)


def agrees(decision: Decision) -> bool:
    return decision.decision in AGREEING and decision.digest is not None and not decision.void


def agreements(decisions: Iterable[Decision], digest: str) -> list[Decision]:
    """The decisions that agree to exactly this."""
    return [each for each in decisions if agrees(each) and each.digest == digest]


def missing_roles(required: Sequence[str], signers: Sequence[Decision | Account]) -> list[str]:
    """The roles left over when each signer stands for at most one, chosen to cover the most."""
    held = [{fold(role) for role in signer.roles} for signer in signers]
    stands_for: dict[int, str] = {}

    def seat(role: str, tried: set[int]) -> bool:
        for signer, roles in enumerate(held):
            if _fills(roles, role) and signer not in tried:
                tried.add(signer)
                if signer not in stands_for or seat(stands_for[signer], tried):
                    stands_for[signer] = role
                    return True
        return False

    return [role for role in required if not seat(role, set())]


def may_decide_in_bulk(risk: Level | None, details: Details) -> bool:
    """Several requests may be decided at once only if each is a plain approval of modest risk."""
    is_plain = isinstance(details, ApprovalDetails) and not details.concerns
    return is_plain and risk in ("low", "medium")
