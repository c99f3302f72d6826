"""A real SMTP server."""

import asyncio
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support.ports import free_port
from tests.support.waiting import until


class Mailbox:
    def __init__(self, **options):
        self.mails, self.recipients, self.refusals = [], [], []
        self.hangs, self.arrivals = False, 0
        self._server = Controller(self, "127.0.0.1", free_port(), ready_timeout=60, **options)
        self.settings = {"host": "127.0.0.1", "port": self._server.port}
        self.settings["sender"] = "yourcall <yourcall@example.com>"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *exception):
        self.hangs = False
        asyncio.run_coroutine_threadsafe(self._hang_up(), self._server.loop).result()
        self._server.stop()

    async def _hang_up(self):
        self._server.server.close()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for session in sessions:
            session.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.arrivals += 1
        while self.hangs:
            await asyncio.sleep(0.01)
        if self.refusals:
            return self.refusals.pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.recipients += envelope.rcpt_tos
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def wait_for(self, count):
        until(lambda: len(self.mails) >= count)
        return self.mails
