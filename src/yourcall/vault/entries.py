"""A person's entries. What is secret in one goes in, and comes out only into a page."""

import re
from datetime import UTC, date, datetime, time
from typing import Annotated, TypedDict

import msgspec
from msgspec import Meta

from yourcall.model.accounts import Account, Caller, fold
from yourcall.model.clock import iso, millis
from yourcall.model.commands import command
from yourcall.model.errors import Invalid
from yourcall.model.event_types import (
    VaultEntryAdded,
    VaultEntryChanged,
    VaultEntryRemoved,
)
from yourcall.model.origins import shown, typed_origin
from yourcall.model.secrets import Secret
from yourcall.model.values import (
    Body,
    Count,
    Id,
    Json,
    Key,
    Name,
    PageSize,
    derived_id,
    encode,
    new_id,
)
from yourcall.model.vault import EntryKind, VaultEntry
from yourcall.store import secrets, vault
from yourcall.store.reader import Reader
from yourcall.store.transaction import Transaction
from yourcall.vault import contents, keys, sealing

Tags = Annotated[list[Name], Meta(max_length=20)]
Day = Annotated[str, Meta(max_length=40)]
_WALLET_KEY = re.compile(r"[0-9A-Za-z]{50}|([a-z]{3,8} +){11}[a-z]{3}")


class NewEntry(contents.Contents, frozen=True, kw_only=True):
    """`site` is for a login or a state; `provider` for a wallet or a social sign-in."""

    kind: EntryKind = "login"
    name: Name | None = None
    site: Annotated[str, Meta(max_length=10_000)] | None = None
    provider: Name | None = None
    tags: Tags = []
    expires: Day = ""  # the last day on which it may be used, in UTC
    idempotency_key: Key | None = None


class OfEntry(Body, frozen=True):
    entry_id: Id


class EntryChange(contents.Contents, frozen=True, kw_only=True):
    """What is left out stays, and what is empty goes. The site never changes."""

    entry_id: Id
    name: Name | None = None
    tags: Tags | None = None
    expires: Day | None = None


class EntryFilter(Body, frozen=True):
    search: Name | None = None
    kind: EntryKind | None = None
    tag: Name | None = None
    limit: PageSize = 50
    cursor: Count | None = None


class EntryView(TypedDict):
    id: str
    kind: EntryKind
    name: str
    origin: str | None
    provider: str | None
    hint: str
    tags: list[str]
    has_totp: bool
    created_at: str
    expires_at: str | None
    expired: bool
    used_at: str | None


class EntryPage(TypedDict):
    entries: list[EntryView]
    next_cursor: str | None


@command("add_entry", "POST /vault/entries", "person", status=201)
def add_entry(tx: Transaction, caller: Caller, body: NewEntry) -> EntryView:
    """Store a login, a card, a wallet or saved browser state of your own."""
    id_ = derived_id(caller.id, body.idempotency_key or new_id())
    return view(tx, tx.get(VaultEntry, id_) or add(tx, caller.account, body, id_))


@command("list_entries", "GET /vault/entries", "person", on="reader")
def list_entries(reader: Reader, caller: Caller, body: EntryFilter) -> EntryPage:
    """List your entries, newest first. `search` looks in names, sites and tags."""
    holding = fold(body.search or "").split()
    holding += [f"\n{mark}{fold(it)}\n" for mark, it in (("#", body.tag), ("=", body.kind)) if it]
    found = vault.page(reader, caller.id, holding, body.cursor, body.limit + 1)
    return {
        "entries": [view(reader, entry) for entry in found[: body.limit]],
        "next_cursor": str(found[-2].number) if len(found) > body.limit else None,
    }


@command("get_entry", "GET /vault/entries/{entry_id}", "person", on="reader")
def get_entry(reader: Reader, caller: Caller, body: OfEntry) -> EntryView:
    """Read one of your entries, without its secrets."""
    return view(reader, vault.owned(reader, caller, body.entry_id))


@command("change_entry", "PATCH /vault/entries/{entry_id}", "person")
def change_entry(tx: Transaction, caller: Caller, body: EntryChange) -> EntryView:
    """Rename or tag an entry, move its expiry, or replace what is secret in it."""
    entry = vault.owned(tx, caller, body.entry_id)
    changes: Json = {"name": (body.name or "").strip() or entry.name}
    if body.tags is not None:
        changes["tags"] = _tidied(body.tags)
    if body.expires is not None:
        changes["expires_at"] = _end_of(body.expires)
    if any(getattr(body, name) is not None for name in contents.Contents.__struct_fields__):
        replace_contents(tx, entry, body)
        if body.expiry and not body.expires:
            changes.pop("expires_at", None)
    tx.update(entry, **changes)
    tx.update(entry, folded=_folded(entry))
    tx.append_event(None, entry.id, VaultEntryChanged(entry_id=entry.id, by=caller.name))
    return view(tx, entry)


