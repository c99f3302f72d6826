"""Signing in to a React app. What counts is the app's own record of sign-ins."""

import asyncio

import pytest

from tests.support.bakery import SEED, store_login
from tests.support.portal import Portal
from tests.support.web_apps import serving
from yourcall import Rejected
from yourcall.browser import Guard
from yourcall.browser.sign_in import _may_be_token
from yourcall.testing import approve, reject

pytestmark = pytest.mark.anyio


@pytest.fixture
def portal(server):
    with serving(Portal(lambda: server.clock.now() // 1000)) as started:
        yield started


@pytest.fixture
async def guard(goal, new_page):
    return Guard(await new_page())


async def heading(guard):
    """As it is now: a locator would wait for it."""
    return await guard.page.evaluate("document.querySelector('h1')?.textContent")


@pytest.mark.parametrize(
    ("query", "latency"),
    [
        ("busy=text&drawn=300", 1),
        ("busy=greeting&pause=3200", 0),
        ("busy=button&steps=1&pause=400", 0),
        ("shell=1&drawn=1200&restless=1", 1),
    ],
)
async def test_it_returns_once_the_form_is_drawn_sent_and_followed_by_its_code(
    person, portal, guard, query, latency
):
    store_login(person, portal, totp=SEED)
    portal.wants_code, portal.latency = True, latency
    person.will(approve())
    found = await guard.goto(f"{portal.url}/?{query}")
    assert (found.intervention_type, await heading(guard)) == ("none", "Welcome back, Ann")
    assert portal.attempts == ["password", "code"] and len(person.seen) == 1


@pytest.mark.parametrize(
    ("stored", "query"), [({}, ""), ({"totp": SEED}, "prompt=We+texted+a+code+to+your+phone")]
)
async def test_a_code_that_the_vault_lacks_is_asked_for(person, portal, guard, stored, query):
    store_login(person, portal, **stored)
    portal.wants_code, portal.latency = True, 1
    person.will(approve(), reject())
    await guard.page.goto(f"{portal.url}/?busy=spinner&drawn=300&shell=1&{query}")
    with pytest.raises(Rejected):
        await guard.check()
    assert [(it["type"], it["auth_type"]) for it in person.seen] == [
        ("request_authorization", "password"),
        ("ask_human", "otp"),
    ]
    assert portal.attempts == ["password"]


async def test_a_wrong_password_is_sent_once_though_the_form_keeps_it(person, portal, guard):
    store_login(person, portal, password="out of date")
    going = asyncio.create_task(guard.goto(f"{portal.url}/?busy=button"))
    person.decide(await asyncio.to_thread(person.next_request, 50), approve())
    again = await asyncio.to_thread(person.next_request, 50)
    assert (again["lack"], portal.attempts) == ("refused", ["wrong password"])
    person.decide(again, reject())
    with pytest.raises(Rejected):
        await going


def test_a_customers_number_in_a_saved_session_is_no_secret():
    names = "account", "contract", "user_session", "x"
    assert [it for it in names if _may_be_token(it, "cus_Qx7Lm2Np9R")] == ["user_session", "x"]
