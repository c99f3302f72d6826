import pytest

from yourcall.ledger import timers
from yourcall.model.actions import Action

QUESTION = {"type": "clarification", "question": "Go?", "default": "yes", "urgency": "medium"}


@pytest.mark.parametrize("timeout", [5e-324, 10 * 365 * 86400])
def test_a_request_with_the_least_or_most_time_can_be_read_back(server, agent, goal_id, timeout):
    asked = agent.post("/requests", goal_id=goal_id, timeout_seconds=timeout, **QUESTION)
    server.restart(after_seconds=timeout + 1)
    assert agent.get(f"/requests/{asked['id']}")["status"] == "defaulted"


@pytest.mark.logs_errors
def test_a_duty_that_fails_does_not_stop_the_others(server, agent, goal_id, monkeypatch):
    monkeypatch.setitem(timers._TIMERS, Action, lambda tx, limit: 1 / 0)
    asked = agent.post("/requests", goal_id=goal_id, timeout_seconds=60, **QUESTION)
    server.advance(61)
    assert agent.get(f"/requests/{asked['id']}")["status"] == "defaulted"
