"""Adds, changes and removes a person's addresses and quiet hours."""

from typing import Any

from yourcall.model.accounts import Account, fold
from yourcall.model.addresses import (
    Address,
    Channel,
    Contact,
    Problem,
    QuietHours,
    Urgencies,
)
from yourcall.model.errors import Invalid
from yourcall.model.event_types import (
    NotificationsChanged,
)
from yourcall.model.states import LEVELS, Level
from yourcall.model.templates import Language
from yourcall.notify import delivery_queue, fanout, quiet_periods, targets
from yourcall.notify.targets import Target
from yourcall.store import addresses, outbox
from yourcall.store.transaction import Transaction

MAX_ADDRESSES = 30


def contact_of(tx: Transaction, person_id: str, language: Language | None = None) -> Contact:
    contact = tx.get(Contact, person_id) or tx.insert(Contact(id=person_id))
    if language:
        tx.update(contact, language=language)
    return contact


def levels(chosen: Urgencies | None) -> list[Level] | None:
    if chosen is None:
        return None
    given = set(map(fold, chosen))
    if unknown := given - {*LEVELS, "all"}:
        raise Invalid(f"`for_urgency` takes {', '.join(LEVELS)} or all, not {min(unknown)!r}.")
    return [level for level in LEVELS if level in given or "all" in given]


def put(
    tx: Transaction,
    person: Account,
    id_: str,
    channel: Channel,
    target: Target,
    shown: str,
    by: str,
    **fields: Any,
) -> Address:
    """Add the address. One that is there already keeps its queue."""
    contact_of(tx, person.id)
    address = tx.get(Address, id_) or addresses.insert(
        tx,
        Address(
            id=id_,
            person_id=person.id,
            channel=channel,
            shown=shown,
            created_at=tx.now,
        ),
    )
    targets.store(tx, address, target)
    change(tx, address, by, **fields)
    return address


def require_room(tx: Transaction, person_id: str) -> None:
    if len(addresses.of_person(tx, person_id)) > MAX_ADDRESSES:
        raise Invalid(
            f"A person may have at most {MAX_ADDRESSES} addresses.",
            why="too_many_addresses",
            count=MAX_ADDRESSES,
        )


def change(tx: Transaction, address: Address, by: str, **fields: Any) -> None:
    tx.update(address, **fields)
    retry_now(tx, address)
    event = NotificationsChanged(change="address_set", channel=address.channel, by=by)
    tx.append_event(None, address.person_id, event)


def remove(tx: Transaction, address: Address, by: str) -> None:
    """What was waiting for it goes to the person's next best address."""
    waiting = outbox.due(tx, address.id, outbox.NEVER, outbox.NEVER)
    targets.store(tx, address, None)
    addresses.delete(tx, address)
    for delivery in waiting:
        delivery_queue.give_up(tx, delivery, Problem("removed"))
    event = NotificationsChanged(
        change="address_removed", channel=address.channel, address_id=address.id, by=by
    )
    tx.append_event(None, address.person_id, event)


def set_quiet_hours(tx: Transaction, person: Account, hours: QuietHours | None, by: str) -> None:
    tx.update(
        contact_of(tx, person.id),
        quiet_hours=hours and quiet_periods.checked(hours, person.timezone),
    )
    for address in addresses.of_person(tx, person.id):
        retry_now(tx, address)
    tx.append_event(None, person.id, NotificationsChanged(change="quiet_hours", by=by))


def retry_now(tx: Transaction, address: Address) -> None:
    """What was held back, or was waiting to be tried again, may now go."""
    for delivery in outbox.due(tx, address.id, outbox.NEVER, outbox.NEVER):
        tx.update(delivery, due_at=min(delivery.due_at or 0, tx.now))
        fanout.wake(tx, address)
