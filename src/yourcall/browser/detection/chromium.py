"""Starting the Chromium that this machine has."""

import os
import shutil
from typing import Any

from playwright.async_api import Browser, Error, Playwright

from yourcall.model.errors import Unavailable

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


async def launch(playwright: Playwright, profile: str | None = None, **options: Any) -> Browser:
    """The one that YOURCALL_CHROMIUM names, or else one on PATH, or else Playwright's own."""
    named = os.environ.get("YOURCALL_CHROMIUM", "").strip()
    program = named or next(filter(None, map(shutil.which, _NAMES)), None)
    options.setdefault("executable_path", program)
    try:
        if profile is None:
            return await playwright.chromium.launch(**options)
        context = await playwright.chromium.launch_persistent_context(profile, **options)
        assert context.browser
        return context.browser
    except Error as error:
        cause = first_line(error)
        raise Unavailable(
            f"Chromium did not start: {cause}. Run `playwright install chromium`, "
            "or set YOURCALL_CHROMIUM to its path.",
            why="no_chromium",
            cause=cause,
        ) from None


def first_line(error: Exception) -> str:
    """Playwright follows it with a log of the call."""
    return str(error).partition("\n")[0]
