import pytest
from playwright.sync_api import expect

from tests.support.chromium import sign_in
from tests.support.site import Site

expect.set_options(timeout=30_000)


@pytest.fixture
def database_url():
    """The pages are a door, to which the database makes no difference."""


@pytest.fixture
def site(person):
    """The admin's pages, without a browser."""
    with Site(person) as opened:
        yield opened


@pytest.fixture
def tab(page, person):
    """The admin's inbox in Chromium. An error in a script, or one of the CSP's, fails the test."""
    errors = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    sign_in(page, person)
    yield page
    assert errors == []
