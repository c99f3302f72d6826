"""The settings of the browser that yourcall drives. They are the agent's, so in its environment."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path


@dataclass(frozen=True)
class BrowserSettings:
    folder: Path  # the only one that it reads or writes
    allow: tuple[str, ...] = ()  # the private addresses that it may reach
    visible: bool = False
    vision_model: str | None = None


def load() -> BrowserSettings:
    def given(name: str) -> str:
        return os.environ.get(f"YOURCALL_{name}", "").strip()

    folder = given("BROWSER_FOLDER") or user_data_path("yourcall-browser", appauthor=False)
    return BrowserSettings(
        folder=Path(folder).expanduser().resolve(),
        allow=tuple(re.findall(r"[^\s,]+", given("BROWSER_ALLOW"))),
        visible=given("BROWSER_VISIBLE").lower() in ("1", "true", "yes", "on"),
        vision_model=given("VISION_MODEL") or None,
    )
