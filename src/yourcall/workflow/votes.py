"""Counting votes."""

import re
from collections.abc import Sequence
from typing import Any

from yourcall.model.values import Json
from yourcall.workflow.fields import as_text

_WORDS = {
    "yes": "yes",
    "true": "yes",
    "赞成": "yes",
    "no": "no",
    "false": "no",
    "反对": "no",
    "abstain": "abstain",
    "弃权": "abstain",
}
# The word stands alone, so that "No objections" is not a no.
_OPENING = re.compile(rf"[\W_]*({'|'.join(_WORDS)})[*_ \t]*(?:$|[^\w ])[\s\-–—:：,，.。*]*", re.I)


def ballot(voter: str, output: Any) -> Json:
    """From `{vote, reason}`, a boolean, or text that opens with its vote. All else abstains."""
    given = output if isinstance(output, dict) and "vote" in output else {"vote": output}
    said = as_text(given["vote"])
    opening = _OPENING.match(said[:200])
    vote = _WORDS.get(opening[1].lower(), "abstain") if opening else "abstain"
    reason = as_text(given.get("reason")) or (said[opening.end() :] if opening else said)
    return {"voter": voter, "vote": vote, "reason": reason.strip()}


def tally(votes: Sequence[Json], threshold: float | None) -> Json:
    """`threshold` is the share of yes among yes and no. Without one, it takes a majority."""
    counts = {kind: sum(each["vote"] == kind for each in votes) for kind in _WORDS.values()}
    yes = counts["yes"]
    no = counts["no"]
    if threshold is None or not yes:
        passed = yes > no
    else:  # two of three meet a threshold that is written 0.67
        share = yes / (yes + no)
        passed = share >= threshold or round(share, 2) >= threshold < 1
    return {"passed": passed, **counts, "threshold": threshold, "votes": list(votes)}


def objections(result: Json) -> str:
    against = (each for each in result["votes"] if each["vote"] == "no" and each["reason"])
    return "\n".join(f"{each['voter']}: {each['reason']}" for each in against)
