"""Access that was taken away stays away, also when the database is put back to an earlier day.

Each event that withdraws access is copied to a file in the home folder. A server that starts on a
database without one of them withdraws the same again. Nothing in the file can give access.
"""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from yourcall.access import accounts, tokens
from yourcall.ledger.secrets import totp
from yourcall.model.accounts import Account, Token, fold
from yourcall.model.addresses import ADDRESSES_CHANGED, Address
from yourcall.model.events import ACCESS_CHANGED, Event
from yourcall.model.values import Json, encode
from yourcall.notify import address_book
from yourcall.store import events
from yourcall.store.store import Store
from yourcall.store.transaction import Transaction

log = logging.getLogger(__name__)
FILE = "withdrawn.jsonl"
_REPEATED, _BY = "withdrawal_repeated", "yourcall"
_Withdraw = Callable[[Transaction, Account, Json], None]


async def uphold(store: Store) -> None:
    """Run before any caller is served."""
    path = store.settings.home / FILE
    store.feed.listeners.append(partial(_keep, path))
    if kept := [*_kept(path)]:
        await store.write(partial(_repeat_lost, kept=kept))


def _keep(path: Path, committed: list[Event]) -> None:
    # Each line has its break before it, so that one cut short by a crash spoils no other.
    if lines := [b"\n" + encode(event) for event in committed if _withdrawal(event)]:
        try:
            with open(path, "ab", opener=partial(os.open, mode=0o600)) as file:
                file.writelines(lines)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            log.warning("Cannot write %s (%s). A restore may undo a revocation.", path, error)


def _kept(path: Path) -> Iterator[Event]:
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(msgspec.DecodeError):
            yield msgspec.json.decode(line, type=Event)


def _repeat_lost(tx: Transaction, kept: list[Event]) -> None:
    if lost := [event for event in kept if not events.has(tx, event)]:
        done = {msgspec.json.decode(data)["hash"] for data in events.data_of_all(tx, _REPEATED)}
        for event in lost:
            account, withdraw = tx.get(Account, event.subject), _withdrawal(event)
            if account and withdraw and event.hash not in done:
                withdraw(tx, account, msgspec.json.decode(event.data))
                tx.record(None, _REPEATED, account.id, {"event_id": event.id, "hash": event.hash})


def _withdrawal(event: Event) -> _Withdraw | None:
    if event.name == totp.RESET:
        return _forget_codes
    if event.name not in (ACCESS_CHANGED, ADDRESSES_CHANGED):
        return None
    data = msgspec.json.decode(event.data)
    return _WITHDRAWALS.get((data["change"], data.get("kind")))


def _revoke_token(tx: Transaction, account: Account, data: Json) -> None:
    if (token := tx.get(Token, data["token_id"])) and token.account_id == account.id:
        tokens.revoke(tx, token, _BY)


def _forget_password(tx: Transaction, account: Account, data: Json) -> None:
    """The new one is lost, so the person needs a link to set another."""
    tx.update(account, password_hash=None)


def _narrow_account(tx: Transaction, account: Account, data: Json) -> None:
    left = {*map(fold, data["roles"])}
    roles = [role for role in account.roles if fold(role) in left]
    accounts.change(tx, account, roles, account.disabled or data["disabled"], _BY)


def _forget_codes(tx: Transaction, account: Account, data: Json) -> None:
    totp.reset(tx, account, _BY)


def _remove_address(tx: Transaction, account: Account, data: Json) -> None:
    if address := tx.get(Address, data["address_id"]):
        address_book.remove(tx, address, _BY)


# By the event's `change` and `kind`. Sessions and links are not here, as a restore ends them all.
_WITHDRAWALS: dict[tuple[str, str | None], _Withdraw] = {
    ("token_revoked", "api"): _revoke_token,
    ("token_revoked", "password"): _forget_password,  # a link is revoked as it sets a password
    ("password", None): _forget_password,
    ("account", None): _narrow_account,
    ("address_removed", None): _remove_address,
}
