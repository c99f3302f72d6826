"""Starting Chromium, and signing it in."""

from contextlib import suppress

from axe_playwright_python.sync_playwright import Axe

from tests.support import programs

DESKTOP, PHONE = {"width": 1120, "height": 720}, {"width": 375, "height": 760}


def launch_options():
    options = {"env": programs.environment(), "args": ["--disable-gpu", "--disable-quic"]}
    with suppress(FileNotFoundError):  # Playwright then uses its own build, or fails
        options["executable_path"] = programs.find("chromium")
    return options


def sign_in(page, person):
    """As a `yourcall.testing.Person`, by a one-time link."""
    me = person.api.get("/me")
    page.goto(person.api.post(f"/accounts/{me['id']}/links", kind="signin")["url"])
    page.locator("main button").click()
    page.wait_for_url(f"{person.api.url}/")


def assert_usable(page):
    """axe finds nothing serious, and nothing sticks out at the side."""
    found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
