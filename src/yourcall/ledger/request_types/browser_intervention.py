"""A web page needs a person: to authorise the use of their vault, or to act on it themselves."""

from typing import Literal

from yourcall.ledger.request_types.handler import Filing, Kind, Reading, choice
from yourcall.ledger.requests import opening
from yourcall.model.accounts import Account
from yourcall.model.clock import iso
from yourcall.model.errors import Conflict, Forbidden, Invalid, NotFound
from yourcall.model.goals import Goal
from yourcall.model.origins import origin_of, shown, without_query
from yourcall.model.payloads import Authorization, PageNeed
from yourcall.model.requests import Answer, Decision, Request
from yourcall.model.states import Level, RequestStatus
from yourcall.model.templates import Language
from yourcall.model.values import Body, Json, convert, derived_id
from yourcall.model.vault import Use, VaultEntry
from yourcall.store import accounts, recovery, vault
from yourcall.store.transaction import Transaction
from yourcall.vault import consents, offers, uses

_HEADLINES: dict[str, dict[Language, str]] = {
    "login": {"en": "Sign in to {site}", "zh": "登录 {site}"},
    "payment": {"en": "Pay at {site}", "zh": "在 {site} 付款"},
    "amount": {"en": "Pay {amount} at {site}", "zh": "在 {site} 支付 {amount}"},
    "wallet": {"en": "Connect a wallet to {site}", "zh": "将钱包连接到 {site}"},
    "captcha": {"en": "Pass the human check at {site}", "zh": "完成 {site} 的人机验证"},
    "verification": {"en": "Answer a notice at {site}", "zh": "回应 {site} 的确认提示"},
}
_BY_HAND = ("done", "proceed", "other_route", "reject")


class _Extras(Body, frozen=True):
    """An answer's `values`."""

    standing_days: consents.Days | None = None
    save: list[Literal["entered", "state"]] = []


def person_for(tx: Transaction, goal: Goal, need: PageNeed) -> Account | None:
    """Whom the agent names, or else who submitted the goal."""
    if need.user_id is None:
        submitter = tx.get(Account, goal.submitted_by) if goal.submitted_by else None
        return None if submitter and submitter.disabled else submitter
    person = accounts.named(tx, "person", need.user_id) or tx.get(Account, need.user_id)
    if person is None or person.kind != "person" or person.disabled:
        raise NotFound(f"`user_id`: there is no person {need.user_id!r} in yourcall.")
    return person


def page_of(need: PageNeed) -> Json:
    """What an authorisation is tied to."""
    site, frames = origin_of(need.url), {k: origin_of(v) for k, v in need.frames.items()}
    if site is None or None in frames.values():
        raise Invalid("`url` and each of `frames` must be an http or https address.")
    return {"site": site, "frames": frames, "amount": need.amount}


def fingerprint(need: PageNeed) -> str:
    """It leaves out the person, so that a refusal cannot be taken to someone else."""
    return derived_id(origin_of(need.url), need.intervention_type, need.amount)


def file(tx: Transaction, goal: Goal, need: PageNeed) -> Filing:
    if need.required_approvals or need.assignees:
        raise Invalid("A page is handed to one person. Name them in `user_id`.")
    page, person = page_of(need), person_for(tx, goal, need)
    found, lack = offers.look_up(tx, need, person)
    people = [person.id] if person else []
    if not isinstance(need, Authorization):
        page["lack"] = lack
    elif found:
        page["offers"] = [_offer(tx, entry) for entry in found]
        people = [*dict.fromkeys(entry.owner_id for entry in found)]
    else:
        raise Conflict(f"The vault offers nothing for this page ({lack}). File `ask_human`.")
    risk: Level | None = None
    if need.intervention_type in ("payment", "wallet"):
        risk = "high"
        earlier = vault.hand_overs(tx, goal, fingerprint(need), 100)
        page["earlier"] = sum(_may_have_paid(tx, each) for each in earlier)
    if need.intervention_type == "payment":
        state = recovery.upkeep(tx)
        is_doubted = goal.created_at < (state.doubt_until if goal.key else state.restored_at)
        page |= {"irreversible": True, "restored": is_doubted}
    address = without_query(need.url)[:2000]
    page |= {"url": address, "page_url": address, "person_ids": people}
    if need.oauth_url:
        page["oauth_url"] = origin_of(need.oauth_url) and without_query(need.oauth_url)
    return Filing(None, risk or "medium", risk, [fingerprint(need)], packet=page)


