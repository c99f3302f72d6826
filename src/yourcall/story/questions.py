"""The card for a clarification."""

from yourcall.model.templates import visible
from yourcall.model.values import Json
from yourcall.story import forms
from yourcall.story.blocks import Block, spell
from yourcall.story.cards import Card, Choice
from yourcall.story.catalogue import Words


def clarification(words: Words, request: Json) -> Card:
    card = Card(visible(request["question"]))
    if context := request.get("context"):
        card.blocks.append(Block(words("block.context"), visible(context), tone="prose"))
    for option in request.get("options", ()):
        given = option if isinstance(option, dict) else {"value": option}
        detail = visible(given.get("description") or "")
        choice = Choice(spell(words, given["value"]), {"answer": given["value"]}, detail=detail)
        choice.tone = "primary" if given["value"] == request.get("default") else "plain"
        card.choices.append(choice)
    if schema := request.get("form"):
        form = forms.fields(words, schema, None)
        card.choices.append(Choice(words("choice.send"), {}, "primary", form=form))
    elif not card.choices or request.get("allow_other"):
        card.choices.append(free_text(words, folded=bool(card.choices)))
    return card


def free_text(words: Words, *, folded: bool) -> Choice:
    form = [forms.Field(("answer",), words("choice.your_answer"), "text", "", required=True)]
    opener = words("choice.other") if folded else ""
    return Choice(words("choice.send"), {}, "primary", form=form, single=True, opener=opener)
