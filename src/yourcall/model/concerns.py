"""Reasons to ask a person that no rule or grant answers. All but `UnfitEdit` and
`EvidenceChanged` mean that the effect may already have happened."""

import msgspec

from yourcall.model.states import ActionStatus
from yourcall.model.values import Json


class ActionSummary(msgspec.Struct, frozen=True):
    action: str
    headline: dict[str, str]  # by language
    status: ActionStatus
    at: str


class _Concern(msgspec.Struct, frozen=True, tag_field="kind"):
    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class Lost(_Concern, frozen=True, tag="lost"):
    """It started at this time, and never reported how it went."""

    at: str | None


class FailedBefore(_Concern, frozen=True, tag="failed_before"):
    """It raised, perhaps after taking effect. `since` is what the goal did afterwards."""

    error: str | None
    at: str | None
    since: list[ActionSummary]


class Similar(_Concern, frozen=True, tag="similar"):
    """An earlier entry ran this action with other arguments, and this entry has not."""

    arguments: Json
    action: str
    headline: dict[str, str]
    status: ActionStatus
    at: str


class Restored(_Concern, frozen=True, tag="restored"):
    """The database was restored to this time, and it may have run since."""

    at: str | None


class UsedBefore(_Concern, frozen=True, tag="used_before"):
    """The agent has already been given an approval of this, decided at this time."""

    at: str | None


class UnfitEdit(_Concern, frozen=True, tag="edit_unfit"):
    """The agent's validators refused or changed a person's edit."""

    arguments: Json
    error: str | None


class EvidenceChanged(_Concern, frozen=True, tag="evidence_changed"):
    """A script, a file or the target is not what it was when a person approved."""

    files: list[str] = []  # the first few of those that differ


Concern = Lost | FailedBefore | Similar | Restored | UsedBefore | UnfitEdit | EvidenceChanged


def may_have_happened(concerns: list[Concern]) -> bool:
    return any(not isinstance(concern, UnfitEdit | EvidenceChanged) for concern in concerns)