def _offer(tx: Transaction, entry: VaultEntry) -> Json:
    return {
        "vault_id": entry.id,
        "kind": entry.kind,
        "name": entry.name,
        "hint": entry.hint,
        "origin": entry.origin,
        "provider": entry.provider,
        "owner": tx.need(Account, entry.owner_id).name,
        "stored_at": iso(entry.created_at),
    }


def _may_have_paid(tx: Transaction, request: Request) -> bool:
    use = tx.get(Use, request.id)
    return bool(use and use.used_at) or (request.outcome or {}).get("decision") == "done"


def opened(tx: Transaction, goal: Goal, request: Request) -> None:
    page = request.packet
    need = page.get("intervention_type", "login")
    wording = _HEADLINES["amount" if need == "payment" and page["amount"] else need]
    values = {"site": shown(page["site"]), "amount": page["amount"]}
    tx.update(request, headline={key: text.format(**values) for key, text in wording.items()})
    hand_to(tx, request, page["person_ids"])


def hand_to(tx: Transaction, request: Request, person_ids: list[str]) -> None:
    """Assignees match roles as well as names, so the ids are what counts."""
    names = tuple(tx.need(Account, id_).name for id_ in person_ids)
    tx.update(request, assignees=names, packet=request.packet | {"person_ids": person_ids})


def require_handed_to(request: Request, person_id: str) -> None:
    if request.packet["person_ids"] and person_id not in request.packet["person_ids"]:
        who = ", ".join(request.assignees)
        raise Forbidden(f"This request is for: {who}.", why="not_for_you", who=who)


def read(tx: Transaction, goal: Goal, request: Request, answer: Answer) -> Reading:
    """An entry is chosen by its `vault_id`, as the `answer`. With only one, `approve` will do."""
    offered = [offer["vault_id"] for offer in request.packet.get("offers", ())]
    extras = convert(answer.values or {}, _Extras)
    is_named = answer.answer in offered and answer.decision is None
    decision = "approve" if is_named else choice(answer, ("approve",) * bool(offered) + _BY_HAND)
    if decision != "approve":
        return Reading(decision, {"result": {"save": extras.save} if decision == "done" else None})
    named = None if answer.answer == "approve" else answer.answer
    chosen = offered[0] if named is None and len(offered) == 1 else named
    if chosen not in offered:
        raise Invalid(f"`answer` must say which: {', '.join(offered)}.", why="which_account")
    result = {"vault_id": chosen, "standing_days": extras.standing_days}
    return Reading("approve", {"result": result, "digest": request.digest})


def settle(tx: Transaction, goal: Goal, request: Request) -> None:
    """Only here is it known who decided. A refusal that is raised undoes the decision."""
    if request.status is not RequestStatus.ANSWERED:
        return
    last = request.decisions[-1]
    if last.decision == "reject":
        assert request.fingerprint
        opening.remember_rejection(tx, goal, request.fingerprint, request)
        return
    require_handed_to(request, last.person_id)
    if last.decision == "approve":
        _authorise(tx, goal, request, last)


def _authorise(tx: Transaction, goal: Goal, request: Request, decision: Decision) -> None:
    entry = tx.get(VaultEntry, decision.result["vault_id"])
    if entry is None or entry.has_expired(tx.now):
        raise Conflict("That entry has been removed or has expired.", why="entry_gone")
    if entry.owner_id != decision.person_id:
        raise Forbidden("Only its owner can authorise the use of an entry.", why="not_your_entry")
    uses.grant(tx, goal, entry, request.id, request.packet, None)
    if days := decision.result["standing_days"]:
        consents.give(tx, entry, tx.need(Account, goal.agent_id), days, decision.by)


AUTHORIZATION = ASK_HUMAN = Kind(read, file, settle, opened)