@command("remove_entry", "DELETE /vault/entries/{entry_id}", "person")
def remove_entry(tx: Transaction, caller: Caller, body: OfEntry) -> EntryView:
    """Delete an entry and its standing consents. The record of its uses stays."""
    entry = vault.owned(tx, caller, body.entry_id)
    vault.delete(tx, entry)
    tx.append_event(None, entry.id, VaultEntryRemoved(entry_id=entry.id, by=caller.name))
    return view(tx, entry)


def add(
    tx: Transaction, owner: Account, body: NewEntry, id_: str, known: keys.Keys | None = None
) -> VaultEntry:
    values = contents.merged(body.kind, {}, body)
    origin = None
    if body.kind in ("login", "state"):
        if (origin := typed_origin(body.site or "")) is None:
            raise Invalid("`site` must be an address such as example.com.", why="bad_site")
    elif body.site:
        raise Invalid(f"A {body.kind} belongs to no `site`.")
    provider = _provider(body, origin)
    if body.kind == "wallet" and not provider:
        raise Invalid("A wallet needs a `provider`, such as MetaMask.", why="needs_provider")
    if body.kind == "wallet" and _WALLET_KEY.search(f"{body.provider}\n{body.name}"):
        raise Invalid("A wallet's key or recovery phrase is never stored.", why="wallet_key")
    name = shown(origin)[:200] if origin else body.provider or contents.hint(values)
    expires_at = _end_of(body.expires) or contents.last_day(values)
    entry = VaultEntry(
        id=id_,
        number=tx.next_number,
        owner_id=owner.id,
        kind=body.kind,
        name=(body.name or "").strip() or name,
        origin=origin,
        provider=provider,
        tags=_tidied(body.tags),
        folded="",
        created_at=tx.now,
        expires_at=expires_at,
        **_sealed(tx, body.kind, values, known),
    )
    tx.update(tx.insert(entry), folded=_folded(entry))
    tx.append_event(None, id_, VaultEntryAdded(entry_id=id_, by=owner.name))
    return entry


def replace_contents(tx: Transaction, entry: VaultEntry, given: contents.Contents) -> None:
    values = contents.merged(entry.kind, opened(tx, entry), given)
    before = entry.secret_id
    tx.update(entry, **_sealed(tx, entry.kind, values, None))
    if given.expiry:
        tx.update(entry, expires_at=contents.last_day(values))
    if before:
        secrets.delete(tx, before)


def opened(reader: Reader, entry: VaultEntry) -> Json:
    """Its secrets, for the server's own use."""
    if entry.secret_id is None:
        return {}
    text = sealing.unseal(reader.settings, reader.get_or_raise(Secret, entry.secret_id))
    return msgspec.json.decode(text, type=Json)


def view(reader: Reader, entry: VaultEntry) -> EntryView:
    return {
        "id": entry.id,
        "kind": entry.kind,
        "name": entry.name,
        "origin": entry.origin,
        "provider": entry.provider,
        "hint": entry.hint,
        "tags": entry.tags,
        "has_totp": entry.has_totp,
        "created_at": iso(entry.created_at),
        "expires_at": iso(entry.expires_at),
        "expired": entry.has_expired(reader.now),
        "used_at": iso(entry.used_at),
    }


def provider_key(name: str) -> str:
    """The same for `Coinbase Wallet` and `coinbase`, or `Apple Pay` and `apple_pay`."""
    return re.sub(r"[\W_]", "", name.casefold()).removesuffix("wallet")


def _provider(body: NewEntry, origin: str | None) -> str | None:
    """A login at accounts.google.com serves a button for Google, unless it says otherwise."""
    guessed = re.search(r"^https://(?:.*\.)?([^.]+)\.com$", origin or "")
    return provider_key(body.provider or (guessed[1] if guessed else "")) or None


def _sealed(tx: Transaction, kind: str, values: Json, known: keys.Keys | None) -> Json:
    secret = sealing.seal(tx, None, kind, encode(values).decode(), known) if values else None
    hint = contents.hint(values).replace("\0", "")[:200]
    return {"secret_id": secret and secret.id, "hint": hint, "has_totp": "totp" in values}


def _tidied(tags: list[str]) -> list[str]:
    return [*dict.fromkeys(filter(None, map(fold, tags)))]


def _folded(entry: VaultEntry) -> str:
    lines = [fold(entry.name), entry.origin or "", f"={entry.kind}", *(f"#{t}" for t in entry.tags)]
    return "\n".join(lines) + "\n"


def _end_of(day: str) -> int | None:
    if not day.strip():
        return None
    try:
        year, month, number = map(int, re.split(r"[-/.]", day.strip()))
        if 2000 <= year < 9999:
            return millis(
                datetime.combine(date(year, month, number), time(23, 59, 59), UTC).timestamp()
            )
    except (ValueError, OverflowError):
        pass
    raise Invalid("`expires` must be a day with its year first, such as 2030-12-31.", why="bad_day")
