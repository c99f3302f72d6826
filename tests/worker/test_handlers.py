import asyncio
import threading
from dataclasses import dataclass
from queue import Queue

import pytest

from tests.support.manual import blocks
from tests.support.waiting import in_background, until
from yourcall import (
    AsyncWorker,
    GoalFinished,
    Invalid,
    Pending,
    Unavailable,
    Worker,
    action,
    handler,
)
from yourcall.client.transport import Wire
from yourcall.testing import answer, approve, modify, reject

on_sqlite = pytest.mark.parametrize("database_url", [None])


@dataclass
class Order:
    id: int


def status(person, goal_id):
    return person.api.get(f"/goals/{goal_id}/status")["goal"]["status"]


def reaches(person, goal_id, wanted):
    until(lambda: status(person, goal_id) == wanted)


def test_one_of_three_workers_enters_it_again_when_its_request_ends(start_worker, server, person):
    entries, paid = [], []

    @action(irreversible=True)
    def refund(amount: int) -> int:
        paid.append(amount)
        return amount

    @handler
    def support(goal, order: Order) -> int:
        entries.append(order)
        return refund(100)

    workers = [start_worker(support) for _ in range(3)]
    with pytest.raises(Pending) as pending:
        workers[0].goal("Help", key="ann", run="1").call(support, Order(7))
    request = person.next_request()
    assert pending.value.request_id == request["id"]
    server.advance(5 * 3600)  # overdue is no reason to enter it
    person.decide(request, modify(amount=40))
    reaches(person, request["goal_id"], "completed")
    assert workers[1].goal("Help", key="ann", run="1").call(support, Order(7)) == 40
    assert (entries, paid) == ([Order(7)] * 2, [40])


def test_a_second_message_does_not_end_the_goal_of_one_that_waits(start_worker, person):
    replies = Queue()

    @handler
    async def support(goal, text: str) -> None:
        replies.put(await goal.ask("Which order?") if text == "refund" else "hello")

    worker = start_worker(support)
    with pytest.raises(Pending):
        worker.goal("Help", key="ann", run="1").call(support, "refund")
    worker.goal("Help", key="ann", run="2").call(support, "hi")
    request = person.decide(person.next_request(), answer("4521"))
    assert [replies.get(timeout=30), replies.get(timeout=30)] == ["hello", "4521"]
    reaches(person, request["goal_id"], "completed")


@on_sqlite
def test_the_calls_of_one_goal_take_turns(start_worker):
    inside, go, seen = threading.Event(), threading.Event(), []

    @handler
    def support(goal, number: int) -> int:
        seen.append(number)
        inside.set()
        go.wait(30)
        seen.append(number)
        return number

    first, second = start_worker(support), start_worker(support)
    one = in_background(first.goal("Help", key="ann", run="1").call, support, 1)
    inside.wait(30)
    second.goal("Help", key="ann", run="2").queue(support, 2)
    three = in_background(second.goal("Help", key="ann", run="3").call, support, 3)
    go.set()
    assert (one.result(30), three.result(30), seen) == (1, 3, [1, 1, 2, 2, 3, 3])


@on_sqlite
def test_an_answer_that_comes_just_before_it_lets_go_is_not_missed(start_worker, person):
    @handler
    def hasty(goal) -> str:
        try:
            return goal.ask("Go on?")
        except Pending:
            person.decide(person.next_request(), answer("yes"))
            return "We will let you know."

    assert start_worker(hasty).goal("Ask").call(hasty) == "We will let you know."
    reaches(person, person.api.get("/requests")["requests"][0]["goal_id"], "completed")


@on_sqlite
def test_a_wait_does_not_cut_off_an_action_that_runs_beside_it(server, person):
    done = []

    @action
    async def slow() -> None:
        await asyncio.to_thread(person.next_request)
        await asyncio.sleep(0.1)
        done.append("slow")

    @handler
    async def both(goal) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(goal.ask("Go on?"))
            group.create_task(slow())

    async def main():
        async with AsyncWorker(both, url=server.url, token=server.agent_token) as worker:
            with pytest.raises(Pending):
                await worker.goal("Both").call(both)

    asyncio.run(main())
    assert done == ["slow"]


def test_submitted_goals_are_taken_by_priority(start_worker, person):
    taken = Queue()

    @handler(submitted=True)
    def work(goal, title: str) -> None:
        taken.put(title)

    budget = {"max_hours": 1}
    ids = {
        title: person.api.post("/goals", title=title, priority=priority, budget=budget)["goal_id"]
        for title, priority in {"low": 1, "held": 99, "high": 90, "usual": 50}.items()
    }
    person.api.post(f"/goals/{ids['held']}/control", action="pause")
    start_worker(work, concurrency=1)
    assert [taken.get(timeout=30) for _ in range(3)] == ["high", "usual", "low"]
    person.api.post(f"/goals/{ids['held']}/control", action="resume")
    assert taken.get(timeout=30) == "held"


@on_sqlite
def test_another_agents_worker_is_not_given_the_job(start_worker, server):
    by = Queue()
    mine = handler(name="work")(lambda goal: by.put("mine"))
    theirs = handler(name="work")(lambda goal: by.put("theirs"))
    stranger = start_worker(theirs, token=server.add_agent("stranger"))
    start_worker(handler(name="other")(lambda goal: None)).goal("Mine").queue(mine)
    stranger.goal("Theirs").queue(theirs)
    assert by.get(timeout=30) == "theirs"
    start_worker(mine)
    assert by.get(timeout=30) == "mine"


