import httpx2
import pytest
from argon2 import PasswordHasher

from yourcall import Invalid
from yourcall.access import login_attempts, signin


@pytest.fixture
def try_password(server, monkeypatch):
    """The status of a sign-in, as it comes through a proxy on this machine."""
    monkeypatch.setattr(signin, "_hasher", PasswordHasher(1, 8, 1))
    link = server.person.api.post("/accounts/admin/links")["url"]
    with httpx2.Client(trust_env=False, verify=False, timeout=60) as http:
        http.post(link, data={"password": "correct horse"})

        def attempt(password, address="192.0.2.1", name="admin"):
            body, via = {"name": name, "password": password}, {"x-forwarded-for": address}
            return http.post(f"{server.url}/api/v1/login", json=body, headers=via).status_code

        yield attempt


def test_guessing_is_limited_over_a_restart_without_locking_the_owner_out(server, try_password):
    assert [try_password("guess") for _ in range(6)] == [401] * 5 + [429]
    server.restart()
    assert try_password("correct horse", name=" ADMIN") == 429
    assert try_password("correct horse", "192.0.2.2") == 200
    server.advance(login_attempts.WINDOW_SECONDS)
    assert [try_password("correct horse") for _ in range(6)] == [200] * 6


def test_many_addresses_or_many_names_are_limited_too(try_password, monkeypatch):
    monkeypatch.setattr(login_attempts, "FOR_NAME", 3)
    monkeypatch.setattr(login_attempts, "FOR_ADDRESS", 3)
    assert [try_password("guess", f"192.0.2.{n}") for n in range(4)] == [401] * 3 + [429]
    assert [try_password("x", f"2001:db8::{n}", f"p{n}") for n in range(4)] == [401] * 3 + [429]


def test_a_person_chooses_a_language_and_a_time_zone(person):
    person.api.call("PATCH", "/me", {"language": "zh", "timezone": "america/new york"})
    person.api.call("PATCH", "/me", {"language": "auto"})
    with pytest.raises(Invalid, match="Mars"):
        person.api.call("PATCH", "/me", {"timezone": "Mars/Olympus"})
    me = person.api.get("/me")
    assert (me["language"], me["timezone"]) == (None, "America/New_York")
