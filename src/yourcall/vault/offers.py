"""Which entries could serve a page."""

from typing import Literal

from yourcall.model.accounts import Account
from yourcall.model.errors import VaultLocked
from yourcall.model.origins import origin_of
from yourcall.model.payloads import PageNeed
from yourcall.model.vault import VaultEntry
from yourcall.store import vault
from yourcall.store.reader import Reader
from yourcall.vault import entries, uses

_MAX_OFFERED = 20
# Why nothing is offered. `not_asked`: only a person can do what the page wants.
Lack = Literal["not_asked", "empty", "expired", "refused", "down"]


def look_up(
    reader: Reader, need: PageNeed, owner: Account | None
) -> tuple[list[VaultEntry], Lack | None]:
    """The entries of this person, or of anyone, the last used first; or why there are none."""
    if need.intervention_type in ("captcha", "verification"):
        return [], "not_asked"
    fitting = [it for it in _fitting(reader, need) if owner is None or it.owner_id == owner.id]
    usable = [entry for entry in fitting if uses.is_usable(reader, entry)]
    untried = [entry for entry in usable if entry.id not in need.tried]
    if not untried:
        has_expired = any(entry.has_expired(reader.now) for entry in fitting)
        return [], "refused" if usable else "expired" if has_expired else "empty"
    untried.sort(key=lambda entry: (-(entry.used_at or 0), entry.number))
    try:
        entries.opened(reader, untried[0])
    except VaultLocked:
        return [], "down"
    return untried[:_MAX_OFFERED], None


def _fitting(reader: Reader, need: PageNeed) -> list[VaultEntry]:
    provider = entries.provider_key(need.provider or "") or None
    if need.intervention_type == "wallet":
        return vault.of_kind(reader, "wallet", provider)
    if need.intervention_type == "payment":
        if need.auth_type == "express":
            return vault.of_kind(reader, "wallet", provider) if provider else []
        return vault.of_kind(reader, "card")
    if need.auth_type in ("signup", "oauth"):
        return []
    site = origin_of(need.url) or ""
    frames = {origin_of(origin) or "" for origin in need.frames.values()} or {site}
    states = [entry for entry in vault.at_origins(reader, site) if entry.kind == "state"]
    if need.auth_type == "social":
        return states + (vault.of_kind(reader, "login", provider) if provider else [])
    logins = vault.at_origins(reader, *frames) if len(frames) == 1 else []
    logins = [entry for entry in logins if entry.kind == "login"]
    return [it for it in logins if it.has_totp] if need.auth_type == "otp" else logins + states