@on_sqlite
def test_a_submitted_goal_that_keeps_failing_is_paused_until_resumed(start_worker, server, person):
    tries = []

    @handler(submitted=True)
    def work(goal) -> None:
        tries.append(1)
        if len(tries) <= 3:
            raise OSError("disk full")

    start_worker(work)
    goal_id = person.api.post("/goals", title="Try", budget={"max_hours": 1})["goal_id"]
    until(lambda: server.advance(5) or status(person, goal_id) == "paused")
    assert len(tries) == 3
    person.api.post(f"/goals/{goal_id}/control", action="resume")
    reaches(person, goal_id, "completed")


@on_sqlite
def test_an_uncaught_rejection_cancels_the_goal(start_worker, person):
    pay = action(irreversible=True, name="pay")(lambda: None)
    work = handler(name="work")(lambda goal: pay())
    goal_id = start_worker(work).goal("Pay").queue(work)
    person.decide(person.next_request(), reject("No"))
    reaches(person, goal_id, "cancelled")


@on_sqlite
def test_an_action_approved_in_a_paused_goal_runs_once_it_is_resumed(start_worker, person):
    paid = Queue()
    pay = action(irreversible=True, name="pay")(lambda: paid.put(status(person, goal_id)))
    work = handler(name="work")(lambda goal: pay())
    goal_id = start_worker(work).goal("Pay").queue(work)
    person.decide(person.next_request(), approve() | {"resume": False})
    person.api.post(f"/goals/{goal_id}/control", action="resume")
    assert paid.get(timeout=30) == "active"


@on_sqlite
def test_a_caller_gets_the_exception_and_may_call_again(start_worker):
    outcomes = [ValueError("no stock"), "sent"]

    @handler
    def send(goal) -> str:
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    weekly = start_worker(send).goal("Send", key="weekly")
    with pytest.raises(ValueError, match="no stock"):
        weekly.call(send)
    assert weekly.call(send) == "sent"
    with pytest.raises(GoalFinished):
        weekly.call(send)


@on_sqlite
def test_a_worker_that_stops_hands_back_what_it_has_not_finished(start_worker, server, person):
    entered = Queue()

    @handler
    async def work(goal) -> None:
        entered.put(1)
        if entered.unfinished_tasks == 1:
            await asyncio.Event().wait()

    with Worker(work, url=server.url, token=server.agent_token, grace=0) as worker:
        goal_id = worker.goal("Work").queue(work)
        entered.get(timeout=30)
    start_worker(work)
    reaches(person, goal_id, "completed")


def test_mistakes_are_named_when_they_are_made():
    with pytest.raises(Invalid, match="must be the goal"):
        handler(lambda: None)
    with pytest.raises(Invalid, match=r"no \['order'\]"):
        handler(submitted=True)(lambda goal, order: None)
    with pytest.raises(Invalid, match="takes @handler and @action"):
        Worker(print)


@on_sqlite
def test_a_goal_that_nobody_takes_says_so(server, person, cli):
    goal_id = person.api.post("/goals", title="Wait", budget={"max_hours": 1})["goal_id"]
    assert "No running worker offers: submitted goals" in cli("status", goal_id)
    server.advance(61)
    latest = person.api.get(f"/goals/{goal_id}/status")["recent_activity"][0]
    assert latest["event"] == "no_worker"


@on_sqlite
def test_a_call_whose_reply_was_lost_does_not_hold_its_goal(start_worker, monkeypatch):
    work, call = handler(name="work")(lambda goal: "done"), Wire.call

    losses = [Unavailable("The connection was lost.")]

    async def lose_reply(wire, name, *arguments):
        reply = await call(wire, name, *arguments)
        if name == "call_handler" and losses:
            raise losses.pop()
        return reply

    chat = start_worker(work).goal("Help", key="ann", run="1")
    monkeypatch.setattr(Wire, "call", lose_reply)
    with pytest.raises(Unavailable):
        chat.call(work)
    assert start_worker(work).goal("Help", key="ann", run="2").call(work) == "done"


@on_sqlite
def test_a_claim_that_commits_after_its_repeat_strands_no_job(start_server, monkeypatch):
    """As when a stopping server commits it, and another server has answered the repeat."""
    ran, call = [], Wire.call
    work = handler(name="work")(lambda goal: ran.append(goal.id))
    queued, stranded = threading.Event(), []

    async def commit_late(wire, name, fields, *rest):
        if name == "claim_jobs" and not stranded:
            await asyncio.to_thread(queued.wait)
            stranded.extend((await call(wire, name, fields | {"lease": "dropped"})).value["jobs"])
        return await call(wire, name, fields, *rest)

    monkeypatch.setattr(Wire, "call", commit_late)
    server = start_server(lease_seconds=3)
    with Worker(work, url=server.url, token=server.agent_token) as worker:
        goal_id = worker.goal("Sweep").queue(work)
        queued.set()
        until(lambda: ran)
    assert ran == [goal_id] == [job["goal_id"] for job in stranded]


@on_sqlite
def test_the_manuals_example_runs(person, capsys):
    def approve_it(prompt):
        reaches(person, person.decide(person.next_request(), approve())["goal_id"], "completed")

    exec(blocks("docs/workers.md")[0], {"__name__": __name__, "input": approve_it})
    assert capsys.readouterr().out.endswith("Refunded\n")
