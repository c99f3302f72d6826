"""Makes the README's screenshots: python -m scripts.screenshots

With a folder as its argument it writes every page there instead, in both languages, light and dark,
at desktop and phone widths.
"""

import sys
from base64 import b64decode
from itertools import product
from pathlib import Path

from playwright.sync_api import sync_playwright

from scripts.shop import open_shop
from tests.support.chromium import PHONE, launch_options, sign_in
from yourcall.testing import Server

IMAGES = Path(__file__).parents[1] / "docs" / "images"
DESKTOP = {"width": 1120, "height": 860}
FOR_THE_README = [
    ("inbox", "en", "light", DESKTOP),
    ("refund", "en", "light", DESKTOP),
    ("goal", "en", "dark", DESKTOP),
    ("dashboard", "en", "dark", DESKTOP),
    ("critical", "zh", "light", DESKTOP),
]


def shoot(browser, person, paths, language, scheme, size, folder, whole):
    options = {"viewport": size, "color_scheme": scheme, "timezone_id": "Europe/London"}
    with browser.new_context(locale=language, **options) as context:
        sign_in(page := context.new_page(), person)
        for name, path in paths.items():
            page.goto(person.api.url + path)
            if whole:
                device = "phone" if size == PHONE else "desktop"
                file = folder / f"{name}-{language}-{scheme}-{device}.png"
                page.screenshot(path=file, full_page=True)
            else:  # a third of a PNG's size
                webp = {"format": "webp", "quality": 85}
                taken = context.new_cdp_session(page).send("Page.captureScreenshot", webp)
                (folder / f"{name}-{language}.webp").write_bytes(b64decode(taken["data"]))


def main(folder=None):
    with Server() as server, sync_playwright() as playwright:
        person, paths = open_shop(server)
        browser = playwright.chromium.launch(**launch_options())
        if folder:
            for looks in product(("en", "zh"), ("light", "dark"), (DESKTOP, PHONE)):
                shoot(browser, person, paths, *looks, Path(folder), True)
        else:
            for name, *looks in FOR_THE_README:
                shoot(browser, person, {name: paths[name]}, *looks, IMAGES, False)
        browser.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
