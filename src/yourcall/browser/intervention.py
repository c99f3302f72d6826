"""One wait for a person, with the page on offer to them for as long as it lasts."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from playwright.async_api import Error

from yourcall.browser import filling
from yourcall.browser.captured_input import CapturedInput
from yourcall.browser.redaction import Secrets
from yourcall.browser.remote_control import RemoteControl
from yourcall.browser.tab import Tab
from yourcall.client.adapters import Entry, Wait, parsed, resolution_of
from yourcall.model.errors import Cancelled, Expired, Forbidden, Invalid, Pending, VaultLocked
from yourcall.model.request_types import (
    PageDetails,
)
from yourcall.model.requests import Decision, RequestView, details_of
from yourcall.model.states import RequestStatus

_STATE_LASTS = timedelta(days=30)
_LAST_INPUT_SECONDS = 15

log = logging.getLogger(__name__)


async def decision_on(entry: Entry, request: RequestView, tab: Tab, secrets: Secrets) -> Decision:
    """Raises `Rejected`, `Expired` or `Cancelled` if that is how the request ends."""
    entered = CapturedInput(secrets)
    if request["status"] == "pending":
        try:
            remote = RemoteControl(entry.link, request["id"], tab, entered)
            request = await _attended(entry, request["id"], remote)
            await entered.read(tab.page)
        finally:
            entered.hide_all()
    view = parsed(request, RequestView)
    entry.note(view["decisions"])
    if view["status"] is RequestStatus.EXPIRED:
        raise Expired("Nobody answered in time.", request_id=view["id"])
    if view["status"] is RequestStatus.CANCELLED:
        raise Cancelled("The request was withdrawn.", request_id=view["id"])
    resolution_of(view)
    decision = view["decisions"][-1]
    for wish in decision.result["save"] if decision.decision == "done" else ():
        await _save(entry, request, wish, tab, entered)
    return decision


async def _attended(entry: Entry, request_id: str, remote: RemoteControl) -> RequestView:
    attending = asyncio.create_task(remote.attend())
    waiting = asyncio.create_task(_ended(entry, request_id, remote))
    try:
        await asyncio.wait([attending, waiting], return_when=asyncio.FIRST_COMPLETED)
        if not waiting.done():
            attending.result()
        if isinstance(ended := waiting.result(), Pending):
            raise ended
        with suppress(TimeoutError):
            await asyncio.wait_for(remote.is_idle.wait(), _LAST_INPUT_SECONDS)
        return ended
    finally:
        attending.cancel()
        waiting.cancel()
        await asyncio.gather(attending, waiting, return_exceptions=True)


async def _ended(entry: Entry, request_id: str, remote: RemoteControl) -> RequestView | Pending:
    wire = entry.link.awaiting
    wait = Wait(entry, wire, request_id)
    while True:
        reply = await wire.call("get_request", {"request_id": request_id}, wait.patience)
        request: RequestView = reply.value
        if reply.held is None:
            entry.left_pending.discard(request_id)
            return request
        what = f"waiting for a person: {request['headline']['en']}"
        try:
            await wait.for_change(reply.held, request_id, request["url"], what)
        except Pending as pending:
            if remote.is_unattended.is_set():
                return pending
            await remote.is_unattended.wait()  # the page is not taken from someone who has it


async def _save(
    entry: Entry, request: RequestView, wish: str, tab: Tab, entered: CapturedInput
) -> None:
    """The work goes on whether or not this succeeds."""
    details = details_of(request, PageDetails)
    try:
        if wish == "state":
            state = filling.state_for(details.site, dict(await tab.page.context.storage_state()))
            expires = (datetime.now(UTC) + _STATE_LASTS).date().isoformat()
            new = {"kind": "state", "site": details.site, "state": state, "expires": expires}
        elif (typed := entered.as_entry(details.intervention_type)) is None:
            raise Invalid("No password or card was typed into a form during the take-over.")
        else:
            new = typed
        await entry.link.awaiting.call("save_entered", {"request_id": request["id"], "entry": new})
    except (Error, Forbidden, Invalid, VaultLocked) as error:
        log.warning("Nothing was saved to the vault for %s: %s", details.site, error)
