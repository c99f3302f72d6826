"""Importing a password manager's export. Doing it twice adds nothing."""

import asyncio
from functools import partial
from typing import TypedDict

from yourcall.model.accounts import Caller
from yourcall.model.commands import command
from yourcall.model.values import Body, Json, new_id
from yourcall.store import vault
from yourcall.store.store import Store
from yourcall.store.transaction import Transaction
from yourcall.vault import csv_import, entries, sealing

_BATCH_SIZE = 200  # so that other commands get their turns


class Import(Body, frozen=True):
    content: bytes  # the CSV file, in Base64
    tags: entries.Tags = []


class Imported(TypedDict):
    added: int
    known: int  # already there, with the same site, username and password
    remarks: list[csv_import.Remark]


@command("import_entries", "POST /vault/import", "person", on="task")
async def import_entries(store: Store, caller: Caller, body: Import) -> Imported:
    """Add the logins in a CSV export of Chrome or Bitwarden. No entry is ever overwritten."""
    export = await asyncio.to_thread(csv_import.read, body.content)
    added = 0
    for login in export.logins:
        login.tags.extend(body.tags)
    for start in range(0, len(export.logins), _BATCH_SIZE):
        added += await store.write(
            partial(_add, caller, export.logins[start : start + _BATCH_SIZE])
        )
    return {"added": added, "known": len(export.logins) - added, "remarks": export.remarks}


def _add(caller: Caller, logins: list[entries.NewEntry], tx: Transaction) -> int:
    known = sealing.complete_keys(tx)
    added = 0
    held: dict[tuple[str | None, str, str], Json] = {}
    for entry in vault.at_origins(tx, *{login.site or "" for login in logins}):
        if entry.owner_id == caller.id and entry.kind == "login":
            values = entries.opened(tx, entry)
            same = held.setdefault(
                (entry.origin, values.get("username", ""), values["password"]), {}
            )
            same |= values
    for login in logins:
        which = (login.site, login.username or "", login.password or "")
        if which not in held or (login.totp and "totp" not in held[which]):
            entries.add(tx, caller.account, login, new_id(), known)
            held[which] = {"totp": login.totp} if login.totp else {}
            added += 1
    return added
