"""Signals workflows whose requests have ended. Every worker does; a second signal does no harm."""

import asyncio
import logging
from urllib.parse import urlsplit

import msgspec
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode
from websockets.asyncio.client import connect

from yourcall.client.adapters import Wire
from yourcall.integrations.temporal.workflows import SIGNAL
from yourcall.settings.paths import LOOPBACK, find_server

log = logging.getLogger(__name__)
_PAUSE_SECONDS = 1


async def keep_waking(temporal: Client, wire: Wire, url: str | None, token: str | None) -> None:
    """Runs until cancelled."""
    complaint = ""
    while True:
        address, secret = find_server(url, token)
        try:
            async with connect(
                f"ws{address.removeprefix('http')}/ws?events=request_ended",
                additional_headers={"Authorization": f"Bearer {secret}"},
                proxy=None if urlsplit(address).hostname in LOOPBACK else True,
            ) as events:
                await _wake(temporal, wire, None)  # whatever ended while nobody listened
                complaint = ""
                async for event in events:
                    await _wake(temporal, wire, msgspec.json.decode(event)["goal_id"])
        except Exception as error:
            if complaint != str(error):
                log.warning("Workflows cannot be woken for now: %s", complaint := str(error))
        await asyncio.sleep(_PAUSE_SECONDS)


async def _wake(temporal: Client, wire: Wire, goal_id: str | None) -> None:
    queue = {"queue": temporal.namespace}
    while due := (await wire.call("due_wakeups", queue | {"goal_id": goal_id})).value["sleepers"]:
        for wakeup_id, sleeper in due.items():
            try:
                handle = temporal.get_workflow_handle(sleeper["workflow_id"])
                await handle.signal(SIGNAL, sleeper["request_id"])
            except RPCError as error:
                if error.status is not RPCStatusCode.NOT_FOUND:  # else the workflow has ended
                    raise
            await wire.call("remove_wakeup", queue | {"wakeup_id": wakeup_id})
