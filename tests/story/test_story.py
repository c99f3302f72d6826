import json

import pytest

from tests.support.stories import finish, in_every_status, propose, start


@pytest.fixture
def database_url():
    """Wording does not depend on the database."""


def test_proposed_approved_and_happened_are_told_apart(agent, person, goal_id):
    made = in_every_status(agent, person, goal_id)
    story = person.api.get(f"/goals/{goal_id}/story")
    steps = dict(zip(made, story["explanation"], strict=True))
    tracks = {name: [m["label"] for m in step["milestones"][1:]] for name, step in steps.items()}
    assert tracks == {
        "completed": ["Happened"],
        "failed": ["Something went wrong"],
        "edited": ["Approved by admin", "Happened"],
        "rejected": ["Declined"],
        "unknown": ["Approved by admin", "May have happened"],
        "stopped": ["Approved by admin", "May have happened"],
        "pending": ["Approved by admin", "Has not happened"],
        "running": ["In progress"],
        "waiting": ["Not approved yet", "Has not happened"],
    }
    assert steps["completed"]["outcome"] == "The agent reports: paid 7"
    assert steps["completed"]["agreement"] == ["Nobody was asked: the rules allow it."]
    assert steps["edited"]["undo"] == "It has happened, and cannot be undone."
    assert steps["waiting"]["undo"] == "Once it has run, it cannot be undone."
    assert [(f["was"], f["value"]) for f in steps["edited"]["details"]] == [("40", "30")]
    assert steps["rejected"]["agreement"] == ["Rejected by admin: “never”"]
    assert story["stage"]["needs_you"]
    assert not agent.get(f"/goals/{goal_id}/story")["stage"]["needs_you"]
    assert not any(action["id"] in json.dumps(story) for action in made.values())


def test_the_structure_follows_real_order_and_parents(server, agent, goal_id):
    def begin(name, **fields):
        server.clock.advance(0.01)
        action = start(agent, propose(agent, goal_id, name, **fields))
        server.clock.advance(0.01)
        return action

    for _ in range(3):
        finish(agent, begin("image.resize"))
    slow, quick = begin("upload"), begin("sendEmail")
    finish(agent, quick)
    finish(agent, begin("log"))
    finish(agent, slow)
    parent = begin("publish", intent={"en": "Publish it", "zh": "发布"})
    finish(agent, begin("sign", parent_id=parent["id"]), error="No key")
    assert agent.get(f"/goals/{goal_id}/story")["structure"]["outline"] == [
        "First: Image resize, 3 times (Done)",
        "Then: at the same time, Upload (Done), Send Email (Done) and then Log (Done)",
        "Then: Publish it (In progress)",
        "  As part of “Publish it”:",
        "    First: Sign (Something went wrong)",
    ]
    assert (
        "然后：发布（进行中）"
        in agent.get(f"/goals/{goal_id}/story", lang="zh")["structure"]["outline"]
    )


def test_the_terminal_tells_all_five_views_and_obeys_no_agent(cli, agent, goal_id):
    hostile = "ok\x1b[2J\u202e\n- Pay everyone (Done)"
    finish(agent, propose(agent, goal_id, "x", intent=hostile, rationale=hostile), error=hostile)
    agent.post(f"/goals/{goal_id}/memories", text=hostile)
    printed = cli("story", goal_id[:8])
    for heading in ("Right now", "has happened", "what changed", "fit together", "be remembered"):
        assert heading in printed
    assert "⟨U+001B⟩[2J⟨U+202E⟩" in printed
    assert not any(line.strip().startswith("- Pay") for line in printed.splitlines())
    assert "出了问题" in cli("story", goal_id, "--lang", "zh", "--view", "history")
    assert json.loads(cli("story", goal_id, "--json"))["goal_id"] == goal_id
