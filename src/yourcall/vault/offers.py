"""Which entries could serve a page, and what its request says of them to whom.

A request stores only which entries it offers. Their names and hints are looked up for their owner
or team as the request is read, so no other reader, search or notification can come by them.
"""

from collections.abc import Sequence
from typing import Literal, cast

import msgspec

from yourcall.model import quorum
from yourcall.model.accounts import Account, Caller
from yourcall.model.clock import iso
from yourcall.model.errors import VaultLocked
from yourcall.model.event_types import (
    OffersChanged,
)
from yourcall.model.goals import Goal
from yourcall.model.origins import origin_of
from yourcall.model.payloads import PageNeed
from yourcall.model.request_types import (
    AskHumanDetails,
    AuthorizationDetails,
    PageDetails,
    VaultOffer,
)
from yourcall.model.requests import Request, RequestView, details_of
from yourcall.model.vault import VaultAuthorization, VaultEntry
from yourcall.store import requests, vault
from yourcall.store.reader import Reader
from yourcall.store.transaction import Transaction
from yourcall.vault import storing, uses

_MAX_OFFERED = 20
# Why nothing is offered. `not_asked`: only a person can do what the page wants.
Lack = Literal["not_asked", "empty", "expired", "refused", "down"]
Need = PageNeed | PageDetails


def look_up(
    reader: Reader, need: Need, team: str, person_ids: Sequence[str]
) -> tuple[list[VaultEntry], Lack | None]:
    """What these people, or else any in the team, could authorise, the latest first; or why not."""
    if need.intervention_type in ("captcha", "verification", "confirmation"):
        return [], "not_asked"
    fitting = _fitting(reader, need)
    people = reader.by_ids(Account, person_ids or {entry.owner_id for entry in fitting}).values()
    asked = [person for person in people if person_ids or team in person.teams]
    fitting = [
        entry
        for entry in fitting
        if (entry.shared_with == team and not person_ids)
        or any(entry.may_be_authorised_by(person, team) for person in asked)
    ]
    usable = [entry for entry in fitting if uses.is_usable(reader, entry)]
    untried = [entry for entry in usable if entry.id not in need.tried]
    if not untried:
        has_expired = any(entry.has_expired(reader.now) for entry in fitting)
        return [], "refused" if usable else "expired" if has_expired else "empty"
    untried.sort(key=lambda it: (-max(it.used_at or 0, it.changed_at or it.created_at), -it.number))
    try:
        storing.opened(reader, untried[0])
    except VaultLocked:
        return [], "down"
    return untried[:_MAX_OFFERED], None


def whom_to_ask(found: list[VaultEntry]) -> list[str]:
    """Their owners; or, if one is the team's, nobody in particular."""
    is_shared = any(entry.shared_with for entry in found)
    return [] if is_shared else [*dict.fromkeys(entry.owner_id for entry in found)]


def _fitting(reader: Reader, need: Need) -> list[VaultEntry]:
    provider = storing.provider_key(need.provider or "") or None
    if need.intervention_type == "wallet":
        return vault.of_kind(reader, "wallet", provider)
    if need.intervention_type == "payment":
        if need.auth_type == "express":
            return vault.of_kind(reader, "wallet", provider) if provider else []
        return vault.of_kind(reader, "card")
    if need.auth_type in ("signup", "oauth") or need.is_code_sent:
        return []
    site = need.site if isinstance(need, PageDetails) else origin_of(need.url) or ""
    frames = {origin_of(origin) or "" for origin in need.frames.values()} or {site}
    states = [entry for entry in vault.at_origins(reader, site) if entry.kind == "state"]
    if need.auth_type == "social":
        return states + (vault.of_kind(reader, "login", provider) if provider else [])
    logins = vault.at_origins(reader, *frames) if len(frames) == 1 else []
    logins = [entry for entry in logins if entry.kind == "login"]
    return [it for it in logins if it.has_totp] if need.auth_type == "otp" else logins + states


def anonymous(reader: Reader, entry: VaultEntry) -> VaultOffer:
    """What the request stores, and its agent reads. A wallet's provider would be its name."""
    return VaultOffer(
        vault_id=entry.id,
        kind=entry.kind,
        provider=None if entry.kind == "wallet" else entry.provider,
        owner=reader.get_or_raise(Account, entry.owner_id).name,
        stored_at=iso(entry.created_at),
    )


def view_for(reader: Reader, caller: Caller, request: Request) -> RequestView:
    view = requests.view_for(reader, caller, request)
    return named(reader, caller.account, view) if caller.is_person else view


def named(reader: Reader, person: Account, view: RequestView) -> RequestView:
    """The request with only the entries that this person sees as its offers, and those by name."""
    if view["type"] != AuthorizationDetails.type_name():
        return view
    offered = details_of(view, AuthorizationDetails).offers
    held = reader.by_ids(VaultEntry, [offer.vault_id for offer in offered])
    own = {id_: entry for id_, entry in held.items() if entry.is_seen_by(person)}
    usernames = storing.usernames(reader, person, own.values()) if len(own) > 1 else {}
    if len(set(usernames.values())) < 2:  # the hint is enough where there is no choice of account
        usernames = {}
    use = reader.get(VaultAuthorization, view["id"]) if view["ended_at"] else None
    shown = []
    for offer in offered:
        if entry := own.get(offer.vault_id):
            offer.name = entry.name
            offer.hint = usernames.get(entry.id, entry.hint)[:200]
            offer.origin = entry.origin
            offer.team = entry.shared_with
            offer.provider = entry.provider
            shown.append(offer)
        elif use and (use.entry_id, use.owner_id) == (offer.vault_id, person.id):
            offer.name = use.entry_name
            shown.append(offer)
    return cast(RequestView, view | {"offers": msgspec.to_builtins(shown)})


def refresh_for(tx: Transaction, owner: Account, saved: VaultEntry | None) -> None:
    """They have changed an entry, so bring up to date the pages that it could be offered to."""
    corrected = saved.id if saved and saved.changed_at == tx.now else None
    for request in vault.waiting_pages(tx):
        if request.team in owner.teams or quorum.is_asked(owner, request):
            refresh(tx, request, corrected)


def refresh(tx: Transaction, request: Request, corrected: str | None = None) -> None:
    """Its type follows its offers. `corrected` is an entry that is worth trying again."""
    before = request.details_as(PageDetails)
    if isinstance(before, AskHumanDetails) and before.lack is None:
        return  # the vault had something, and the agent chose to ask for a person
    if before.auth_type == "express":
        return  # a review page is offered the card that was entered before it, and no other
    before.tried = [id_ for id_ in before.tried if id_ != corrected]
    found, lack = look_up(tx, before, request.team, before.person_ids)
    shared = {name: getattr(before, name) for name in PageDetails.__struct_fields__}
    details = (
        AuthorizationDetails(offers=[anonymous(tx, entry) for entry in found], **shared)
        if found
        else AskHumanDetails(lack=lack, **shared)
    )
    if details != request.details:
        tx.update(request, type=details.type_name(), packet=details.as_json())
        event = OffersChanged(request_id=request.id, type=request.type)
        tx.append_event(tx.get_or_raise(Goal, request.goal_id), request.id, event)
