"""The master keys: the present one first, then any that older secrets or backups need."""

import base64
import os
import re
from hashlib import sha256

from yourcall.model.errors import VaultLocked
from yourcall.settings import paths
from yourcall.settings.server import Settings

FILE = "vault.key"
Keys = dict[str, bytes]  # by id


def load(settings: Settings) -> Keys:
    path = settings.home / FILE
    try:
        text = settings.vault_key or (path.read_text("utf-8-sig") if path.exists() else "")
        keys = [base64.b64decode(key, validate=True) for key in re.findall(r"[^\s,]+", text)]
    except (OSError, ValueError) as error:
        raise locked(settings, f"cannot be read ({type(error).__name__})") from None
    if any(len(key) != 32 for key in keys):
        raise locked(settings, "must be 32 bytes in Base64, as from `openssl rand -base64 32`")
    return {sha256(b"vault key " + key).hexdigest()[:12]: key for key in keys}


def add(settings: Settings) -> Keys:
    """Put a new key at the head of the file. It is on disk before anything depends on it."""
    keys = [os.urandom(32), *load(settings).values()]
    paths.write_private(settings.home / FILE, b"".join(map(base64.encodebytes, keys)))
    return load(settings)


def locked(settings: Settings, problem: str) -> VaultLocked:
    place = "`vault_key`" if settings.vault_key else settings.home / FILE
    return VaultLocked(
        f"The vault's key in {place} {problem}. Put the right key there. No secret was changed."
    )
