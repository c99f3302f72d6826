"""Envelope encryption with AES-256-GCM. A secret's id is bound to both of its layers."""

import os
from hashlib import sha256

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import UNSET, UnsetType

from yourcall.model.errors import VaultLocked
from yourcall.model.event_types import (
    SecretReleased,
)
from yourcall.model.goals import Goal
from yourcall.model.secrets import Secret
from yourcall.model.values import new_id
from yourcall.settings.server import Settings
from yourcall.store import secrets
from yourcall.store.reader import Reader
from yourcall.store.transaction import Transaction
from yourcall.vault import keys

_NONCE_BYTES = 12


def seal(
    tx: Transaction, goal: Goal | None, name: str, value: str, known: keys.Keys | None = None
) -> Secret:
    """To seal many in one command, get `known` from `complete_keys` once."""
    key_id, master = next(iter((known or complete_keys(tx)).items()))
    id_ = new_id()
    own_key = os.urandom(32)
    return tx.insert(
        Secret(
            id=id_,
            goal_id=goal.id if goal else None,
            name=name,
            created_at=tx.now,
            key_id=key_id,
            wrapped_key=_encrypt(master, own_key, id_),
            ciphertext=_encrypt(own_key, value.encode(), id_),
        )
    )


def release(
    tx: Transaction,
    goal: Goal | None,
    secret: Secret,
    to: str,
    *,
    use_id: str | UnsetType = UNSET,
    slots: list[str] | UnsetType = UNSET,
) -> str:
    """The value, for a reply. A reply leaves only once this record of it is on disk."""
    value = unseal(tx.settings, secret)
    event = SecretReleased(secret_id=secret.id, name=secret.name, to=to, use_id=use_id, slots=slots)
    tx.append_event(goal, secret.id, event)
    return value


def unseal(settings: Settings, secret: Secret, known: keys.Keys | None = None) -> str:
    """The value, for the server's own use. Whatever leaves the server goes through `release`."""
    return _decrypt(_own_key(settings, secret, known), secret.ciphertext, secret.id).decode()


def salt_from(settings: Settings, secret: Secret, known: keys.Keys) -> str:
    """Random, and unknown to whoever lacks the master key. A rotation does not change it."""
    return sha256(b"salt " + _own_key(settings, secret, known)).hexdigest()


def rewrap(tx: Transaction, secret: Secret, key_id: str, master: bytes) -> None:
    wrapped = _encrypt(master, _own_key(tx.settings, secret), secret.id)
    tx.update(secret, key_id=key_id, wrapped_key=wrapped)


def complete_keys(reader: Reader) -> keys.Keys:
    """The keys, if they open every stored secret. With none of either, a key is made."""
    known = keys.load(reader.settings)
    if lacking := secrets.count_by_key(reader).keys() - known.keys():
        raise _lacking(reader.settings, known, min(lacking))
    return known or keys.add(reader.settings)


def _own_key(settings: Settings, secret: Secret, known: keys.Keys | None = None) -> bytes:
    known = known or keys.load(settings)
    if secret.key_id not in known:
        raise _lacking(settings, known, secret.key_id)
    return _decrypt(known[secret.key_id], secret.wrapped_key, secret.id)


def _lacking(settings: Settings, known: keys.Keys, key_id: str) -> VaultLocked:
    problem = "is not the one" if known else "is missing, and is the one"
    return keys.locked(settings, f"{problem} that stored secrets need (its id is {key_id})")


def _encrypt(key: bytes, plain: bytes, id_: str) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, plain, id_.encode())


def _decrypt(key: bytes, sealed: bytes, id_: str) -> bytes:
    try:
        return AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], id_.encode())
    except (InvalidTag, ValueError):
        raise VaultLocked(f"The secret {id_} has been altered in the database.") from None
