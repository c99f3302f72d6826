"""Which call is which, and what entering a goal again gives back."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import count

import pytest
from pydantic import BaseModel

from tests.support.waiting import in_background
from yourcall import GoalFinished, Pending, Rejected, ResultUnavailable, action
from yourcall.testing import approve, reject


class Crash(Exception):
    pass


def twice(client, body, **options):
    """What the body returns in an entry that then crashes, and in the next."""
    with suppress(Crash), client.goal("Job", key="job", **options):
        first = body()
        raise Crash
    with client.goal("Job", key="job", **options):
        return first, body()


def counter(**options):
    numbers = count(1)

    @action(**options)
    def step(label: str = "", note: str = "") -> int:
        return next(numbers)

    return step


def status(person, goal):
    return person.api.get(f"/goals/{goal.id}/status")["goal"]


def test_an_approved_action_is_not_run_or_asked_again_after_a_later_failure(client, person):
    person.will(approve())
    assert twice(client, counter(irreversible=True)) == (1, 1)
    assert len(person.api.get("/requests")["requests"]) == 1


def test_a_replayed_result_has_its_type(client):
    class Order(BaseModel):
        total: Decimal
        due: date
        tags: set[str]

    order = Order(total=Decimal("1.10"), due=date(2030, 1, 2), tags={"a", "b"})

    @action
    def load() -> tuple[Order, bytes]:
        return order, b"\xff\0"

    assert twice(client, load) == ((order, b"\xff\0"),) * 2


def test_order_and_spelling_of_calls_do_not_matter(client):
    step = counter()
    with suppress(Crash), client.goal("Job", key="job"):
        assert [step("a"), step("b"), step("a")] == [1, 2, 3]
        raise Crash
    with client.goal("Job", key="job"):
        assert [step(label="b", note=""), step("a"), step("a"), step("a")] == [2, 1, 3, 4]


def test_key_selects_the_arguments_that_tell_calls_apart(client):
    step, notes = counter(key="label"), iter("xy")
    assert twice(client, lambda: step("a", next(notes))) == (1, 1)


def test_of_two_identical_calls_at_once_the_retried_one_has_its_own_effect(client):
    effects, both_running, turns = [], threading.Barrier(2), count()

    @action
    def append() -> None:
        if (turn := next(turns)) < 2:
            both_running.wait()
        if turn == 0:
            raise Crash
        effects.append(turn)

    def with_retry():
        try:
            append()
        except Crash:
            append()

    with client.goal("Job"):
        for call in [in_background(with_retry), in_background(with_retry)]:
            call.result()
    assert sorted(effects) == [1, 2]


def test_an_inner_action_is_not_repeated_when_the_outer_is_retried(client):
    inner, tries = counter(), count()

    @action
    def outer() -> int:
        number = inner()
        if next(tries) == 0:
            raise Crash
        return number

    with client.goal("Job"):
        with pytest.raises(Crash):
            outer()
        assert (outer(), inner()) == (1, 2)


def test_methods_are_told_apart_by_their_object(client):
    @dataclass
    class Shop:
        name: str

        @action(intent="Open {self.name}")
        def open(self) -> str:
            opened.append(self.name)
            return self.name

    opened = []
    assert twice(client, lambda: Shop("a").open() + Shop("b").open()) == ("ab", "ab")
    assert opened == ["a", "b"]


def test_a_result_that_cannot_be_stored_does_not_make_it_run_again(client):
    made = []

    @action
    def connect():
        made.append(object())
        return made[-1]

    with pytest.raises(ResultUnavailable, match="already run"):
        twice(client, connect)
    assert len(made) == 1


def test_a_finished_goal_opens_only_for_a_new_run(client):
    step = counter()
    with client.goal("Chat", key="chat", run="message-1"):
        assert step() == 1
    for run in (None, "message-1"):
        with pytest.raises(GoalFinished), client.goal("Chat", key="chat", run=run):
            pass
    with client.goal("Chat", key="chat", run="message-2"):
        assert step() == 2


def test_pending_passes_through_except_exception_and_the_next_entry_goes_on(client, person):
    step = counter(irreversible=True)
    with pytest.raises(Pending) as waiting, client.goal("Job", key="job", wait=0) as goal:  # noqa: SIM117
        with suppress(Exception):
            step()
    assert waiting.value.url == person.next_request()["url"]
    assert status(person, goal)["status"] == "active"
    person.decide(waiting.value.request_id, approve())
    with client.goal("Job", key="job", wait=0):
        assert step() == 1
    assert status(person, goal)["status"] == "completed"


def test_an_uncaught_rejection_cancels_the_goal_and_another_error_interrupts_it(client, person):
    person.will(reject())
    with pytest.raises(Rejected), client.goal("Refused") as refused:
        counter(irreversible=True)()
    with pytest.raises(Crash), client.goal("Crashed") as crashed:
        raise Crash
    assert status(person, refused)["status"] == "cancelled"
    assert status(person, crashed)["interrupted"]


def test_keys_belong_to_the_agent(server, client):
    other = server.client(server.add_agent("other"))
    with client.goal("Job", key="job") as mine, other.goal("Job", key="job") as theirs:
        assert mine.id != theirs.id
