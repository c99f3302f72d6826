"""Sends one rendered message to one address, on whichever channel that is."""

from yourcall.model.addresses import Address, Channel
from yourcall.notify import routing
from yourcall.notify.channels import apprise, mail, webhook
from yourcall.notify.channels.chat import Chat
from yourcall.notify.channels.http import Http
from yourcall.notify.channels.slack import Slack
from yourcall.notify.channels.telegram import Telegram
from yourcall.notify.failures import Failure
from yourcall.notify.rendering import RenderedMessage
from yourcall.notify.targets import Target
from yourcall.settings.server import Settings


class Sender:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._http = Http()
        self.chats: dict[Channel, Chat] = {}
        if settings.notify.telegram:
            self.chats["telegram"] = Telegram(settings.notify, self._http)
        if settings.notify.slack:
            self.chats["slack"] = Slack(settings.notify, self._http)

    async def send(
        self, address: Address, target: Target | Failure, rendered: RenderedMessage
    ) -> str | None:
        """Raises `Failure`. Returns a reference to a chat message."""
        settings = self._settings
        channel = address.channel
        if lacks := routing.lacking(settings.notify, channel):
            raise Failure("not_set_up", lacks, transient=False)
        if isinstance(target, Failure):
            raise target
        if chat := self.chats.get(channel):
            if rendered.replaces is None:
                return await chat.send(target.address, rendered.message)
            await chat.replace(rendered.replaces, rendered.message)
        elif channel == "email":
            assert settings.notify.smtp
            await mail.send(settings.notify.smtp, target.address, rendered)
        elif channel == "webhook":
            url, secret = target
            await webhook.send(self._http, url, secret, rendered, trusted=address.trusted)
        else:
            await apprise.send(settings, channel, target.address, rendered)
        return None

    async def aclose(self) -> None:
        await self._http.close()
