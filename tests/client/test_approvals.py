"""What was approved is what runs, once."""

import asyncio
from typing import Annotated

import pytest
from pydantic import AfterValidator

from tests.support.waiting import in_background, until
from yourcall import Cancelled, Expired, GoalFinished, Invalid, Pending, Rejected, action
from yourcall.testing import approve, modify, reject

HOUR = 3600


@pytest.fixture
def sent():
    return []


@pytest.fixture
def send(sent):
    @action(intent="Email {to}", irreversible=True)
    def send(to: str, copies: int = 1) -> str:
        sent.append(to)
        return f"sent to {to}"

    return send


def test_of_two_waiting_together_only_the_approved_one_runs(client, person, send, sent):
    with client.goal("Mail"):
        a, b = in_background(send, "a"), in_background(send, "b")
        requests = {each["arguments"]["to"]: each for each in person.wait_for(2)}
        person.decide(requests["b"], reject("Not b"))
        person.decide(requests["a"], approve())
        assert a.result() == "sent to a"
        assert b.exception().reason == "Not b"
    assert sent == ["a"]


def test_an_edit_is_what_runs_and_the_agent_is_told(client, person, send, sent):
    person.will(modify(to="bea") | {"conditions": "Only today"})
    with client.goal("Mail") as goal:
        assert send("ann") == "sent to bea"
    assert sent == ["bea"]
    [decision] = goal.decisions
    assert decision.arguments == {"to": "bea", "copies": 1}
    assert (decision.by, decision.conditions) == ("admin", "Only today")


@pytest.mark.parametrize("edit", [{"copies": "many"}, {"to": 5}, {"cc": "x"}], ids=str)
def test_an_edit_that_does_not_fit_leaves_the_request_open(client, person, send, edit):
    with client.goal("Mail"):
        call = in_background(send, "ann")
        request = person.next_request()
        with pytest.raises(Invalid, match=next(iter(edit))):
            person.decide(request, modify(**edit))
        assert person.decide(request, {"decision": "modify"})["status"] == "pending"
        person.decide(request, approve())
        assert call.result() == "sent to ann"


