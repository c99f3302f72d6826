"""Starting Chromium, and signing it in."""

from contextlib import suppress

from tests.support import programs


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
