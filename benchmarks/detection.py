"""How long `detect` takes on pages of several sizes, each freshly loaded."""

import asyncio
import statistics
import sys
import time

from playwright.async_api import async_playwright

from yourcall.browser import detect
from yourcall.browser.detection.chromium import launch

LOGIN = "<h1>Sign in</h1><form><input name=email><input type=password><button>Next</button></form>"
STORY = "<div><h3><a href=/more>More</a></h3><p>" + "The ferry <b>left</b> at dawn. " * 6 + "</div>"
PARTS = ("cc-number", "cc-exp", "cc-csc")
FRAMES = "".join(f"<iframe src=https://pay.test/{part}></iframe>" for part in PARTS)
PAGES = {  # a story is 10 elements
    "sign-in page": (LOGIN, "login"),
    "checkout with 3 card frames": (f"<p>Total $42.00</p>{FRAMES}", "payment"),
    "article of 2,000 elements": (STORY * 200, "none"),
    "article of 20,000 elements": (STORY * 2000, "none"),
}


async def measure(rounds):
    async def serve(route):
        name = route.request.url.rpartition("/")[2]
        body = f"<input autocomplete={name}>" if name else html
        await route.fulfill(body=f"<!doctype html>{body}", content_type="text/html")

    async with async_playwright() as playwright, await launch(playwright) as browser:
        page = await browser.new_page()
        await page.route("**/*", serve)
        for name in PAGES:
            html, expected = PAGES[name]
            seconds = []
            for _ in range(rounds):
                await page.goto("https://site.test/")
                began = time.perf_counter()
                found = await detect(page)
                seconds.append(time.perf_counter() - began)
                assert found.intervention_type == expected, (name, found)
            print(f"detect, {name}, median: {statistics.median(seconds) * 1e3:.0f} ms")


if __name__ == "__main__":
    asyncio.run(measure(3 if "--quick" in sys.argv else 11))
