import asyncio
from contextlib import suppress

import pytest

from tests.support.manual import blocks
from tests.support.stories import finish, propose
from yourcall import Forbidden, NotFound, Rejected, action
from yourcall.testing import approve, reject


@action(intent="Refund order {order}", outcome="Paid back {result}", irreversible=True)
def refund(order: int) -> int:
    return 40


def texts(memories):
    return [str(each) for each in memories]


def test_later_goals_recall_notes_and_facts_until_a_person_deletes_them(server, client, person):
    person.will(approve(), reject("Too old"))
    with client.goal("Monday") as monday:
        refund(1)
        with suppress(Rejected):
            refund(2)
        monday.remember("Zoë prefers\0 vouchers")
        lines = texts(monday.consequences())
    assert lines == [
        "[SUCCESS] Refund order 1 (cannot be undone; approved by admin; Paid back 40)",
        "[REJECTED] Refund order 2 (admin said: Too old)",
    ]
    with client.goal("Tuesday") as goal:
        assert texts(goal.recall()) == ["Zoë prefers\0 vouchers", *lines[::-1]]
        assert [each.kind for each in goal.recall("ZOË")] == ["note"]
        assert texts(goal.recall("paid 40 refund")) == lines[:1]
        assert goal.recall("integer") == []  # in the action's schema, which is not remembered
        for memory in person.api.get(f"/goals/{monday.id}/story")["memory"]["items"][:2]:
            person.api.call("DELETE", f"/memories/{memory['id']}")
        assert texts(goal.recall()) == lines[:1]
    assert len(person.api.get(f"/goals/{monday.id}/story")["explanation"]) == 2
    with server.client(server.add_agent("other")).goal("Pry") as goal:
        assert goal.recall() == []


def test_the_example_in_the_manual_runs(sqlite_server, capsys):
    exec(blocks("docs/story.md")[0], {})
    assert capsys.readouterr().out.startswith("Monday's refunds: Ann refunds only")


def test_a_credential_is_never_remembered(client, person):
    person.will({"credentials": {"KEY": "hunter2-secret"}})
    with client.goal("Deploy") as goal:
        given = goal.escalate("missing_information", what_needed="A key", credentials=["KEY"])
        goal.remember(f"The key is {given.credentials['KEY']}")
        [note] = texts(goal.recall())
    assert note.startswith("The key is")
    assert "hunter2" not in note
    assert person.api.get("/memories", query="hunter2")["memories"] == []


def test_a_replay_recalls_the_same_and_brings_back_nothing_deleted(client, agent, person):
    def enter():
        with suppress(KeyError), client.goal("Long", key="long") as goal:
            goal.remember("first")
            goal.remember("second")
            recalled = texts(goal.recall())
            goal.remember("third")
            raise KeyError
        return sorted(recalled)

    assert enter() == enter() == ["first", "second"]
    [note] = person.api.get("/memories", query="second")["memories"]
    with pytest.raises(Forbidden):
        agent.call("DELETE", f"/memories/{note['id']}")
    person.api.call("DELETE", f"/memories/{note['id']}")
    assert enter() == ["first"]
    assert [each["text"] for each in agent.get("/memories")["memories"]] == ["third", "first"]
    with pytest.raises(NotFound):
        person.api.call("DELETE", "/memories/fact-999999")


def test_many_facts_page_across_goals_and_leave_room_for_notes(server, agent):
    for title in "AB":
        goal_id = agent.post("/goals", title=title)["goal_id"]
        agent.post(f"/goals/{goal_id}/memories", text=f"About {title}")
        finish(agent, propose(agent, goal_id, "model.turn"))
        for number in range(4):
            finish(agent, propose(agent, goal_id, f"{title}{number}"))
    names, cursor = [], None
    while cursor or not names:
        page = agent.get("/memories", kind="action", limit=3, cursor=cursor)
        names += [each["action"]["name"] for each in page["memories"]]
        cursor = page["next_cursor"]
    assert names == ["B3", "B2", "B1", "B0", "A3", "A2", "A1", "A0"]

    async def recall():
        async with server.async_client() as client, client.goal("C") as goal:
            return await goal.recall(limit=4)

    assert sorted(each.kind for each in asyncio.run(recall())) == ["action"] * 2 + ["note"] * 2