def test_the_person_sees_what_a_validator_made_and_that_runs(client, person):
    @action(irreversible=True)
    def pay(amount: Annotated[int, AfterValidator(lambda amount: amount // 2)]) -> int:
        return amount

    person.will(approve())
    with client.goal("Pay"):
        assert pay(100) == 50
    assert person.seen[0]["arguments"] == {"amount": 50}


def test_an_edit_that_a_validator_would_change_is_asked_again(client, person):
    @action(irreversible=True)
    def pay(amount: Annotated[int, AfterValidator(lambda amount: min(amount, 50))]) -> int:
        return amount

    person.will(modify(amount=80), approve())
    with client.goal("Pay"):
        assert pay(10) == 50
    assert person.seen[1]["arguments"] == {"amount": 50}
    assert person.seen[1]["concerns"][0]["kind"] == "edit_unfit"


def test_a_list_changed_during_the_wait_runs_as_it_was_shown(server, person):
    @action(irreversible=True)
    async def delete(names: list[str]) -> list[str]:
        return names

    async def agent():
        names = ["old.log"]
        async with server.async_client() as client, client.goal("Clean"):
            call = asyncio.create_task(delete(names))
            request = await asyncio.to_thread(person.next_request)
            names.append("customers.db")
            person.decide(request, approve())
            return await call

    assert asyncio.run(agent()) == ["old.log"]


def test_a_second_identical_call_needs_its_own_approval(client, person, send, sent):
    person.will(approve(), approve())
    with client.goal("Mail"):
        send("ann")
        send("ann")
    assert (len(person.seen), sent) == (2, ["ann", "ann"])


def test_what_was_rejected_is_not_asked_again_until_a_person_allows(client, person, send):
    person.will(reject("No"))
    with client.goal("Mail"):
        for _ in range(3):
            with pytest.raises(Rejected, match="admin rejected send: No"):
                send("ann")
        assert len(person.api.get("/requests")["requests"]) == 1
        person.api.post(f"/requests/{person.seen[0]['id']}/allow-again")
        person.will(approve())
        assert send("ann") == "sent to ann"


def test_an_unused_approval_lapses(server, client, person, send, sent):
    with pytest.raises(Pending) as waiting, client.goal("Mail", key="k", wait=0):
        send("ann")
    person.decide(waiting.value.request_id, approve())
    server.advance(24 * HOUR)
    with pytest.raises(Pending), client.goal("Mail", key="k", wait=0):
        send("ann")
    assert (person.next_request()["why_asked"], sent) == ("approval_lapsed", [])


def test_a_new_version_withdraws_the_old_request(client, person):
    for version in (1, 2):
        with pytest.raises(Pending), client.goal("Ship", key="k", wait=0):
            action(irreversible=True, version=version, name="ship")(lambda: None)()
    assert [each["version"] for each in person.inbox()] == [2]


def test_a_critical_approval_must_be_confirmed_and_expires(server, client, person):
    wipe = action(category="delete_resources", name="wipe")(lambda: "wiped")
    with client.goal("Clean"):
        call = in_background(wipe)
        with pytest.raises(Invalid, match="confirm"):
            person.decide(person.next_request(), approve())
        server.advance(HOUR / 4)
        assert isinstance(call.exception(), Expired)
        person.will(approve(confirm=True))
        assert wipe() == "wiped"


def test_an_irreversible_action_that_raised_asks_again_with_the_error(client, person):
    outcomes = iter([TimeoutError("the bank hung up"), None])

    @action(irreversible=True)
    def pay(amount: int) -> int:
        if error := next(outcomes):
            raise error
        return amount

    person.will(modify(amount=7), approve())
    with client.goal("Pay"):
        with pytest.raises(TimeoutError):
            pay(10)
        assert pay(10) == 7
    assert person.seen[1]["arguments"] == {"amount": 7}
    assert person.seen[1]["concerns"][0]["error"] == "TimeoutError: the bank hung up"


def test_a_cancelled_task_counts_as_lost(server, person):
    async def agent():
        started = asyncio.Event()

        @action(irreversible=True)
        async def pay() -> None:
            started.set()
            await asyncio.Event().wait()

        async with server.async_client() as client, client.goal("Pay"):
            call = asyncio.create_task(pay())
            await started.wait()
            call.cancel()
            await asyncio.wait([call])

    person.will(approve())
    asyncio.run(agent())
    assert person.next_request()["type"] == "outcome_unknown"


def test_a_goal_that_is_cancelled_between_calls_raises_as_it_does_in_a_wait(client, person, send):
    with client.goal("Mail", key="mail") as goal:
        person.api.post(f"/goals/{goal.id}/control", action="cancel")
        for call in (lambda: send("ann"), lambda: goal.ask("Why?"), lambda: goal.plan(["a"])):
            with pytest.raises(Cancelled):
                call()
    with pytest.raises(GoalFinished) as refusal, client.goal("Mail", key="mail"):
        pass
    assert not isinstance(refusal.value, Cancelled)


def test_cancelling_the_goal_withdraws_its_requests(client, person, send, sent):
    with client.goal("Mail") as goal:
        call = in_background(send, "ann")
        person.next_request()
        person.api.post(f"/goals/{goal.id}/control", action="cancel")
        assert isinstance(call.exception(), Cancelled)
    assert (person.inbox(), sent) == ([], [])


def test_nothing_starts_in_a_paused_goal(client, person, send, sent):
    with client.goal("Mail") as goal:
        call = in_background(send, "ann")
        request = person.decide(person.next_request(), approve(resume=False))
        until(lambda: person.api.get(f"/actions/{request['action_id']}")["held_by"] == "paused")
        assert sent == []
        person.api.post(f"/goals/{goal.id}/control", action="resume")
        assert call.result() == "sent to ann"


def test_a_wait_is_announced_once(server, client, person, send, capsys):
    with client.goal("Mail"):
        call = in_background(send, "ann")
        request = person.next_request()
        server.restart()
        person.decide(request, {"decision": "modify"})
        said = until(lambda: capsys.readouterr().err)
        person.decide(request, approve())
        call.result()
    said += capsys.readouterr().err
    assert said == f"yourcall: waiting for approval: Email ann\n  {request['url']}\n"
