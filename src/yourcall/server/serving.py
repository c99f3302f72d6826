"""Runs a server: its socket, its ledger and uvicorn."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import uvicorn
from msgspec.structs import replace

from yourcall.access import first_run
from yourcall.access.oidc.rechecks import SingleSignOn, single_sign_on
from yourcall.ledger.service import Ledger, open_ledger
from yourcall.model.clock import Clock
from yourcall.model.errors import Conflict
from yourcall.model.values import MAX_BODY
from yourcall.notify.dispatcher import delivering
from yourcall.operating import offboarding, revocation_log
from yourcall.operating.background_tasks import start_background_tasks
from yourcall.server.app import create_app
from yourcall.server.http_server import HttpServer
from yourcall.server.identity import is_loopback
from yourcall.server.request_limits import limited_protocol
from yourcall.settings.server import Settings

T = TypeVar("T")


@dataclass
class RunningServer:
    ledger: Ledger
    url: str  # where this machine reaches it
    agent_token: str
    setup_link: str | None
    single_sign_on: SingleSignOn | None


@asynccontextmanager
async def serve(
    settings: Settings, host: str, port: int, clock: Clock, *, reset_admin: bool = False
) -> AsyncIterator[RunningServer]:
    """Serve for as long as the block lasts. Port 0 takes any free one."""
    with _bind(host, port) as listener:
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        url = f"http://{f'[{reachable}]' if ':' in reachable else reachable}"
        url += f":{listener.getsockname()[1]}"
        settings = replace(settings, public_url=settings.public_url or url, local_url=url)
        async with AsyncExitStack() as stack:
            ledger = await stack.enter_async_context(open_ledger(settings, clock))
            ledger.store.writer.reactions.append(offboarding.react)
            await revocation_log.replay_revocations(ledger.store)
            sign_on = await stack.enter_async_context(single_sign_on(ledger.store))
            await stack.enter_async_context(delivering(ledger))
            scrape = await stack.enter_async_context(start_background_tasks(ledger))
            setup_link = await first_run.prepare_admin(ledger.store, reset=reset_admin)
            agent_token = await first_run.prepare_local_agent(ledger.store, url)
            config = uvicorn.Config(
                create_app(ledger, scrape, sign_on, loopback=is_loopback(host)),
                lifespan="off",
                http=limited_protocol(settings.request_seconds),
                ws="websockets-sansio",
                ws_max_size=MAX_BODY + 2**16,
                ws_per_message_deflate=False,
                log_config=None,
                log_level="warning",  # at DEBUG it would log tokens and every WebSocket frame
                access_log=False,  # a path may hold a one-time link
                server_header=False,
                forwarded_allow_ips=settings.trusted_proxies,
                timeout_keep_alive=75,
            )
            server = HttpServer(config, lambda: ledger.store.outcome(lambda tx: None))
            serving = asyncio.create_task(server.serve([listener]))
            try:
                while not server.started:
                    await asyncio.wait([serving], timeout=0.002)
                    if serving.done():
                        serving.result()
                yield RunningServer(ledger, url, agent_token, setup_link, sign_on)
            finally:
                ledger.store.begin_closing()
                server.should_exit = True
                await serving


def _bind(host: str, port: int) -> socket.socket:
    """Bound but not yet listening, so that clients are refused until the ledger is open."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        advice = "--host is an address of this machine alone, and --port one that you may use."
        if error.errno == errno.EADDRINUSE:
            advice = "If another server is already running, use that one, or choose another --port."
        raise Conflict(
            f"Cannot listen on {host}, port {port}: {error.strerror}. {advice}"
        ) from None
    return listener


def run(main: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the fastest event loop that is installed."""
    factory: Callable[[], asyncio.AbstractEventLoop] | None = None
    with suppress(ImportError):
        from uvloop import new_event_loop as factory
    with asyncio.Runner(loop_factory=factory) as runner:
        return runner.run(main)
