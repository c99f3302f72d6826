import pytest

from tests.support.events import recorded
from yourcall import Conflict, Forbidden, Invalid, Pending, action
from yourcall.model.clock import from_iso, iso
from yourcall.testing import answer

HOUR, DAY = 3600, 86400
BUDGET = {"max_tokens": 40000, "max_hours": 6, "max_cost_usd": 3.5}
PLAN = [
    {"id": "draft", "title": "Write the draft"},
    {"id": "proof", "depends_on": ["draft"]},
    "post",
]


def report(agent, goal_id, item, *statuses):
    for status in statuses:
        agent.post(f"/goals/{goal_id}/items", work_item_id=item, status=status)


def test_a_submitted_goal_needs_a_title_and_a_limit(person):
    for body in ({"title": "Write"}, {"title": "Write", "budget": {}}, {"budget": BUDGET}):
        with pytest.raises(Invalid, match=r"budget|title"):
            person.api.post("/goals", **body)


def test_the_submitter_hears_of_each_stage_and_later_goals_get_estimates(
    server, person, agent, queued
):
    first = person.api.post("/goals", title="Write the newsletter", priority=80, budget=BUDGET)
    assert (first["status"], first["estimated_work_items"], first["estimated_completion"]) == (
        "queued",
        None,
        None,
    )
    assert "queued" in first["message"]
    goal_id = first["goal_id"]
    agent.post(f"/goals/{goal_id}/plan", items=PLAN)
    for item in ("draft", "proof", "post"):
        report(agent, goal_id, item, "in_progress")
        server.advance(HOUR)
        report(agent, goal_id, item, "done")
    agent.post(f"/goals/{goal_id}/leave", how="interrupted", error="Lost the printer")
    agent.post(f"/goals/{goal_id}/leave")
    kinds = [each["kind"] for each in queued()]
    assert kinds == ["goal_active", "work_started", "goal_trouble", "goal_ended"]
    second = person.api.post("/goals", title="Write another", budget=BUDGET)
    assert second["estimated_work_items"] == 3
    expected = from_iso(second["estimated_completion"]) - server.clock.now()
    assert expected / 1000 == pytest.approx(3 * HOUR, abs=120)


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        (["a", "a"], "Two work items"),
        ([{"id": "a", "depends_on": ["z"]}], "'z', which is not planned"),
        ([{"id": "a", "depends_on": ["b"]}, {"id": "b", "depends_on": ["a"]}], "each other"),
    ],
)
def test_a_bad_plan_is_refused(agent, goal_id, items, cause):
    with pytest.raises(Invalid, match=cause):
        agent.post(f"/goals/{goal_id}/plan", items=items)


def test_progress_follows_the_plan_across_replays(client, person):
    def work():
        with client.goal("Newsletter", key="news", wait=0, budget={"max_tokens": 1000}) as goal:
            goal.plan(PLAN)
            with pytest.raises(Conflict, match="depends on 'draft'"), goal.item("proof"):
                pass
            with goal.item("draft"):
                goal.spend(tokens=250)
            raise KeyboardInterrupt

    def go_on():
        with client.goal("Newsletter", key="news", wait=0) as goal:
            goal.plan(PLAN)
            with goal.item("draft"):
                goal.spend(tokens=250)
            with goal.item("proof"):
                goal.ask("Which spelling?", options=["UK", "US"])
            goal.plan(PLAN[:2])

    with pytest.raises(KeyboardInterrupt):
        work()
    with pytest.raises(Pending):
        go_on()
    [status] = person.api.get("/status", include_details=True)["goals"]
    assert status["goal"]["progress"] == 33
    assert status["work_items"] == {"total": 3, "done": 1, "in_progress": 0, "blocked": 1}
    assert (status["budget"]["remaining_tokens"], status["budget"]["percentage_used"]) == (750, 25)
    assert status["estimated_completion"]
    assert "work_item_completed" in [each["event"] for each in status["recent_activity"]]
    [issue] = status["blocking_issues"]
    assert (issue["description"], issue["waiting_for"]) == ("Which spelling?", "clarification")
    assert [each["status"] for each in status["details"]["work_items"]] == [
        "done",
        "blocked",
        "pending",
    ]

    person.decide(issue["request_id"], answer("UK", additional_context="But keep the quotes"))
    go_on()
    status = person.api.get(f"/goals/{status['goal']['id']}/status")
    assert status["work_items"] == {"total": 2, "done": 2, "in_progress": 0, "blocked": 0}
    [criterion] = status["goal"]["success_criteria"]
    assert (criterion["answer"], criterion["additional_context"]) == ("UK", "But keep the quotes")


