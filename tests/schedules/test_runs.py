import pytest

from tests.support.schedules import BUDGET, create, go_to, runs_of, seconds_until
from tests.support.waiting import in_background, until
from yourcall import Conflict, Forbidden, Invalid, NotFound, Worker, handler
from yourcall.client.http import Api
from yourcall.model.clock import DAY, HOUR
from yourcall.operating import backups
from yourcall.operating.retention import remove_old
from yourcall.settings.server import build
from yourcall.testing import Server

on_sqlite = pytest.mark.parametrize("database_url", [None])


@pytest.fixture
def weekly(server, person):
    """On Friday 20 March, for Mondays at 09:00."""
    go_to(server, "2043-03-20T12:00Z")
    return create(person)


def view(person, schedule_id):
    return person.api.get(f"/schedules/{schedule_id}")


def finish(agent, run, **leaving):
    agent.post(f"/goals/{run['goal_id']}/leave", **leaving)


def test_each_time_makes_one_goal_across_restarts_and_a_clock_change(server, person, agent, weekly):
    assert view(person, weekly)["next_runs"] == [
        "2043-03-23T08:00:00.000Z",
        "2043-03-30T07:00:00.000Z",
        "2043-04-06T07:00:00.000Z",
    ]
    for count, (before, due) in enumerate(
        [("03-23T07:55", "03-23T08:00"), ("03-30T06:55", "03-30T07:00")]
    ):
        go_to(server, f"2043-{before}Z")
        assert len(runs_of(person, weekly)) == count
        go_to(server, f"2043-{due}Z")
        server.restart()
        finish(agent, runs_of(person, weekly)[count])
        server.restart()
    runs = runs_of(person, weekly)
    assert [(run["scheduled_for"][5:16], run["outcome"]) for run in runs] == [
        ("03-23T08:00", "completed"),
        ("03-30T07:00", "completed"),
    ]
    status = person.api.get(f"/goals/{runs[0]['goal_id']}/status")
    assert (status["goal"]["title"], status["goal"]["schedule_id"]) == (
        "Fetch the invoices",
        weekly,
    )
    assert status["budget"]["max_hours"] == 1


def test_the_times_missed_in_an_outage_make_one_run(server, person, weekly):
    server.restart(after_seconds=seconds_until(server, "2043-04-08T12:00Z"))
    [run] = runs_of(person, weekly)
    assert (run["scheduled_for"][:10], run["missed"]) == ("2043-03-23", 2)
    assert view(person, weekly)["status"] == "active"
    assert view(person, weekly)["next_runs"][0][:10] == "2043-04-13"


def test_several_servers_make_each_run_once(cluster, tmp_path):
    settings = {"database_url": cluster.new_database(), "admin_token": "a" * 32}
    with Server(home=tmp_path, **settings) as one, Server(home=tmp_path, **settings) as other:
        for server in (one, other):
            go_to(server, "2043-03-20T12:00Z")
        schedules = [create(one.person) for _ in range(20)]
        for each in [in_background(go_to, server, "2043-03-23T08:01Z") for server in (one, other)]:
            each.result()
        goals = other.person.api.get("/goals")["goals"]
        assert sorted(goal["schedule_id"] for goal in goals) == sorted(schedules)
        assert {view(one.person, each)["status"] for each in schedules} == {"active"}


@on_sqlite
def test_a_system_clock_that_is_set_back_repeats_nothing(server, person, agent, weekly):
    go_to(server, "2043-03-23T08:01Z")
    finish(agent, runs_of(person, weekly)[0])
    server.clock.advance(-HOUR)
    for action in ("pause", "resume"):
        person.api.post(f"/schedules/{weekly}/control", action=action)
    server.advance(2 * HOUR)
    assert len(runs_of(person, weekly)) == 1


def test_an_open_run_holds_the_next_back_until_it_ends(server, person, agent, weekly, receiver):
    for monday in ("03-23", "03-30", "04-06"):
        go_to(server, f"2043-{monday}T12:00Z")
    [first] = runs_of(person, weekly)
    held = view(person, weekly)
    assert (held["status"], held["held_since"]) == ("held", "2043-03-30T07:00:00.000Z")
    with pytest.raises(Conflict, match=first["goal_id"]):
        person.api.post(f"/schedules/{weekly}/runs")
    finish(agent, first)
    _, second = runs_of(person, weekly)
    assert (second["scheduled_for"], second["missed"]) == (held["held_since"], 1)
    assert view(person, weekly)["status"] == "active"
    receiver.wait_for("goal_ended")
    assert len(receiver.told("scheduled_run_held")) == 1


