"""A request's card as a chat message, and progress as a chat reply."""

from collections.abc import Iterator, Sequence
from dataclasses import fields

from yourcall.model import quorum
from yourcall.model.states import Level
from yourcall.model.templates import shorten, visible
from yourcall.model.values import Json, derived_id, encode
from yourcall.story import cards, notices, requests
from yourcall.story.blocks import Block
from yourcall.story.cards import Card, Choice
from yourcall.story.catalogue import Words
from yourcall.story.notices import Button, Message, Piece

BACK, INBOX, CONFIRMED = "back", "inbox", "sure"
_ROOM = 2200  # UTF-16 units of details; with the rest, within Telegram's 4096
_LARGEST_REQUEST = 100_000
_MOST_BUTTONS = 10
_LONGEST_LABEL = 30
_TEXT_PARTS = {"title", "text", "facts", "items", "tone"}


class Offer:
    """What of a card a chat can show and take. Nobody may agree to what they cannot see whole."""

    def __init__(self, words: Words, request: Json) -> None:
        is_small = len(encode(request)) < _LARGEST_REQUEST
        card = requests.card(words, request) if is_small else Card("")
        plain = [choice for choice in card.choices if not choice.form]
        self.numbered = any(_needs_number(choice.label) for choice in plain)
        self.details = [*_details(words, request, card), *_legend(plain, self.numbered)]
        size = sum(len(piece.text.encode("utf-16-le")) // 2 + 1 for piece in self.details)
        is_text = all(map(_is_text, card.blocks))
        self.is_whole = is_small and is_text and size <= _ROOM and len(plain) <= _MOST_BUTTONS
        if not self.is_whole:
            self.details, self.numbered = [], False
            plain = [choice for choice in plain if choice.tone == "danger"]
        self.choices = {derived_id(choice.answer)[:12]: choice for choice in plain}
        typed = [choice for choice in card.choices if _takes_a_reply(choice)]
        self.by_reply = typed[0] if len(typed) == 1 and self.is_whole else None


def with_card(words: Words, message: Message, request: Json, confirming: str = "") -> Message:
    """Add the details and, while the request is open, its buttons."""
    offer, id_ = Offer(words, request), request["id"]
    message.details = offer.details
    if request["status"] != "pending":
        return message
    if choice := offer.choices.get(confirming):
        message.details.append(Piece(words("chat.confirm", choice=choice.label), "bold"))
        # Back comes first, where a double tap on the first button lands.
        message.buttons = [
            Button(words("chat.back"), f"{id_}:{BACK}"),
            Button(words("chat.confirmed"), f"{id_}:{confirming}:{CONFIRMED}", "danger"),
        ]
        return message
    for number, (key, choice) in enumerate(offer.choices.items(), 1):
        label = shorten(" ".join(choice.label.split()), _LONGEST_LABEL)
        label = f"{number}. {label}" if offer.numbered else label
        message.buttons.append(Button(label, f"{id_}:{key}", choice.tone))
    if not offer.is_whole:
        message.details.append(Piece(words("chat.too_long")))
    elif reply := offer.by_reply:
        hint = "chat.reply_for" if "decision" in reply.answer else "chat.reply_to_answer"
        message.details.append(Piece(words(hint, choice=reply.label)))
    elif not message.buttons:
        message.details.append(Piece(words("error.page_only")))
    return message


def request_message(words: Words, request: Json, now: int, confirming: str = "") -> Message:
    """The request as it now stands."""
    goal = {"title": request["goal_title"], "agent": request["agent"], "status": None}
    kind = "asked" if request["status"] == "pending" else "settled"
    urgency: Level = request["urgency"] if kind == "asked" else "low"
    message = notices.tell(words, notices.Facts(kind, urgency, {}, goal, request, None), "", now)
    return with_card(words, message, request, confirming)


def progress(words: Words, reports: Sequence[Json], more: bool, public_url: str) -> Message:
    """`reports` are the status of each open goal."""
    title = words("chat.progress" if reports else "chat.no_goals")
    message = Message(title, [], f"{public_url}/goals", words("chat.open_goals"))
    for report in reports:
        goal, items = report["goal"], report.get("work_items") or {}
        parts = [words(f"goal_status.{'interrupted' if goal['interrupted'] else goal['status']}")]
        if items.get("total"):
            parts.append(words("chat.items", done=items["done"], count=items["total"]))
        elif goal["actions"]:
            parts.append(words("chat.steps", done=goal["actions_completed"], count=goal["actions"]))
        if used := (report.get("budget") or {}).get("percentage_used"):
            parts.append(words("chat.budget", percent=round(used)))
        if at := report.get("estimated_completion"):
            parts.append(words("chat.estimate", moment=words.moment(at)))
        message.details.append(Piece(shorten(visible(goal["title"], lines=False), 80), "bold"))
        message.details.append(Piece(" · ".join(parts)))
        for issue in report["blocking_issues"][:2]:
            what = shorten(cards.headline(words, issue), 80)
            message.details.append(Piece(words("chat.waiting_for", what=what)))
    if more:
        message.details.append(Piece(words("chat.more_goals")))
    if any(report["blocking_issues"] for report in reports):
        message.buttons.append(inbox_button(words))
    return message


def inbox_button(words: Words) -> Button:
    return Button(words("chat.show_waiting"), INBOX, "primary")


def _details(words: Words, request: Json, card: Card) -> Iterator[Piece]:
    if card.headline != notices.what(words, request):
        yield Piece(_marked(card.headline))
    for block in card.blocks:
        yield Piece(f"⚠ {block.title}" if block.tone == "warning" else block.title, "bold")
        if block.text:
            yield Piece(_marked(block.text))
        yield from (Piece(f"• {_marked(item)}") for item in block.items)
        for fact in block.facts:
            yield Piece(
                f"{fact.label}:" if fact.is_code else f"{fact.label}: {_marked(fact.value)}"
            )
            if fact.is_code:
                yield Piece(fact.value, "code")
            if fact.was is not None:
                yield Piece(f"({words('value.was', value=_marked(fact.was))})")


def _legend(choices: Sequence[Choice], numbered: bool) -> Iterator[Piece]:
    """A button has room for a few words, so the rest is said above it."""
    for number, choice in enumerate(choices, 1):
        if numbered or choice.detail:
            text = " — ".join(filter(None, [choice.label, choice.detail]))
            yield Piece(f"{f'{number}.' if numbered else '•'} {_marked(text)}")


def _marked(text: str) -> str:
    """Further lines are marked, so that a value cannot pass itself off as another field."""
    return text.replace("\n", "\n│ ")


def _needs_number(label: str) -> bool:
    return len(label) > _LONGEST_LABEL or "\n" in label or not label.strip()


def _is_text(block: Block) -> bool:
    others = (each.name for each in fields(block) if each.name not in _TEXT_PARTS)
    return not any(getattr(block, name) for name in others)


def _takes_a_reply(choice: Choice) -> bool:
    """One field of ordinary text, and no risk that a stray reply lets something run."""
    is_text = [field.control in ("line", "text") for field in choice.form] == [True]
    return is_text and choice.answer.get("decision") not in (*quorum.AGREEING, "happened")
