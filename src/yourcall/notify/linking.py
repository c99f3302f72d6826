"""Linking a chat account to a person, by a one-time code that they send from that account."""

import re
import secrets
from contextlib import aclosing
from typing import TypedDict

from yourcall.model.accounts import Account, Caller
from yourcall.model.addresses import Address, Channel, ChatChannel
from yourcall.model.clock import MINUTE, iso, millis
from yourcall.model.commands import command
from yourcall.model.errors import Invalid
from yourcall.model.templates import Language
from yourcall.model.values import Body, derived_id, digest
from yourcall.notify import address_book, routing, targets
from yourcall.notify.failures import Failure
from yourcall.notify.sender import Sender
from yourcall.store import addresses
from yourcall.store.store import Store
from yourcall.store.transaction import Transaction

CODE = re.compile(r"\blink-[0-9a-f]{20}\b")
_LASTS = millis(10 * MINUTE)


class NewChatLink(Body, frozen=True):
    channel: ChatChannel
    language: Language | None = None


class ChatLink(TypedDict):
    code: str
    url: str | None
    expires_at: str


def address_id(channel: Channel, user: str) -> str:
    """It leaves the person out, so that a chat account can be only one person's."""
    return derived_id(channel, user)


@command("link_chat", "POST /me/chat-links", "person", on="task", status=201)
async def link_chat(store: Store, caller: Caller, body: NewChatLink) -> ChatLink:
    """Get a code. Whichever chat account sends it to the bot may then answer as you."""
    if lacks := routing.lacking(store.settings.notify, body.channel):
        raise Invalid(f"The server's settings need {lacks}.", why="channel_not_set_up", lacks=lacks)
    code = f"link-{secrets.token_hex(10)}"
    try:
        async with aclosing(Sender(store.settings)) as post:
            url = await post.chats[body.channel].link_url(code)
    except Failure as failure:
        raise Invalid(
            f"The bot cannot be used: {failure}.", why="bot_unusable", cause=failure.problem.detail
        ) from None

    def keep(tx: Transaction) -> int:
        contact = address_book.contact_of(tx, caller.id, body.language)
        tx.update(contact, link_code=digest(body.channel, code), link_expires_at=tx.now + _LASTS)
        return contact.link_expires_at

    return {"code": code, "url": url, "expires_at": iso(await store.write(keep))}


def redeem(tx: Transaction, channel: Channel, user: str, code: str) -> None:
    contact = addresses.with_link_code(tx, digest(channel, code))
    if contact is None or (person := tx.get_or_raise(Account, contact.id)).disabled:
        raise Invalid("The code has been used or has expired.", why="spent_chat_code")
    tx.update(contact, link_code=None)
    id_ = address_id(channel, user)
    if (earlier := tx.get(Address, id_)) and earlier.person_id != person.id:
        address_book.remove(tx, earlier, person.name)
    address_book.put(
        tx, person, id_, channel, targets.Target(user), user, person.name, enabled=True
    )
