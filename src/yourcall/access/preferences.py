"""A person's own language and time zone."""

from functools import cache
from typing import Literal
from zoneinfo import available_timezones

from msgspec.structs import replace

from yourcall.access.accounts import AccountView, account_view
from yourcall.model.accounts import Account, Caller, fold
from yourcall.model.addresses import Contact
from yourcall.model.commands import command
from yourcall.model.errors import Invalid
from yourcall.model.event_types import (
    AccessChanged,
)
from yourcall.model.values import Body, Name
from yourcall.store.transaction import Transaction

AUTOMATIC = "auto"
_CHINA = ("beijing", "北京", "北京时间", "上海")


class Preferences(Body, frozen=True):
    """What is left out stays. `auto` follows the browser."""

    language: Literal["en", "zh", "auto"] | None = None
    timezone: Name | None = None


@cache
def time_zones() -> dict[str, str]:
    """The names of the time zones, by their folded forms."""
    return {fold(name): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


def time_zone_named(name: str) -> str:
    """Its proper spelling. A city will do, if just one zone is named for it."""
    typed = "asia/shanghai" if fold(name) in _CHINA else fold(name).replace(" ", "_")
    zones = time_zones()
    cities = [zones[it] for it in zones if it.endswith(f"/{typed}") and not it.startswith("etc/")]
    if (zone := zones.get(typed, cities[0] if len(cities) == 1 else None)) is None:
        message = f"{name!r} is not a time zone. Give one like Europe/Paris."
        raise Invalid(message, why="no_time_zone", name=name)
    return zone


@command("set_preferences", "PATCH /me", "person")
def set_preferences(tx: Transaction, caller: Caller, body: Preferences) -> AccountView:
    """Choose the language and the time zone of your pages and notifications."""
    account = tx.get_or_raise(Account, caller.id)
    chosen = {}
    if body.language:
        chosen["language"] = None if body.language == AUTOMATIC else str(body.language)
    if body.timezone:
        chosen["timezone"] = None if body.timezone == AUTOMATIC else time_zone_named(body.timezone)
    if body.timezone == AUTOMATIC:
        _pin_quiet_hours(tx, account)
    if chosen:
        tx.update(account, **chosen)
        tx.append_event(None, account.id, AccessChanged(change="preferences", by=caller.name))
    return account_view(account)


def _pin_quiet_hours(tx: Transaction, account: Account) -> None:
    """Quiet hours keep the time zone that they followed, since they cannot follow a browser."""
    contact = tx.get(Contact, account.id)
    if contact and contact.quiet_hours and contact.quiet_hours.timezone is None:
        tx.update(contact, quiet_hours=replace(contact.quiet_hours, timezone=account.timezone))
