"""Queries about people, agents and tokens."""

from yourcall.model.accounts import Account, AccountKind, Token, fold
from yourcall.store.reader import Reader
from yourcall.store.transaction import Transaction


def named(reader: Reader, kind: AccountKind, name: str) -> Account | None:
    found = reader.select(Account, "WHERE kind = ? AND folded_name = ?", kind, fold(name))
    return found[0] if found else None


def of_kind(reader: Reader, kind: AccountKind) -> list[Account]:
    return reader.select(Account, "WHERE kind = ? ORDER BY folded_name", kind)


def tokens_of(reader: Reader, account_id: str) -> list[Token]:
    return reader.select(Token, "WHERE account_id = ? ORDER BY created_at", account_id)


def tokens_issued_by(reader: Reader, person_id: str) -> list[Token]:
    return reader.select(Token, "WHERE issued_by = ? AND account_id != ?", person_id, person_id)


def delete_token(tx: Transaction, token: Token) -> None:
    tx.delete(Token, "id = ?", token.id)


def delete_expired_tokens(tx: Transaction, account_id: str) -> None:
    tx.delete(Token, "account_id = ? AND expires_at < ?", account_id, tx.now)
