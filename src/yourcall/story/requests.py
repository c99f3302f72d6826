"""Any request as a card, and a person's choice on that card as an answer."""

from collections.abc import Mapping

from yourcall.model.requests import RequestView
from yourcall.model.values import Json
from yourcall.story import (
    approvals,
    browser_interventions,
    cards,
    escalations,
    forms,
    hand_offs,
    questions,
    reviews,
)
from yourcall.story.cards import Card, CardBuilder, Choice
from yourcall.story.catalogue import Words

CARD_BUILDERS: dict[str, CardBuilder] = {
    "approval_request": approvals.approval,
    "outcome_unknown": approvals.outcome_unknown,
    "clarification": questions.clarification,
    "missing_information": escalations.missing_information,
    "request_authorization": browser_interventions.authorization,
    "ask_human": browser_interventions.ask_human,
    "stuck": escalations.stuck,
    "budget_exhausted": escalations.budget_exhausted,
    "risk_boundary": approvals.risk_boundary,
    "goal_completed": hand_offs.goal_completed,
    "review": reviews.review,
}


def card(words: Words, request: RequestView) -> Card:
    told = CARD_BUILDERS[request["type"]](words, request)
    told.blocks += cards.agreement(words, request)
    return told


def answer(choice: Choice, typed: Mapping[str, str]) -> Json:
    """The body of the decision. `typed` is by field name."""
    if not choice.form:
        return choice.answer
    values = forms.read(choice.form, typed, choice.values)
    if not choice.into:
        return choice.answer | escalations.with_named_secret(values)
    return choice.answer | {
        choice.into: next(iter(values.values()), None) if choice.single else values
    }
