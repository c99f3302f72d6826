"""Queries about sealed secrets."""

from yourcall.model.secrets import Authenticator, Secret
from yourcall.store.reader import Reader
from yourcall.store.transaction import Transaction


def count_by_key(reader: Reader) -> dict[str, int]:
    return dict(reader.rows("SELECT key_id, count(*) FROM secrets GROUP BY key_id"))


def under_other_keys(reader: Reader, key_id: str, limit: int) -> list[Secret]:
    return reader.select(Secret, "WHERE key_id < ? OR key_id > ? LIMIT ?", key_id, key_id, limit)


def delete(tx: Transaction, secret_id: str) -> None:
    tx.delete(Secret, "id = ?", secret_id)


def delete_authenticator(tx: Transaction, authenticator: Authenticator) -> None:
    tx.delete(Authenticator, "id = ?", authenticator.id)
    delete(tx, authenticator.secret_id)
