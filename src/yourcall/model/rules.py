"""Which of the operator's policy rules have ever matched an action."""

from yourcall.model.rows import Row

ALL_RULES = "all"


class MatchedRules(Row, frozen=True, kw_only=True):
    """One row, which stays in memory, so that a rule costs a write only the first time."""

    table = "matched_rules"

    first_at: dict[str, int]  # by the rule's digest
