import os

import httpx2
import pytest

from yourcall import GoalFinished, Invalid, Pending, TooLarge


def test_requested_changes_reopen_the_goal_and_acceptance_completes_it(client, person):
    rounds = []

    def work():
        with client.goal("Write the report", key="r", wait=0) as goal:
            goal.spend(cost_usd=1.25)
            pull = {"type": "pr", "url": "https://example.com/pull/7", "checks": "passing"}
            report = {"deterministic_gates": {"tests": "passed"}}
            while not (
                review := goal.hand_off(deliverables=[pull], quality_report=report)
            ).accepted:
                rounds.append(review.feedback)

    def status():
        return person.api.get(f"/goals/{request['goal_id']}/status")["goal"]["status"]

    with pytest.raises(Pending):
        work()
    request = person.next_request()
    assert (status(), request["completion_summary"]["total_cost_usd"]) == ("in_review", 1.25)
    with pytest.raises(Invalid):
        person.decide(request, {"decision": "request_changes"})
    person.decide(request, {"decision": "request_changes", "feedback": "Add a chart"})
    assert status() == "active"
    with pytest.raises(Pending):
        work()
    person.decide(person.next_request(), {"decision": "accept"})
    assert (status(), rounds) == ("completed", ["Add a chart"])
    with pytest.raises(GoalFinished):
        work()


def test_an_attached_file_downloads_whole_and_only_for_those_who_may_see_it(
    server, client, tmp_path
):
    content, path = os.urandom(2**21 + 5), tmp_path / '报告 "final".html'
    path.write_bytes(content)

    def work():
        with client.goal("Report", key="r", wait=0) as goal:
            goal.hand_off(deliverables=[goal.attach(path)])

    with pytest.raises(Pending):
        work()
    path.unlink()
    with pytest.raises(Pending):
        work()
    [request] = server.person.inbox()
    [file] = request["files"]

    def fetch(token):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return httpx2.get(file["url"], headers=headers, trust_env=False, timeout=60)

    reply = fetch(server.admin_token)
    assert (reply.content, reply.headers["content-type"]) == (content, "application/octet-stream")
    assert reply.headers["content-disposition"].startswith("attachment; filename*=UTF-8''%E6%8A%A5")
    assert [fetch(t).status_code for t in (None, "wrong", server.add_agent("other"))] == [
        303,
        401,
        404,
    ]


def test_a_file_past_the_limit_is_refused_unread(sqlite_server, tmp_path):
    with (path := tmp_path / "huge").open("wb") as file:
        file.truncate(100 * 2**20 + 1)
    with sqlite_server.client().goal("Report") as goal, pytest.raises(TooLarge, match="100 MiB"):
        goal.attach(path)
