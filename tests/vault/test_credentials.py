import base64
import os
from typing import Annotated
from urllib.parse import quote

import pytest
from pydantic import Field

from tests.support.events import names_of
from tests.support.tables import everything
from yourcall import (
    Forbidden,
    GoalFinished,
    Invalid,
    NotFound,
    Pending,
    VaultLocked,
    Worker,
    action,
    handler,
)
from yourcall.client.http import Api
from yourcall.testing import Server, answer, modify

SECRET = 'marker/"hunter2"+密'
NEED = {"type": "missing_information", "what_needed": "The deploy key"}
FORM = {"type": "object", "properties": {"key": {"type": "string", "pattern": "^marker"}}}


def give(agent, person, goal_id, value=SECRET):
    request = agent.post("/requests", goal_id=goal_id, **NEED)
    return person.decide(request, {"credentials": {"KEY": value}})["decisions"][0]["credentials"][
        "KEY"
    ]


def redeem(api, reference):
    return api.post(f"/secrets/{reference}/redeem")["value"]


def test_the_code_gets_the_secret_and_the_record_never_does(server, client, person, tmp_path):
    calls = []

    @action(intent="Deploy with {key}", approval=True)
    def deploy(key: str) -> dict[str, str]:
        calls.append(key)
        return {"url": f"https://host/?key={quote(key, safe='')}", "key": key}

    @action
    def crash() -> None:
        raise PermissionError(f"{SECRET!r} was refused")

    def work():
        with client.goal("Deploy", key="d") as goal:
            given = goal.escalate(**NEED, credentials=["KEY"])
            assert "hunter2" not in repr(given)
            assert deploy(given.credentials["KEY"])["key"] == SECRET
            (tmp_path / "log").write_text(f"using {SECRET}", "utf-8")
            goal.attach(tmp_path / "log")
            crash()

    person.will(
        {"credentials": {"KEY": SECRET}, "rationale": f"It is {SECRET}"}, {"decision": "approve"}
    )
    for _ in range(2):
        with pytest.raises(PermissionError):
            work()
    assert calls == [SECRET]
    assert names_of(server).count("secret_released") == 2
    stored = everything(server)
    assert "hunter2" not in stored
    assert base64.b64encode(f"using {SECRET}".encode()).decode() not in stored


def test_a_call_that_held_the_value_before_it_was_a_secret_still_replays(client, person):
    calls = []
    probe = action(name="probe")(lambda region: calls.append(region))

    def work():
        with client.goal("Deploy", key="d", wait=0) as goal:
            probe("eu-west-1")
            goal.escalate(**NEED)

    with pytest.raises(Pending):
        work()
    person.decide(person.next_request(), {"credentials": {"REGION": "eu-west-1"}})
    work()
    assert calls == ["eu-west-1"]


def test_only_the_asking_agent_redeems_and_only_until_its_goal_ends(server, agent, person, goal_id):
    reference = give(agent, person, goal_id)
    assert redeem(agent, reference) == SECRET
    with pytest.raises(Forbidden):
        redeem(person.api, reference)
    with Api(server.url, server.add_agent("other")) as other, pytest.raises(NotFound):
        redeem(other, reference)
    agent.post(f"/goals/{goal_id}/leave")
    with pytest.raises(GoalFinished):
        redeem(agent, reference)


def test_an_incomplete_or_misplaced_answer_stores_nothing(server, agent, person, goal_id):
    request = agent.post("/requests", goal_id=goal_id, credentials=["ID", "KEY"], **NEED)
    for bad in ({}, {"credentials": {"KEY": SECRET}}, {"values": {"ID": "1", "KEY": SECRET}}):
        with pytest.raises(Invalid) as refusal:
            person.decide(request, bad)
        assert "hunter2" not in str(refusal.value) + everything(server)


@pytest.mark.parametrize("replacement", [None, base64.b64encode(bytes(32)), b"not a key"])
def test_a_missing_or_wrong_key_is_a_clear_error_and_destroys_nothing(
    server, agent, person, goal_id, replacement
):
    reference, file = give(agent, person, goal_id), server.home / "vault.key"
    right = file.read_bytes()
    assert file.stat().st_mode & 0o077 == 0
    file.write_bytes(replacement) if replacement else file.unlink()
    server.restart()
    other_goal = agent.post("/goals", title="Other")["goal_id"]
    for attempt in (
        lambda: redeem(agent, reference),
        lambda: give(agent, person, other_goal),
        lambda: person.api.post("/vault/rotate"),
    ):
        with pytest.raises(VaultLocked, match=r"vault\.key"):
            attempt()
    assert (file.read_bytes() if file.exists() else None) == replacement
    assert len(person.inbox()) == 1
    file.write_bytes(b"\xef\xbb\xbf" + right.replace(b"\n", b"\r\n"))
    assert redeem(agent, reference) == SECRET


