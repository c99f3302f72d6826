"""All of a person's addresses as one document, by channel."""

from typing import Annotated, NamedTuple

from msgspec import Meta

from yourcall.model.addresses import Channel, Urgencies
from yourcall.model.errors import Invalid
from yourcall.model.values import Body

Typed = Annotated[str, Meta(max_length=4096)]
Several = Annotated[list[Typed], Meta(max_length=30)]


class AddressConfig(NamedTuple):
    channel: Channel
    address: str
    enabled: bool
    for_urgency: Urgencies | None
    secret: str | None = None


class Switch(Body, frozen=True):
    enabled: bool = True
    for_urgency: Urgencies | None = None


class Email(Switch, frozen=True):
    address: Typed = ""


class Push(Switch, frozen=True):
    device_tokens: Several = []
    topic: Typed = ""


class Phone(Switch, frozen=True):
    phone: Typed = ""


class Webhook(Switch, frozen=True):
    url: Typed = ""
    secret: Typed | None = None


class Services(Switch, frozen=True):
    urls: Several = []


class Channels(Body, frozen=True):
    email: Email | None = None
    push: Push | None = None
    sms: Phone | None = None
    phone: Phone | None = None
    webhook: Webhook | None = None
    apprise: Services | None = None
    slack: Switch | None = None
    telegram: Switch | None = None

    def entries(self) -> list[AddressConfig]:
        """One for each address. Chats have none, since they are linked from the chat."""
        given: dict[str, list[tuple[Channel, str]]] = {}
        if self.email:
            given["email"] = [("email", self.email.address)]
        if self.push:
            given["push"] = [("ntfy", self.push.topic)]
            given["push"] += [("fcm", token) for token in self.push.device_tokens]
        if self.sms:
            given["sms"] = [("sms", self.sms.phone)]
        if self.phone:
            given["phone"] = [("phone", self.phone.phone)]
        if self.webhook:
            given["webhook"] = [("webhook", self.webhook.url)]
        if self.apprise:
            given["apprise"] = [("apprise", url) for url in self.apprise.urls]
        entries = []
        for name, pairs in given.items():
            switch = getattr(self, name)
            if switch.enabled and not any(address for _, address in pairs):
                raise Invalid(f"`notification_channels.{name}` is enabled, but has no address.")
            options = switch.enabled, switch.for_urgency, getattr(switch, "secret", None)
            entries += [
                AddressConfig(channel, address, *options) for channel, address in pairs if address
            ]
        return entries
