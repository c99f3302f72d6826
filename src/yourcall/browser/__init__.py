"""Browser hand-over: notice when a page needs a person, and bring one in."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from yourcall.browser.detection.detector import detect as detect
    from yourcall.browser.detection.verdict import Detection as Detection

_HOMES = {"detect": "detection.detector", "Detection": "detection.verdict"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'yourcall.browser' has no attribute {name!r}")
    return getattr(import_module(f"yourcall.browser.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
