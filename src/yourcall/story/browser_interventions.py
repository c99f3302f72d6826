"""The cards for a web page that needs a person."""

from typing import Literal
from urllib.parse import urlsplit

from yourcall.model.origins import shown
from yourcall.model.request_types import (
    AskHumanDetails,
    AuthorizationDetails,
    PageDetails,
)
from yourcall.model.requests import RequestView, details_of
from yourcall.model.templates import escape_invisible
from yourcall.settings.paths import LOOPBACK
from yourcall.story import payments
from yourcall.story.blocks import Block, Fact
from yourcall.story.cards import Card, Choice, decisions_of, headline
from yourcall.story.catalogue import Words
from yourcall.story.vault import shared_with

_FAILURES_BEFORE_GIVING_UP = 2


def authorization(words: Words, request: RequestView) -> Card:
    details = details_of(request, AuthorizationDetails)
    need = details.intervention_type
    choices: list[Choice] = []
    for offer in (offer for offer in details.offers if offer.name):  # that the reader may see
        is_unnamed = offer.kind == "login" and offer.name == shown(details.site)
        name = offer.hint if is_unnamed and offer.hint else offer.name
        label = words(
            "hand_over.use_state" if offer.kind == "state" else f"hand_over.use_{need}",
            name=_line(name),
        )
        notes = [offer.hint if offer.hint != name else ""]
        if offer.origin not in (None, details.site):
            notes.append(words("hand_over.goes_to", site=shown(offer.origin)))
        notes.append(shared_with(words, offer.team) if offer.team else "")
        detail = _line(" · ".join(filter(None, notes)))
        tone: Literal["plain", "primary"] = "plain" if choices else "primary"
        choices.append(Choice(label, {"answer": offer.vault_id}, tone, detail))
    asks = "do" if request["status"] == "pending" and not choices else "authorise"
    page = _page(words, request, words(f"hand_over.{asks}_{need}"))
    blocks = [*_around(words, request, page), *_chosen(words, request)]
    return Card(headline(words, request), blocks, [*choices, *_by_hand(words, request)])


def ask_human(words: Words, request: RequestView) -> Card:
    details = details_of(request, AskHumanDetails)
    lack = details.lack
    need = details.intervention_type
    why = words(f"hand_over.lack_{lack}") if lack not in (None, "not_asked") else ""
    text = "\n".join(filter(None, [why, words(f"hand_over.do_{need}")]))
    if details.is_code_sent:
        text = words("hand_over.do_code")
    choices = _by_hand(words, request)
    if details.needs_only_a_press:
        text = words("payment.confirm")
        choices[0].tone = "plain"
        choices.insert(0, payments.pay(words, details))
    blocks = _around(words, request, _page(words, request, text))
    if instructions := details.instructions:
        blocks.append(Block(words("block.summary"), escape_invisible(instructions)))
    return Card(headline(words, request), blocks, choices)


def _by_hand(words: Words, request: RequestView) -> list[Choice]:
    details = details_of(request, PageDetails)

    def choice(decision: str) -> Choice:
        is_unpaid = (details.intervention_type, decision) == ("payment", "proceed")
        detail = words("payment.proceed_means" if is_unpaid else f"hand_over.{decision}_means")
        return Choice(words(f"hand_over.{decision}"), {"decision": decision}, detail=detail)

    done = choice("done")
    stop = choice("reject")
    stop.tone = "danger"
    if request["type"] == "request_authorization":
        return [done, stop]
    done.tone = "primary"
    gives_up = details.failures >= _FAILURES_BEFORE_GIVING_UP
    return [done, choice("proceed"), *([choice("other_route")] if gives_up else []), stop]


def _around(words: Words, request: RequestView, page: Block) -> list[Block]:
    details = details_of(request, PageDetails)
    again = payments.why_again(words, details)
    return [*_warnings(words, request), *again, page, *payments.sums(words, details)]


def _page(words: Words, request: RequestView, text: str) -> Block:
    details = details_of(request, PageDetails)
    facts = [Fact(words("hand_over.site"), shown(details.site))]
    if details.intervention_type == "payment":
        facts += payments.facts(words, details)
    if frames := sorted({*details.frames.values()} - {details.site}):
        facts.append(Fact(words("hand_over.frames"), "\n".join(map(shown, frames))))
    if provider := details.provider:
        facts.append(Fact(words("hand_over.provider"), _line(provider)))
    facts.append(Fact(words("hand_over.page"), _line(details.page_url)))
    return Block(words("hand_over.what"), text, facts)


def _warnings(words: Words, request: RequestView) -> list[Block]:
    details = details_of(request, PageDetails)
    found = []
    if request["status"] != "pending":
        return []
    if details.intervention_type == "payment":
        found += payments.warnings(words, details)
    if count := details.failures:
        found.append(words("hand_over.failed", count=count))
    origins = map(urlsplit, (details.site, *details.frames.values()))
    if any(each.scheme == "http" and each.hostname not in LOOPBACK for each in origins):
        found.append(words("hand_over.unencrypted"))
    return [Block(words("hand_over.careful"), "\n".join(found), tone="warning")] if found else []


def _chosen(words: Words, request: RequestView) -> list[Block]:
    details = details_of(request, AuthorizationDetails)
    results = [each.result for each in decisions_of(request) if each.decision == "approve"]
    return [
        Block(
            words("hand_over.chosen"),
            _line(" · ".join(dict.fromkeys(filter(None, [offer.name, offer.hint])))),
            items=[words("hand_over.standing_given", count=round(days))] if days else [],
        )
        for result in results
        for offer in details.offers
        if offer.vault_id == result["vault_id"] and offer.name
        for days in [result["standing_days"]]
    ]


def _line(text: str) -> str:
    return escape_invisible(text, lines=False)
