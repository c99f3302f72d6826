import pytest

from yourcall import Cancelled, Invalid, Pending, action
from yourcall.testing import answer

HOUR = 3600


@action
def step(number: int) -> int:
    return number


def more(**limits):
    return {"decision": "increase_budget", **limits}


def test_it_warns_twice_then_starts_nothing_until_the_limit_is_raised(client, person, queued):
    done = []

    def work():
        with client.goal("Translate", key="t", wait=0, budget={"max_cost_usd": 1}) as goal:
            for number in range(12):
                done.append(step(number))
                left = goal.spend(tokens=100, cost_usd=0.1)
        return left

    with pytest.raises(Pending) as waiting:
        work()
    assert done == [*range(10)]
    assert [each["data"]["percent"] for each in queued("budget_warning")] == [70, 90]
    [request] = person.inbox()
    assert (request["id"], request["type"]) == (waiting.value.request_id, "budget_exhausted")
    assert request["budget_status"]["remaining_cost_usd"] == 0
    for useless in (more(), more(max_cost_usd=1), more(max_tokens=10**6), more(max_cost_usd=-1)):
        with pytest.raises(Invalid):
            person.decide(request, useless)
    person.decide(request, more(budget={"max_cost_usd": 2}))
    assert (work()["used_tokens"], done[-1]) == (1200, 11)


def test_stopping_with_what_is_done_completes_the_goal(client, person):
    person.will({"decision": "complete_partial"})
    with client.goal("Translate", budget={"max_tokens": 10}) as goal:
        goal.spend(tokens=11)
        with pytest.raises(Cancelled):
            step(1)
    assert person.api.get(f"/goals/{goal.id}/status")["goal"]["status"] == "completed"


def test_resuming_a_goal_that_is_still_out_of_budget_asks_again(agent, person):
    goal_id = agent.post("/goals", title="Translate", budget={"max_tokens": 10})["goal_id"]
    agent.post(f"/goals/{goal_id}/spend", tokens=10)
    person.decide(person.next_request(), {"decision": "pause"})
    assert person.api.post(f"/goals/{goal_id}/control", action="resume")["status"] == "active"
    assert (
        agent.post("/actions", goal_id=goal_id, name="x", lease="1")["held_by"] == "out of budget"
    )
    person.api.call("PATCH", f"/goals/{goal_id}", {"budget": {"max_tokens": 20}})
    assert person.inbox() == []


def test_a_goal_whose_last_step_spent_its_budget_completes_with_the_answer(client, person):
    with client.goal("Translate", budget={"max_tokens": 10}) as goal:
        goal.spend(tokens=10)
    person.decide(person.next_request(), more(max_tokens=11))
    assert person.api.get(f"/goals/{goal.id}/status")["goal"]["status"] == "completed"


def test_hours_count_work_and_not_waiting(server, client, person):
    def slowly(request):
        server.advance(10 * HOUR)
        return answer("yes")

    @action
    def render(goal_id: str) -> None:
        goal.ask("Go on?")
        server.advance(HOUR)

    person.will(slowly, slowly)
    with client.goal("Render", budget={"max_hours": 1.5}) as goal:
        goal.ask("Ready?")
        render(goal.id)
        assert goal.spend()["used_hours"] == pytest.approx(1, abs=0.05)
        action(name="encode")(lambda: server.advance(HOUR))()
        person.will(more(max_hours=3))
        assert step(1) == 1
    assert person.seen[-1]["type"] == "budget_exhausted"


def test_an_agent_cannot_raise_its_own_budget_but_may_ask(client, person):
    with pytest.raises(KeyError), client.goal("T", key="t", budget={"max_tokens": 500}):
        raise KeyError
    person.will(more(max_tokens=800))
    options = [{"option": "increase_budget", "description": "Up to 800", "estimated_cost": "$1"}]
    with client.goal("T", key="t", budget={"max_tokens": 10**9}) as goal:
        assert goal.spend(tokens=490)["max_tokens"] == 500
        assert goal.escalate("budget_exhausted", options=options).values == {"max_tokens": 800}
        assert goal.spend()["remaining_tokens"] == 310
