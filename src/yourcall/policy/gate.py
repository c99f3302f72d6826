"""The verdict on one action. The ledger asks when it is proposed, edited and started."""

from typing import Literal

import msgspec

from yourcall.model.actions import Definition
from yourcall.model.states import Level, highest
from yourcall.model.values import Json
from yourcall.settings.server import Settings

CATEGORY_RISKS: dict[str, Level] = {
    "add_dependency": "medium",
    "database_migration": "high",
    "production_deploy": "high",
    "security_config_change": "high",
    "delete_resources": "critical",
}


class Ruling(msgspec.Struct, frozen=True):
    effect: Literal["allow", "ask", "forbid"]
    risk: Level
    urgency: Level
    roles: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    reason: str | None = None


def judge(
    settings: Settings, agent: str | None, name: str, definition: Definition, arguments: Json
) -> Ruling:
    """What must happen before this agent runs this action with these arguments."""
    category_risk = CATEGORY_RISKS.get(definition.category or "")
    asks = bool(
        definition.irreversible
        or definition.approval
        or definition.required_approvals
        or category_risk
    )
    risk = highest("medium" if definition.irreversible else "low", category_risk, definition.risk)
    return Ruling(
        "ask" if asks else "allow",
        risk,
        highest(risk, definition.urgency),
        definition.required_approvals,
        (definition.category,) if definition.category else (),
    )
