"""What past decisions say: about one request, and about rules that would spare others."""

from collections.abc import Iterator
from functools import cache
from typing import TypedDict

import msgspec

from yourcall.model.accounts import Caller
from yourcall.model.actions import Action, Definition
from yourcall.model.clock import day_of
from yourcall.model.commands import Nothing, command
from yourcall.model.values import Body, Id, Json, derived_id
from yourcall.policy import gate
from yourcall.policy.learning.precedent import Precedent, precedent
from yourcall.policy.learning.regions import MIN_CASES
from yourcall.policy.learning.suggestions import Backtest, suggest
from yourcall.policy.site import Site
from yourcall.store import precedents, requests, rules
from yourcall.store.reader import Reader

_MAX_PRECEDENTS = 200
_MAX_ACTIONS = 10  # of each team
_MAX_CASES = 400  # of one action, and as many more of its refusals


class OfRequest(Body, frozen=True):
    request_id: Id


class Suggestion(TypedDict):
    id: str
    team: str
    action: str
    rule: Json  # as in the settings file
    unbounded: list[str]  # the arguments that it leaves open
    exceptions: int  # refusals among like cases, whose exact values it leaves out
    backtest: Backtest


class Suggestions(TypedDict):
    suggestions: list[Suggestion]


@command("request_precedent", "GET /requests/{request_id}/precedent", "person", on="reader")
def request_precedent(reader: Reader, caller: Caller, body: OfRequest) -> Precedent:
    """Say how the team decided like requests before this one, and what is unusual about it."""
    request = requests.get_authorized(reader, caller, body.request_id)
    settings = reader.settings
    policy = settings.policy
    site = Site(policy.production, policy.not_production, str(settings.home), settings.urls)
    # Someone from another team finds no action, and so learns nothing of this team's history.
    action = reader.get(Action, request.action_id) if request.action_id else None
    if action is None or request.action is None:
        return precedent(site, Definition(), {}, [])
    before = 2**62 if request.ended_at is None else request.number
    cases = precedents.latest(reader, request.team, request.action, _MAX_PRECEDENTS, before)
    return precedent(site, action.definition, request.packet.get("arguments") or {}, cases)


@command("list_suggestions", "GET /suggestions", "person", on="reader")
def list_suggestions(reader: Reader, caller: Caller, body: Nothing) -> Suggestions:
    """Suggest rules from your teams' decisions. Those that would have saved most come first."""
    found = [*suggestions(reader, caller)]
    return {"suggestions": sorted(found, key=lambda each: -each["backtest"]["questions_saved"])}


def suggestions(reader: Reader, caller: Caller) -> Iterator[Suggestion]:
    reader = reader.across_teams()  # each query names its team
    asked = [
        (count, team, action)
        for team in caller.account.teams
        for action, count in precedents.most_asked(reader, team, _MAX_ACTIONS)
    ]
    for count, team, action in asked:
        if count >= MIN_CASES:
            yield from _for_action(reader, team, action)


def _for_action(reader: Reader, team: str, action: str) -> Iterator[Suggestion]:
    added = rules.added(reader).values()

    @cache
    def policy_of(agent: str | None) -> gate.AgentPolicy:
        return gate.for_agent(reader.settings, agent, [team], added, day_of(reader.now))

    cases = precedents.latest(reader, team, action, _MAX_CASES)
    before = cases[-1].number if cases else 0
    older = precedents.latest(reader, team, action, _MAX_CASES, before, refused=True)
    unasked = cache(lambda: precedents.unasked(reader, team, action, _MAX_CASES))
    for candidate, backtest in suggest(policy_of, action, cases + older, unasked):
        rule = msgspec.structs.replace(candidate.rule, team=team)
        yield {
            "id": derived_id(msgspec.structs.replace(rule, cap=None)),
            "team": team,
            "action": action,
            "rule": msgspec.to_builtins(rule),
            "unbounded": candidate.unbounded,
            "exceptions": candidate.strays,
            "backtest": backtest,
        }
