import json

import pytest


@pytest.fixture
def refund(agent, goal_id):
    arguments = {"amount": 40, "note": "line\x1b[2J\u202e"}
    fields = {"name": "refund", "intent": "Refund {amount}", "arguments": arguments}
    return agent.post("/actions", goal_id=goal_id, irreversible=True, **fields)["request_id"]


def test_inbox_and_show_say_what_is_asked(cli, refund):
    assert f"{refund[:8]}  Refund 40" in cli("inbox")
    shown = cli("show", refund[:6])
    for expected in (
        "Cannot be undone",
        "Amount: 40",
        "line⟨U+001B⟩[2J⟨U+202E⟩",
        "yourcall approve",
    ):
        assert expected in shown
    assert "无法撤销" in cli("show", refund, YOURCALL_LANG="zh_CN.UTF-8")
    assert json.loads(cli("inbox", "--json"))["requests"][0]["id"] == refund


def test_the_second_decision_is_told_of_the_first(cli, refund):
    assert "Rejected by admin" in cli("reject", refund[:8], "-m", "Too much")
    assert "admin decided: reject" in cli("approve", refund[:8], status=1)
    assert "Nothing needs you" in cli("inbox")


def test_modify_reads_values_by_their_type(cli, refund):
    assert "no commas" in cli("modify", refund, "amount=1,000", status=1)
    decided = json.loads(cli("modify", refund, "amount=25", "--json"))
    assert decided["decisions"][0]["arguments"] == {"amount": 25, "note": "line\x1b[2J\u202e"}


def test_answer_takes_an_option_or_the_fields_of_a_form(cli, agent, goal_id):
    asking = {"goal_id": goal_id, "type": "clarification", "question": "Which?"}
    option = agent.post("/requests", options=["red wine", "tea"], **asking)["id"]
    form = agent.post("/requests", form={"properties": {"n": {"type": "integer"}}}, **asking)["id"]
    assert "answered: red wine" in cli("answer", option, "Red", "wine")
    assert json.loads(cli("answer", form, "n=3", "--json"))["outcome"]["answer"] == {"n": 3}


def test_status_and_the_controls(cli, goal_id, refund):
    assert "Refund 40" in cli("status", goal_id[:8])
    assert [cli(verb, goal_id[:8]).strip() for verb in ("pause", "resume", "cancel")] == [
        "Paused",
        "In progress",
        "Stopped",
    ]
    assert "No goal is open" in cli("status")


def test_the_link_that_an_agent_prints_stands_for_the_request(cli, server, person, refund):
    assert "not an id" in cli("approve", "", status=1)
    cli("approve", f"{server.url}/requests/{refund}")
    assert person.inbox() == []


def test_inbox_reads_as_many_pages_as_its_limit_needs(cli, agent, goal_id, monkeypatch):
    monkeypatch.setattr("yourcall.cli.inbox._MAX_PAGE_SIZE", 2)
    for number in range(6):
        agent.post("/requests", goal_id=goal_id, type="clarification", question=f"{number}?")
    listed = json.loads(cli("inbox", "--limit", "5", "--json"))
    assert len({request["id"] for request in listed["requests"]}) == 5
    assert listed["next_cursor"]
