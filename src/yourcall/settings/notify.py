"""How the server reaches each provider. People's own addresses are in the database."""

import os
import re
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta

from yourcall.model.values import Body, Json

_WORDS = ("host", "url", "token", "bot_token", "app_token", "account_sid", "auth_token")


class Provider(Body, frozen=True):
    def __post_init__(self) -> None:
        for name in _WORDS:  # each goes into a URL or a header
            if (value := getattr(self, name, None)) is not None and not re.fullmatch(
                "[!-~]+", value
            ):
                raise ValueError(f"`{name}` must be ASCII, not empty, and without spaces")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(…)"  # it holds credentials


class Smtp(Provider, frozen=True):
    host: str
    sender: str
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    security: Literal["starttls", "tls", "none"] | None = None
    username: str | None = None
    password: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(".+@.+", self.sender) or not self.sender.isprintable():
            raise ValueError("`sender` must be an address such as yourcall@example.com")


class Telegram(Provider, frozen=True):
    bot_token: str


class Slack(Provider, frozen=True):
    bot_token: str
    app_token: str


class Twilio(Provider, frozen=True):
    account_sid: str
    auth_token: str
    sender: str


class Fcm(Provider, frozen=True):
    key_file: str

    def key_path(self, home: Path) -> Path:
        return home / Path(self.key_file).expanduser()


class Ntfy(Provider, frozen=True):
    url: str = "https://ntfy.sh"
    token: str | None = None


class Notify(Body, frozen=True):
    smtp: Smtp | None = None
    telegram: Telegram | None = None
    slack: Slack | None = None
    twilio: Twilio | None = None
    fcm: Fcm | None = None
    ntfy: Ntfy = Ntfy()
    base_urls: dict[str, str] = {}  # a provider's host, and what to use in its place

    def __post_init__(self) -> None:
        for host, url in (self.base_urls | {"ntfy": self.ntfy.url}).items():
            if "/" in host or not url.startswith(("http://", "https://")):
                raise ValueError(
                    "`ntfy.url` and each of `base_urls` must begin with https:// or http://, "
                    'under the name of a host, as in "api.telegram.org" = "https://relay.example"'
                )

    def rebase(self, url: str) -> str:
        parts = urlsplit(url)
        if (base := self.base_urls.get(parts.netloc)) is None:
            return url
        return base.rstrip("/") + url.removeprefix(f"{parts.scheme}://{parts.netloc}")


def with_environment(values: Json) -> Json:
    """The file's values, under variables such as YOURCALL_SMTP_PASSWORD."""
    values = deepcopy(values)
    for provider in Provider.__subclasses__():
        name = provider.__name__.lower()
        for key in provider.__struct_fields__:
            if value := os.environ.get(f"YOURCALL_{name}_{key}".upper(), "").strip():
                with suppress(AttributeError, TypeError):  # it is no table, and will be refused
                    values.setdefault("notify", {}).setdefault(name, {})[key] = value
    return values