def test_a_deadline_warns_once_when_at_risk_and_once_when_missed(server, person, agent, queued):
    deadline = iso(server.clock.now() + 5 * HOUR * 1000)
    goal_id = person.api.post("/goals", title="Late", budget=BUDGET, deadline=deadline)["goal_id"]
    agent.post(f"/goals/{goal_id}/plan", items=PLAN)
    report(agent, goal_id, "draft", "in_progress")
    server.advance(2 * HOUR)
    assert queued("deadline_at_risk") == []
    report(agent, goal_id, "draft", "done")  # at this pace it takes six hours
    assert len(queued("deadline_at_risk")) == 1
    server.advance(4 * HOUR)
    server.advance(4 * HOUR)
    assert [each["data"]["missed"] for each in queued("deadline_at_risk")] == [False, True]


def test_a_long_goal_checks_in_daily_and_the_person_may_steer(
    server, agent, person, goal_id, queued
):
    agent.post(f"/goals/{goal_id}/plan", items=PLAN)
    report(agent, goal_id, "draft", "in_progress", "done")
    report(agent, goal_id, "proof", "in_progress")
    agent.post(f"/goals/{goal_id}/spend", tokens=900)
    server.advance(DAY)
    server.advance(DAY)
    first, second = (each["data"] for each in queued("daily_progress_update"))
    assert first["progress_since_yesterday"] == {
        "work_items_completed": 1,
        "new_issues": 0,
        "budget_used": 900,
    }
    assert (first["current_status"], first["next_milestone"]) == ("proof", "post")
    assert (second["day_number"], second["progress_since_yesterday"]["budget_used"]) == (2, 0)
    assert person.inbox() == []

    change = {"priority": 90, "budget": {"max_tokens": 5000}}
    with pytest.raises(Forbidden):
        agent.call("PATCH", f"/goals/{goal_id}", change)
    person.api.call("PATCH", f"/goals/{goal_id}", change)
    person.api.post(f"/goals/{goal_id}/control", action="pause")
    server.advance(DAY)
    status = person.api.get(f"/goals/{goal_id}/status")
    assert (status["goal"]["priority"], status["budget"]["max_tokens"]) == (90, 5000)
    assert len(queued("daily_progress_update")) == 2


def test_an_answer_without_resume_is_recorded_and_pauses_the_goal(server, client, person):
    step = action(name="step")(lambda: "ran")

    def work():
        with client.goal("Paint", key="paint", wait=0) as goal:
            return goal.ask("Which colour?"), step()

    with pytest.raises(Pending):
        work()
    request = person.decide(person.next_request(), answer("red", resume=False))
    with pytest.raises(Pending):
        work()
    person.api.post(f"/goals/{request['goal_id']}/control", action="resume")
    assert work() == ("red", "ran")
    moves = [data["to_status"] for name, data in recorded(server) if name == "goal_state"]
    assert moves == ["paused", "active", "completed"]


def test_stats_count_escalations_autonomy_answers_and_missed_deadlines(server, client, person):
    def work():
        with client.goal("Planned", key="planned", wait=0) as goal:
            for item in "abc":
                with goal.item(item):
                    if item == "c":
                        goal.escalate("missing_information", what_needed="A logo", urgency="high")

    with pytest.raises(Pending):
        work()
    server.advance(3 * HOUR)
    person.decide(person.next_request(), answer("It is on the shared drive"))
    work()
    with client.goal("Unplanned"):
        pass
    stats = person.api.get("/stats")
    assert (stats["goals"], stats["escalations_per_goal"], stats["autonomy_rate"]) == (2, 0.5, 0.75)
    assert (stats["interruptions_by_type"], stats["deadlines_missed"]) == (
        {"missing_information": 1},
        1,
    )
    assert stats["median_seconds_to_answer"] == pytest.approx(3 * HOUR, abs=120)
    assert sum(day["goals"] for day in stats["daily"]) == 2
