"""Adding, listing and changing people and agents."""

from typing import TypedDict

from yourcall.access import tokens
from yourcall.access.tokens import Issued, OfAccount
from yourcall.model.accounts import ADMIN, Account, AccountKind, Caller, fold
from yourcall.model.clock import iso
from yourcall.model.commands import Nothing, command
from yourcall.model.errors import Conflict, Invalid
from yourcall.model.event_types import (
    AccessChanged,
    AgentAdded,
    PersonAdded,
)
from yourcall.model.values import Body, Key, Name, new_id
from yourcall.store import accounts
from yourcall.store.reader import Reader
from yourcall.store.transaction import Transaction


class NewAccount(Body, frozen=True):
    name: Name
    roles: list[Name] = []
    idempotency_key: Key | None = None


class AccountChange(OfAccount, frozen=True):
    roles: list[Name] | None = None
    disabled: bool | None = None


class AccountView(TypedDict):
    id: str
    kind: AccountKind
    name: str
    roles: list[str]
    disabled: bool
    language: str | None
    timezone: str | None
    created_at: str


def account_view(account: Account) -> AccountView:
    return {
        "id": account.id,
        "kind": account.kind,
        "name": account.name,
        "roles": account.roles,
        "disabled": account.disabled,
        "language": account.language,
        "timezone": account.timezone,
        "created_at": iso(account.created_at),
    }


def add(tx: Transaction, kind: AccountKind, name: str, roles: list[str], by: str) -> Account:
    if not fold(name):
        raise Invalid("A name cannot be blank.")
    if accounts.named(tx, kind, name):
        raise Conflict(f"The {kind} name {name!r} is taken.", why="name_taken", name=name)
    account = Account(
        id=new_id(),
        kind=kind,
        name=name.strip(),
        folded_name=fold(name),
        roles=roles,
        created_at=tx.now,
    )
    added = PersonAdded if kind == "person" else AgentAdded
    tx.append_event(None, account.id, added(name=account.name, roles=roles, by=by))
    return tx.insert(account)


def _add_with_token(tx: Transaction, caller: Caller, kind: AccountKind, body: NewAccount) -> Issued:
    secret = tokens.repeatable_secret(caller, body.idempotency_key, kind, body.name, body.roles)
    if repeated := tokens.holder(tx, secret, "api"):
        return {"id": repeated.id, "token": secret}
    account = add(tx, kind, body.name, body.roles, caller.name)
    tokens.issue(tx, account, "api", "first", secret=secret, issued_by=caller.id)
    return {"id": account.id, "token": secret}


@command("add_person", "POST /people", "admin", status=201)
def add_person(tx: Transaction, caller: Caller, body: NewAccount) -> Issued:
    """Add a person, and give their first token."""
    return _add_with_token(tx, caller, "person", body)


@command("add_agent", "POST /agents", "admin", status=201)
def add_agent(tx: Transaction, caller: Caller, body: NewAccount) -> Issued:
    """Add an agent, and give its first token. Roles never let an agent decide."""
    return _add_with_token(tx, caller, "agent", body)


@command("list_people", "GET /people", "person", on="reader")
def list_people(reader: Reader, caller: Caller, body: Nothing) -> dict[str, list[AccountView]]:
    """List the people."""
    return {"people": [*map(account_view, accounts.of_kind(reader, "person"))]}


@command("list_agents", "GET /agents", "person", on="reader")
def list_agents(reader: Reader, caller: Caller, body: Nothing) -> dict[str, list[AccountView]]:
    """List the agents."""
    return {"agents": [*map(account_view, accounts.of_kind(reader, "agent"))]}


@command("who_am_i", "GET /me", "anyone", on="reader")
def who_am_i(reader: Reader, caller: Caller, body: Nothing) -> AccountView:
    """Say whose token this is."""
    return account_view(caller.account)


@command("change_account", "PATCH /accounts/{account_id}", "admin")
def change_account(tx: Transaction, caller: Caller, body: AccountChange) -> AccountView:
    """Set an account's roles, or disable it, which ends all its access. The record stays."""
    account = tokens.managed_account(tx, caller, body.account_id)
    roles = account.roles if body.roles is None else body.roles
    disabled = account.disabled if body.disabled is None else body.disabled
    if account.id == caller.id and (disabled or ADMIN not in map(fold, roles)):
        raise Conflict("You cannot take away your own admin rights.", why="own_admin_rights")
    change(tx, account, roles, disabled, caller.name)
    return account_view(account)


def change(tx: Transaction, account: Account, roles: list[str], disabled: bool, by: str) -> None:
    if account.disabled and not disabled:  # format 1 left a disabled account its tokens
        tx.append_event(None, account.id, AccessChanged(change="access_ended", by=by))
    tx.update(account, roles=roles, disabled=disabled)
    event = AccessChanged(change="account", roles=roles, disabled=disabled, by=by)
    tx.append_event(None, account.id, event)
