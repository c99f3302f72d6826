"""People add and retire rules. A change holds on every server from its commit."""

import msgspec
from msgspec.structs import replace

from yourcall.ledger.grants import matching
from yourcall.ledger.policy import evaluation
from yourcall.model.accounts import Caller
from yourcall.model.actions import Action
from yourcall.model.caps import Cap
from yourcall.model.clock import DAY, day_of, millis
from yourcall.model.commands import command
from yourcall.model.errors import Forbidden, Invalid, NotFound, TooLarge
from yourcall.model.event_types import RuleAdded, RuleRetired
from yourcall.model.goals import Goal
from yourcall.model.rules import AddedRule, RuleView
from yourcall.model.values import Body, Id, digest, encode, new_id
from yourcall.observer import rules as views
from yourcall.settings.policy import Rule, items
from yourcall.store import rules, teams
from yourcall.store.transaction import Transaction

_MAX_RULES = 500
_MAX_RULE_SIZE = 10_000
_ADOPTED_DAYS = 30
_ADOPTED_CAP = Cap(count=20)


class NewRule(Body, frozen=True):
    rule: Rule


class OfRule(Body, frozen=True):
    rule_id: Id


@command("add_rule", "POST /rules", "admin", status=201)
def add_rule(tx: Transaction, caller: Caller, body: NewRule) -> RuleView:
    """Add a rule to those in the settings file. Adding one that is in force changes nothing."""
    return _add(tx, caller, body.rule, None)


def adopt(tx: Transaction, caller: Caller, rule: Rule, team: str, suggestion_id: str) -> RuleView:
    """Add a suggested rule for one team. One that allows is always bounded."""
    for row in rules.newest(tx, _MAX_RULES, retired=False):
        is_same = (row.suggestion_id, row.only_team) == (suggestion_id, team)
        if is_same and not rules.added(tx)[row.id].has_ended(day_of(tx.now)):
            return views.view(tx, caller, row)
    rule = replace(rule, team=team)
    if rule.effect == "allow":
        until = rule.until or day_of(tx.now + millis(_ADOPTED_DAYS * DAY))
        cap = rule.cap or _ADOPTED_CAP
        rule = replace(rule, cap=cap, until=until, max_risk="high", repeats=False)
    return _add(tx, caller, rule, suggestion_id)


@command("retire_rule", "DELETE /rules/{rule_id}", "person")
def retire_rule(tx: Transaction, caller: Caller, body: OfRule) -> RuleView:
    """Retire an added rule. An admin may, and anyone in its team if it is an adopted `allow`."""
    row = tx.by_prefix(AddedRule, body.rule_id, lambda row: views.may_see(caller, row))
    if row is None:
        raise NotFound(
            f"There is no added rule {body.rule_id!r}. One in the settings file is removed there.",
            why="no_rule",
        )
    if not views.may_retire(caller, row):
        raise Forbidden("Only an admin may retire this rule.", why="admins_only")
    if row.retired_at is None:
        _retire(tx, row, caller.name)
    return views.view(tx, caller, row)


def retire_contradicted(tx: Transaction, goal: Goal, action: Action, by: str) -> None:
    """An adopted rule rests on people always saying yes. `by` has not, to a call that it covers.

    Such a call is asked about if it came before the rule, or past its cap.
    """
    adopted = {id_: rule for id_, rule in rules.added(tx).items() if not rule.repeats}
    if not adopted or action.concerns or matching.is_repeat(tx, goal, action):
        return
    ruling = evaluation.judge(tx, goal, action.name, action.definition, action.proposed)
    for id_, rule in adopted.items() if ruling.effect == "allow" else ():
        if rule in ruling.limited and (row := tx.get_or_raise(AddedRule, id_)).suggestion_id:
            _retire(tx, row, by)


def _retire(tx: Transaction, row: AddedRule, by: str) -> None:
    tx.update(row, retired_at=tx.now, retired_by=by)
    state = rules.state(tx)
    tx.update(state, added={id_: text for id_, text in state.added.items() if id_ != row.id})
    tx.append_event(None, row.id, RuleRetired(rule_id=row.id, by=by))


def _add(tx: Transaction, caller: Caller, rule: Rule, suggestion_id: str | None) -> RuleView:
    state = rules.state(tx)
    text = encode(rule).decode()
    for id_ in (id_ for id_, other in state.added.items() if other == text):
        if views.may_see(caller, same := tx.get_or_raise(AddedRule, id_)):
            return views.view(tx, caller, same)
    if len(text) > _MAX_RULE_SIZE or len(state.added) >= _MAX_RULES:
        raise TooLarge(
            f"There may be {_MAX_RULES} added rules, of {_MAX_RULE_SIZE} characters each. "
            "Retire some, or shorten this one."
        )
    if rule.has_ended(day_of(tx.now)):
        raise Invalid(f"`until` is {rule.until}, which has passed.", why="rule_ended", path="until")
    row = tx.insert(
        AddedRule(
            id=new_id(),
            number=tx.next_number,
            only_team=_only_team(tx, rule),
            person_id=caller.id,
            person_name=caller.name,
            created_at=tx.now,
            suggestion_id=suggestion_id,
            rule=msgspec.json.decode(text),
        )
    )
    tx.update(state, added=state.added | {row.id: text})
    shown = None if row.only_team else row.rule
    event = RuleAdded(rule_id=row.id, rule=shown, by=caller.name, digest=digest(rule)[:32])
    tx.append_event(None, row.id, event)
    return views.view(tx, caller, row)


def _only_team(tx: Transaction, rule: Rule) -> str | None:
    """A team that does not exist is a slip, which would leave the rule idle."""
    named = [name for name in items(rule.team) if not set(name) & set("*?![")]
    found = [teams.among(tx.team_names(), name) for name in named]
    if None in found:
        name = named[found.index(None)]
        raise Invalid(f"There is no team {name!r}.", why="rule_no_team", path="team")
    return found[0] if len(found) == len(items(rule.team)) == 1 else None
