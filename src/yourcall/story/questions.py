"""The card for a clarification."""

from yourcall.model.request_types import (
    ClarificationDetails,
    Option,
)
from yourcall.model.requests import RequestView, details_of
from yourcall.model.templates import escape_invisible
from yourcall.story import forms
from yourcall.story.blocks import Block, spell
from yourcall.story.cards import Card, Choice
from yourcall.story.catalogue import Words


def clarification(words: Words, request: RequestView) -> Card:
    details = details_of(request, ClarificationDetails)
    card = Card(escape_invisible(details.question))
    if context := details.context:
        card.blocks.append(Block(words("block.context"), escape_invisible(context), tone="prose"))
    for option in details.options:
        given = option if isinstance(option, Option) else Option(option)
        detail = escape_invisible(given.description or "")
        choice = Choice(spell(words, given.value), {"answer": given.value}, detail=detail)
        choice.tone = "primary" if given.value == details.default else "plain"
        card.choices.append(choice)
    if schema := details.form:
        form = forms.fields(words, schema, None)
        card.choices.append(Choice(words("choice.send"), {}, "primary", form=form))
    elif not card.choices or details.allow_other:
        card.choices.append(free_text(words, folded=bool(card.choices)))
    return card


def free_text(words: Words, *, folded: bool) -> Choice:
    form = [forms.Field(("answer",), words("choice.your_answer"), "text", "", required=True)]
    opener = words("choice.other") if folded else ""
    return Choice(words("choice.send"), {}, "primary", form=form, single=True, opener=opener)
