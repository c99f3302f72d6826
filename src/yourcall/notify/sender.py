"""Sends one letter to one address, on whichever channel that is."""

from yourcall.model.addresses import Address, Channel
from yourcall.notify import routing
from yourcall.notify.channels import apprise, mail, webhook
from yourcall.notify.channels.chat import Chat
from yourcall.notify.channels.http import Http
from yourcall.notify.channels.slack import Slack
from yourcall.notify.channels.telegram import Telegram
from yourcall.notify.failures import Failure
from yourcall.notify.rendering import Letter
from yourcall.notify.targets import Target
from yourcall.settings.server import Settings


class Post:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._http = settings, Http()
        self.chats: dict[Channel, Chat] = {}
        if settings.notify.telegram:
            self.chats["telegram"] = Telegram(settings.notify, self._http)
        if settings.notify.slack:
            self.chats["slack"] = Slack(settings.notify, self._http)

    async def send(self, address: Address, target: Target | Failure, letter: Letter) -> str | None:
        """Raises `Failure`. Returns a reference to a chat message."""
        settings, channel = self._settings, address.channel
        if lacks := routing.lacking(settings.notify, channel):
            raise Failure("not_set_up", lacks, passing=False)
        if isinstance(target, Failure):
            raise target
        if chat := self.chats.get(channel):
            if letter.replaces is None:
                return await chat.send(target.address, letter.message)
            await chat.replace(letter.replaces, letter.message)
        elif channel == "email":
            assert settings.notify.smtp
            await mail.send(settings.notify.smtp, target.address, letter)
        elif channel == "webhook":
            url, secret = target
            await webhook.send(self._http, url, secret, letter, trusted=address.trusted)
        else:
            await apprise.send(settings, channel, target.address, letter)
        return None

    async def aclose(self) -> None:
        await self._http.close()
