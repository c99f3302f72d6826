import asyncio
from urllib.parse import urlsplit

import pytest
from playwright.async_api import async_playwright

from tests.support.chromium import launch_options
from yourcall.browser import detect


class Tab:
    """A real page, whose every request is answered from `sites` or refused."""

    def __init__(self, run, page):
        self.run, self.page, self.sites = run, page, {}
        run(page.route("**/*", self._serve))

    async def _serve(self, route):
        address = urlsplit(route.request.url)
        html = self.sites.get(f"https://{address.netloc}{address.path}", "")
        if html is None:
            return  # a server that never answers
        if not html:
            await route.abort()
            return
        await route.fulfill(body=f"<!doctype html>{html}", content_type="text/html; charset=utf-8")

    def open(self, html, url="https://site.test/", frames=None, until="load"):
        self.sites = {url.partition("?")[0]: html, **(frames or {})}
        self.run(self.page.goto(url, wait_until=until))
        return self

    def detect(self, **options):
        return self.run(detect(self.page, **options))

    def fill(self, field, value):
        self.run(self.run(field.element()).fill(value))

    def names(self, found):
        """Each field's role, with the name of its element."""
        elements = [self.run(field.element()) for field in found.fields]
        names = [self.run(element.get_attribute("name")) for element in elements]
        return [(field.role, name) for field, name in zip(found.fields, names, strict=True)]


@pytest.fixture(scope="module")
def tab():
    with asyncio.Runner() as runner:
        playwright = runner.run(async_playwright().start())
        browser = runner.run(playwright.chromium.launch(**launch_options()))
        yield Tab(runner.run, runner.run(browser.new_page()))
        runner.run(browser.close())
        runner.run(playwright.stop())