def test_after_a_rotation_the_old_key_is_not_needed(server, agent, person, goal_id, cli):
    reference, file = give(agent, person, goal_id), server.home / "vault.key"
    assert "1 secret was moved" in cli("vault", "rotate")
    new, _old = file.read_text().split()
    file.write_text(new)
    assert redeem(agent, reference) == SECRET


def test_a_key_from_the_settings_rotates_by_listing_the_new_one_first(tmp_path):
    old, new = (base64.b64encode(os.urandom(32)).decode() for _ in range(2))
    with (
        Server(home=tmp_path, vault_key=old) as server,
        Api(server.url, server.agent_token) as agent,
    ):
        reference = give(agent, server.person, agent.post("/goals", title="Deploy")["goal_id"])
    with Server(home=tmp_path, vault_key=f"{new},{old}") as server:
        assert server.person.api.post("/vault/rotate")["secrets"] == 1
    with (
        Server(home=tmp_path, vault_key=new) as server,
        Api(server.url, server.agent_token) as agent,
    ):
        assert redeem(agent, reference) == SECRET
    assert not (tmp_path / "vault.key").exists()


@pytest.mark.parametrize(
    ("packet", "reply"),
    [
        ({"type": "clarification", "question": "Which key?"}, {"answer": f"Use {SECRET}"}),
        (
            {"type": "clarification", "question": "Which key?", "form": FORM},
            {"values": {"key": SECRET}},
        ),
        ({"type": "stuck", "minimal_question": "What now?"}, {"advice": f"Try {SECRET}"}),
        ({"type": "goal_completed"}, {"decision": "request_changes", "feedback": SECRET}),
        (
            {"type": "approval_request", "action": "deploy", "arguments": {"key": ""}},
            modify(key=SECRET),
        ),
    ],
    ids=["answer", "form", "advice", "feedback", "edit"],
)
def test_what_a_person_writes_is_masked_and_the_code_gets_it_whole(
    server, client, person, packet, reply
):
    person.will({"credentials": {"KEY": SECRET}}, reply)
    with client.goal("Deploy") as goal:
        goal.escalate(**NEED)
        told = goal.escalate(**packet)
    assert "hunter2" in str(told.answer or told.arguments)
    assert "hunter2" not in everything(server)


@pytest.mark.parametrize("secret", [SECRET, "vault", "answer"])
def test_an_edit_that_holds_the_secret_runs_with_it(server, client, person, secret):
    @action(approval=True)
    def deploy(key: Annotated[str, Field(max_length=20)], spare: str) -> list[str]:
        return [key, spare]

    person.will({"credentials": {"KEY": secret}}, modify(spare=secret), answer(secret))
    with client.goal("Deploy") as goal:
        goal.escalate(**NEED)
        assert deploy(secret, "") == [secret, secret]
        assert goal.ask("Which key?", options=["none", secret], allow_other=True) == secret
    assert "hunter2" not in everything(server)


def test_a_later_run_gets_the_value_though_it_never_asked_for_it(server, client, person):
    got = []

    @action
    def deploy(key: str) -> None:
        got.append(key)

    @handler
    def blocking(goal, key: str) -> None:
        got.append(key)

    @handler
    async def awaiting(goal, key: str) -> None:
        got.append(key)

    person.will({"credentials": {"KEY": SECRET}})
    with client.goal("Deploy", key="d", run="1") as goal:
        goal.escalate(**NEED)
    with client.goal("Deploy", key="d", run="2"):
        deploy(SECRET)
    with Worker(blocking, awaiting, url=server.url, token=server.agent_token) as worker:
        for each in (blocking, awaiting):
            worker.goal("Deploy", key="d", run=each.name).call(each, SECRET)
    assert got == [SECRET] * 3
    assert "hunter2" not in everything(server)


def test_a_mask_from_another_goal_is_refused(agent, client, person, goal_id):
    mask = f"«{give(agent, person, goal_id)}»"
    echo = action(name="echo")(lambda text: text)
    with client.goal("Other"):
        with pytest.raises(Invalid, match="another goal"):
            echo(f"DB_PASSWORD={mask}")
        assert echo("A mask looks like «vault:ID»") == "A mask looks like «vault:ID»"
