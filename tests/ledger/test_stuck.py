from contextlib import suppress

import pytest

from yourcall import Invalid, Pending, action
from yourcall.testing import answer

OPTIONS = [
    {"option": "A", "description": "Pin the old driver", "pros": ["Quick"], "cons": ["Stale"]},
    {"option": "B", "description": "Change driver"},
]


@action
def run(command: str, error: str | None = None) -> str:
    if error:
        raise OSError(error)
    return "ok"


@action
def other() -> str:
    return "ok"


def fail(command, error="Connection to db-1:5432 refused after 31 ms"):
    with suppress(OSError):
        run(command, error)


def test_the_third_same_error_asks_and_only_further_attempts_wait(client, person):
    with client.goal("Migrate", key="m", wait=0):
        for number in range(3):
            assert person.inbox() == []
            fail(f"try {number}", f"Connection to db-1:5432 refused after {31 + number} ms")
        [request] = person.inbox()
        assert other() == "ok"
        with pytest.raises(Pending) as waiting:
            run("again")
    assert (request["type"], waiting.value.request_id) == ("stuck", request["id"])
    assert [each["what_tried"][0] for each in request["attempts"]] == [
        f"command: try {n}" for n in range(3)
    ]
    person.will(answer("Start the database first"))
    with client.goal("Migrate", key="m") as goal:
        assert run("again") == "ok"
        assert goal.decisions[-1].answer == "Start the database first"


def test_a_success_or_another_error_starts_the_count_again(client, person):
    with client.goal("Migrate"):
        (
            fail("a"),
            fail("b"),
            run("fine"),
            fail("c"),
            fail("d"),
            fail("e", "Disk is full"),
            fail("f"),
        )
        assert person.inbox() == []


def test_one_call_that_fails_between_successful_edits_is_stuck_too(client, person):
    with client.goal("Fix the test", wait=0):
        for rounds in range(2):
            for edit in range(3):
                assert person.inbox() == []
                run(f"edit {rounds} {edit}")
                fail("pytest")
            assert run("ls") == "ok"
            with pytest.raises(Pending):
                fail("pytest")
            person.decide(person.next_request(), {"decision": "try_again"})


def test_an_outer_action_that_fails_with_its_inner_one_asks_nothing_more(client, person):
    outer = action(name="outer")(lambda: run("x", "Broken"))
    with client.goal("Nested", wait=0):
        for _ in range(3):
            with pytest.raises(OSError):
                outer()
    assert len(person.inbox()) == 1


@pytest.mark.parametrize("reply", [{"decision": "option_B"}, {"decision": "b"}, answer("Option B")])
def test_the_agents_own_account_replaces_the_ledgers(client, person, reply):
    def choose(request):
        assert len(request["attempts"]) == 3
        with pytest.raises(Invalid):
            person.decide(request, {"decision": "option_Z"})
        return reply

    def work():
        with client.goal("Migrate", key="m", wait=0) as goal:
            return goal.escalate(
                "stuck", minimal_question="Which driver?", suggested_options=OPTIONS
            )

    with client.goal("Migrate", key="m", wait=0):
        fail("a"), fail("b"), fail("c")
    with pytest.raises(Pending):
        work()
    [request] = person.inbox()
    person.decide(request, choose(request))
    resolution = work()
    assert (resolution.decision, resolution.answer) == ("option_B", "B")
    assert person.api.get("/stats")["escalations"] == 1