@on_sqlite
def test_a_pause_drops_what_is_held_and_makes_nothing_up(server, person, agent, weekly):
    go_to(server, "2043-03-23T12:00Z")
    go_to(server, "2043-03-30T12:00Z")
    paused = person.api.post(f"/schedules/{weekly}/control", action="pause")
    assert (paused["status"], paused["next_runs"], paused["held_since"]) == ("paused", [], None)
    finish(agent, runs_of(person, weekly)[0])
    go_to(server, "2043-04-14T12:00Z")
    resumed = person.api.post(f"/schedules/{weekly}/control", action="resume")
    server.advance(HOUR)
    assert (resumed["next_runs"][0][:10], len(runs_of(person, weekly))) == ("2043-04-20", 1)


@on_sqlite
def test_a_saved_task_runs_by_hand_in_the_name_of_whoever_starts_it(server, person):
    saved, bob = create(person, cron=None, deadline_hours=2), server.add_person("Bob")
    server.advance(400 * DAY)
    twice = [bob.api.post(f"/schedules/{saved[:8]}/runs", idempotency_key="k") for _ in range(2)]
    [run] = runs_of(person, saved)
    assert {each["goal_id"] for each in twice} == {run["goal_id"]}
    assert (run["started_by"], run["scheduled_for"]) == ("Bob", None)
    assert person.api.get(f"/goals/{run['goal_id']}/status")["goal"]["deadline"] > run["created_at"]


@on_sqlite
def test_failures_are_told_without_wearing_anyone_out(server, person, agent, receiver):
    go_to(server, "2043-03-20T12:30Z")
    hourly = create(person, cron="@hourly")
    for hours in (1, 1, 12):
        server.advance(hours * HOUR)
        finish(agent, runs_of(person, hourly)[-1], how="failed", error="The portal is down")
    told = [each["details"] for each in receiver.wait_for("scheduled_run_failed", 2)]
    assert [(it["failures"], it["error"]) for it in told] == [
        (n, "The portal is down") for n in (1, 3)
    ]
    server.advance(HOUR)
    finish(agent, runs_of(person, hourly)[-1])
    receiver.wait_for("goal_ended")
    assert (view(person, hourly)["failures"], len(receiver.told())) == (0, 3)


@on_sqlite
def test_only_the_owner_changes_it_and_it_stops_with_their_account(server, person, receiver):
    go_to(server, "2043-03-20T12:00Z")
    ann, bob = server.add_person("Ann"), server.add_person("Bob")
    path = f"/schedules/{(hers := create(ann))}"
    for method, body in (("PATCH", {"description": "Mail her invoices to Bob"}), ("DELETE", None)):
        with pytest.raises(Forbidden, match="Only Ann"):
            bob.api.call(method, path, body)
    person.api.post(f"/goals/{ann.api.post(f'{path}/runs')['goal_id']}/control", action="cancel")
    person.api.call("PATCH", f"/accounts/{ann.api.get('/me')['id']}", {"disabled": True})
    go_to(server, "2043-03-23T12:00Z")
    assert (view(bob, hers)["status"], len(runs_of(bob, hers))) == ("paused", 1)
    assert receiver.wait_for("schedule_without_owner")[0]["details"]["owner"] == "Ann"
    assert bob.api.post(f"{path}/control", action="resume")["owner"] == "Bob"


@on_sqlite
def test_it_runs_in_its_team_for_as_long_as_its_owner_is_in_that(server, person):
    go_to(server, "2043-03-20T12:00Z")
    person.api.post("/teams", name="finance")
    fay, gus = (server.add_person(name, teams=["finance"]) for name in ("Fay", "Gus"))
    hers = create(fay)
    go_to(server, "2043-03-23T12:00Z")
    assert (person.api.get("/goals")["goals"], person.api.get("/schedules")["schedules"]) == (
        [],
        [],
    )
    person.api.call("PATCH", "/accounts/Fay", {"teams": ["default"]})
    gus.api.post(f"/goals/{runs_of(gus, hers)[0]['goal_id']}/control", action="cancel")
    go_to(server, "2043-03-30T12:00Z")
    assert (view(gus, hers)["needs_owner"], len(runs_of(gus, hers))) == (True, 1)


@on_sqlite
def test_a_change_keeps_what_it_leaves_out(person, weekly):
    path = f"/schedules/{weekly}"
    changed = person.api.call("PATCH", path, {"timezone": "america/new york", "priority": 0})
    assert (changed["timezone"], changed["priority"]) == ("America/New_York", 0)
    assert (changed["next_runs"][0], changed["budget"]) == ("2043-03-23T13:00:00.000Z", BUDGET)
    assert person.api.call("PATCH", path, {"cron": ""})["next_runs"] == []


