"""An admin adopts a suggested rule."""

from datetime import date

from yourcall.ledger.policy import rules
from yourcall.model.accounts import Caller
from yourcall.model.caps import Cap
from yourcall.model.commands import command
from yourcall.model.errors import Invalid, NotFound
from yourcall.model.rules import RuleView
from yourcall.model.values import Body, Id, convert
from yourcall.observer import precedents
from yourcall.settings.policy import Rule
from yourcall.store.store import Store


class Adoption(Body, frozen=True):
    """Of a rule that allows, `cap` replaces the suggested one, and `until` the usual 30 days."""

    suggestion_id: Id
    cap: Cap | None = None
    until: date | None = None


@command(
    "adopt_suggestion", "POST /suggestions/{suggestion_id}/adopt", "admin", on="task", status=201
)
async def adopt_suggestion(store: Store, caller: Caller, body: Adoption) -> RuleView:
    """Make a suggestion a rule, if the decisions since it was made have left it as it was."""
    current = await store.read(lambda reader: [*precedents.suggestions(reader, caller)])
    found = [each for each in current if each["id"].startswith(body.suggestion_id.lower())]
    if len(found) != 1:
        raise NotFound(
            f"There is no suggestion {body.suggestion_id!r}. It may have been adopted, or newer "
            "decisions may have changed it. List them again.",
            why="no_suggestion",
        )
    [suggestion] = found
    rule = convert(suggestion["rule"], Rule)
    if body.cap and rule.effect != "allow":
        raise Invalid("Only a rule that allows has a `cap`.")
    rule = convert(suggestion["rule"] | {"cap": body.cap or rule.cap, "until": body.until}, Rule)
    return await store.write(
        lambda tx: rules.adopt(tx, caller, rule, suggestion["team"], suggestion["id"])
    )
