"""Tries each candidate rule on past decisions, through the real gate, and keeps the safe ones."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypedDict

from msgspec.structs import replace

from yourcall.model import conditions
from yourcall.model.caps import Cap
from yourcall.model.clock import DAY, iso, millis
from yourcall.model.precedents import Case
from yourcall.model.values import canonical
from yourcall.policy import gate
from yourcall.policy.learning import commands
from yourcall.policy.learning.candidates import Candidate, candidates
from yourcall.policy.learning.regions import MIN_CASES
from yourcall.policy.site import Site
from yourcall.settings.policy import Effect, Rule, items

_MIN_DAILY_CAP = 20
PolicyOf = Callable[[str | None], gate.AgentPolicy]  # what is in force, by the agent's name


class Backtest(TypedDict):
    decisions: int  # on this action, that it was tried on
    since: str
    refused: int  # of those, rejected, edited or given conditions
    questions_saved: int
    waiting_saved_seconds: float
    passed_refused: int  # always 0, or it would not be suggested
    forbade_approved: int  # likewise


class Tested(NamedTuple):
    candidate: Candidate
    backtest: Backtest


def suggest(
    policy_of: PolicyOf,
    action: str,
    cases: Sequence[Case],
    unasked: Callable[[], Sequence[Case]] = tuple,
) -> Iterator[Tested]:
    """`unasked` gives the calls that ran with no question, which no rule may stop."""
    cases = [
        case._replace(verdict="modify")
        if case.has_conditions and case.verdict == "approve"
        else case
        for case in cases
    ]
    own = policy_of(None)
    site = Site(own.policy.production, own.policy.not_production, own.home, own.urls)
    judge = _Judge(policy_of, action)
    for candidate in candidates(site, action, cases):
        rule = candidate.rule
        tested = _tested(judge, candidate, cases)
        if tested and not (rule.effect == "forbid" and _stops(judge, rule, [*cases, *unasked()])):
            yield tested


class _Judge:
    """Remembers its verdicts, since many cases are alike and a script is slow to read."""

    def __init__(self, policy_of: PolicyOf, action: str) -> None:
        self._policy_of = policy_of
        self._action = action
        self._effects: dict[tuple[object, ...], Effect] = {}

    def effect(self, case: Case, rule: Rule | None) -> Effect:
        key = case.agent, id(case.definition), canonical(case.arguments), rule
        if key not in self._effects:
            given = self._policy_of(case.agent)
            if rule:
                policy = replace(given.policy, rules=(*given.policy.rules, rule))
                given = replace(given, policy=policy)
            ruling = gate.judge_by(given, self._action, case.definition, case.arguments or {})
            self._effects[key] = ruling.effect
        return self._effects[key]


def _tested(judge: _Judge, candidate: Candidate, cases: Sequence[Case]) -> Tested | None:
    rule = candidate.rule
    if rule.effect == "allow":
        rule = replace(rule, max_risk="high", repeats=False)
    wanted = "approve" if rule.effect == "allow" else "reject"
    saved = []
    for case in cases:
        if case.arguments is None:
            if case.verdict != wanted:  # nobody can say what the rule would have made of it
                return None
        elif _may_apply(rule, case) is True and judge.effect(case, rule) == rule.effect:
            if case.verdict != wanted or (case.is_grave and rule.effect == "allow"):
                return None
            if judge.effect(case, None) == "ask":
                saved.append(case)
    if len(saved) < MIN_CASES:
        return None
    if rule.effect == "allow":
        busiest = max(Counter(case.asked_at // millis(DAY) for case in saved).values())
        rule = replace(rule, cap=Cap(count=max(_MIN_DAILY_CAP, 2 * busiest)))
    backtest: Backtest = {
        "decisions": len(cases),
        "since": iso(min(case.asked_at for case in cases)),
        "refused": sum(case.verdict != "approve" for case in cases),
        "questions_saved": len(saved),
        "waiting_saved_seconds": sum(case.waited_ms for case in saved) / 1000,
        "passed_refused": 0,
        "forbade_approved": 0,
    }
    return Tested(candidate._replace(rule=rule), backtest)


def _stops(judge: _Judge, rule: Rule, cases: Sequence[Case]) -> bool:
    """Whether it forbids a call that went ahead, or makes one ask for want of an argument."""
    return any(
        answer is not True or judge.effect(case, rule) == "forbid"
        for case in cases
        if (case.verdict == "approve" or (case.has_conditions and case.verdict != "reject"))
        and (answer := _may_apply(rule, case))
    )


def _may_apply(rule: Rule, case: Case) -> bool | str:
    """A quick way to pass over most cases. Text is an argument that cannot be compared."""
    arguments = case.arguments or {}
    if (case.agent or "") not in items(rule.agent):
        return False
    if isinstance(rule.command, str):
        script = str(arguments.get(commands.script_argument(case.definition) or "")).lower()
        verbs = rule.command.lower().split()[1:2]
        if not all(verb in script for verb in verbs if verb.isalpha()):
            return False
    return conditions.holds(items(rule.when), arguments, case.definition.arguments_schema)
