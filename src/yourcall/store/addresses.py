"""Queries about people's addresses."""

from yourcall.model.addresses import CHATS, ROSTER, Address, Contact, Roster
from yourcall.store.reader import Reader
from yourcall.store.transaction import Transaction


def roster(reader: Reader) -> Roster:
    return reader.get_or_raise(Roster, ROSTER)


def of_person(reader: Reader, person_id: str) -> list[Address]:
    ids = roster(reader).address_ids.get(person_id, ())
    return [reader.get_or_raise(Address, id_) for id_ in ids]


def everyones(reader: Reader) -> list[Address]:
    return reader.select(Address, "ORDER BY created_at, id")


def due(reader: Reader) -> list[Address]:
    return reader.select(Address, "WHERE due_at <= ? ORDER BY due_at", reader.now)


def with_link_code(reader: Reader, code_hash: str) -> Contact | None:
    rest = "WHERE link_code = ? AND link_expires_at > ?"
    return next(iter(reader.select(Contact, rest, code_hash, reader.now)), None)


def insert(tx: Transaction, address: Address) -> Address:
    tx.insert(address)
    _rewrite_roster(tx)
    return address


def delete(tx: Transaction, address: Address) -> None:
    tx.delete(Address, "id = ?", address.id)
    _rewrite_roster(tx)


def _rewrite_roster(tx: Transaction) -> None:
    ids: dict[str, list[str]] = {}
    addresses = everyones(tx)
    for address in addresses:
        ids.setdefault(address.person_id, []).append(address.id)
    has_chats = any(address.channel in CHATS for address in addresses)
    tx.update(roster(tx), address_ids=ids, has_chats=has_chats)
