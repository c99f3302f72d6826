"""A deployment changes an action's code while the old code's call is running, or lost."""

import pytest

from tests.support.waiting import in_background, until
from yourcall import action
from yourcall.testing import approve


@pytest.mark.parametrize("is_lost_first", [True, False])
def test_leave_to_repeat_the_old_code_never_runs_the_new(
    server, client, person, agent, capsys, is_lost_first
):
    goal_id = agent.post("/goals", title="Ship", key="ship")["goal_id"]
    old = {"goal_id": goal_id, "name": "ship", "key": "0", "irreversible": True, "version": 1}
    person.decide(agent.post("/actions", **old)["request_id"], approve())
    assert agent.post("/actions", lease="old", **old)["lease"] == "old"
    if is_lost_first:
        server.advance(60, lose_running=True)
    with client.goal("Ship", key="ship"):
        call = in_background(action(irreversible=True, version=2, name="ship")(lambda: "shipped"))
        until(lambda: "waiting for" in capsys.readouterr().err)
        server.advance(60, lose_running=True)
        [request] = until(lambda: [each for each in person.inbox() if each["version"] == 2], 20)
        assert [concern["kind"] for concern in request["concerns"]] == ["lost"]
        assert len(person.inbox()) == 1
        person.decide(request, approve())
        assert call.result() == "shipped"