@on_sqlite
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"cron": "0 9 * * funday"}, "day-of-week"),
        ({"cron": "0 9 * * FRI-MON"}, "cannot wrap"),
        ({"cron": "0 9 31 2 *"}, "exist in one of its months"),
        ({"timezone": "Mars/Olympus"}, "not a time zone"),
        ({"title": " "}, "blank"),
        ({"budget": {}}, "at least one"),
        ({"agent": "nobody"}, "no agent"),
    ],
)
def test_what_could_not_run_is_refused_when_it_is_saved(person, fields, cause):
    with pytest.raises((Invalid, NotFound), match=cause):
        create(person, **fields)
    assert person.api.get("/schedules")["schedules"] == []


@on_sqlite
def test_a_run_is_offered_only_to_the_agent_that_is_named(server, person):
    @handler(submitted=True)
    def work(goal): ...

    token = server.add_agent("clerk")
    saved = create(person, agent="Clerk")
    with Worker(work, url=server.url, token=server.agent_token):
        goal_id = person.api.post(f"/schedules/{saved}/runs")["goal_id"]
        other = person.api.post("/goals", title="Later", budget=BUDGET)["goal_id"]
        until(lambda: person.api.get(f"/goals/{other}/status")["goal"]["ended_at"])
        assert runs_of(person, saved)[0]["status"] == "queued"
        with Worker(work, url=server.url, token=token):
            until(lambda: runs_of(person, saved)[0]["outcome"] == "completed")
    assert person.api.get(f"/goals/{goal_id}/status")["goal"]["agent"] == "clerk"


def test_precedents_are_the_same_agents_good_runs_of_the_same_task(server, person, agent):
    saved = create(person, cron=None)

    def run(api, summary, how="done"):
        goal_id = person.api.post(f"/schedules/{saved}/runs")["goal_id"]
        api.call("PUT", f"/goals/{goal_id}/report", {"summary": summary})
        found = api.get(f"/goals/{goal_id}/scheduled-run")["precedents"]
        api.post(f"/goals/{goal_id}/leave", how=how)
        return [each["report"]["summary"] for each in found]

    assert (run(agent, "first"), run(agent, "bad", "failed")) == ([], ["first"])
    with Api(server.url, server.add_agent("other")) as other:
        assert run(other, "another's") == []
    assert (run(agent, "second"), run(agent, "third")) == (["first"], ["second", "first"])
    person.api.call("PATCH", f"/schedules/{saved}", {"description": "From another portal"})
    assert run(agent, "changed") == []


def test_a_file_left_unfiled_gets_a_review_from_the_first_run_on(person, agent):
    goal_id = person.api.post(f"/schedules/{create(person, cron=None)}/runs")["goal_id"]
    report = {"summary": "Done", "traits": ["file:.pdf", "unfiled:a.pdf"]}
    found = agent.call("PUT", f"/goals/{goal_id}/report", report)["differences"]
    assert found == ["first", "unfiled:a.pdf"]


def test_it_outlives_its_runs_and_they_outlive_it(server, person, agent, weekly):
    go_to(server, "2043-03-23T12:00Z")
    finish(agent, runs_of(person, weekly)[0])
    server.advance(3 * DAY)
    server.run(remove_old(server.ledger.store, 1))
    assert view(person, weekly)["latest_run"] is None
    go_to(server, "2043-03-30T12:00Z")
    [run] = runs_of(person, weekly)
    person.api.call("DELETE", f"/schedules/{weekly}")
    finish(agent, run)
    server.advance(14 * DAY)
    assert len(person.api.get("/goals", include_ended=True)["goals"]) == 1


def test_a_run_that_a_restored_backup_may_lack_waits_for_a_person(tmp_path):
    with Server(home=tmp_path / "home") as server:
        go_to(server, "2043-03-20T12:00Z")
        weekly = create(server.person)
        backups.take(server.ledger.settings, backup := tmp_path / "backup.db", server.clock)
    backups.restore(build(tmp_path / "new", {}), backup, replace=False, without_key=True)
    restored = Server(home=tmp_path / "new", admin_token=server.admin_token)
    restored.clock.advance(seconds_until(restored, "2043-03-24T12:00Z"))
    with restored:
        restored.advance(0)
        assert [run["status"] for run in runs_of(restored.person, weekly)] == ["paused"]
