"""The settings of whoever runs the server. They stand at the top level of `yourcall.toml`."""

from typing import Annotated, Literal

from msgspec import Meta

from yourcall.model.values import Body

CHOICES = ("log_format", "log_level")  # in any letter case


class Operating(Body, frozen=True, kw_only=True):
    retention_days: Annotated[float, Meta(ge=1, le=36_500)] | None = None
    abandoned_after_days: Annotated[float, Meta(ge=1, le=36_500)] = 90
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "warning"
    metrics_token: Annotated[str, Meta(min_length=16)] | None = None
    tracing: bool = False
    trusted_proxies: str = "127.0.0.1, ::1"  # addresses or networks, with commas between
    connections_per_caller: Annotated[int, Meta(ge=2)] = 2000
    calls_per_second: Annotated[float, Meta(ge=1)] | None = None  # for each agent
    agent_mib_per_day: Annotated[float, Meta(ge=1)] = 10_240
    request_seconds: Annotated[float, Meta(gt=0)] = 20  # for an HTTP request's head to arrive
