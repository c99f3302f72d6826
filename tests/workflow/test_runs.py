import json

import pytest
from websockets.sync.client import connect

from tests.support.graphs import Run, graph, node
from tests.support.manual import blocks
from tests.support.waiting import until
from yourcall import Conflict, Forbidden, Invalid, NotFound, action
from yourcall.cli import yaml_files
from yourcall.testing import approve, reject
from yourcall.workflow.plan import Plan

on_sqlite = pytest.mark.parametrize("database_url", [None])


def do(*next_ids, text="{{ previous }}", action="note"):
    return node("action", *next_ids, action=action, arguments={"text": text})


def review(*next_ids, **properties):
    return node("human_review", *next_ids, **properties)


@pytest.fixture
def notes(start_worker):
    """What the actions were called with."""
    seen = []

    @action
    def note(text: object) -> object:
        seen.append(text)
        return text

    @action(irreversible=True)
    def send(text: str) -> str:
        seen.append(f"sent {text}")
        return "sent"

    @action
    async def fail(text: object) -> None:
        raise OSError("disk full")

    start_worker(note, send, fail)
    return seen


def events(server, run, names, count):
    address = f"ws{server.url[4:]}/ws?after=0&goal_id={run.id}&events={names}"
    headers = {"Authorization": f"Bearer {server.admin_token}"}
    with connect(address, additional_headers=headers, proxy=None) as socket:
        return [json.loads(socket.recv(30)) for _ in range(count)]


def test_an_edit_is_what_goes_on(server, person, notes):
    steps = graph("a", a=do("r", text="Dear {{ input.who }}"), r=review("b"), b=do("end"))
    run = Run(person, steps, {"who": "{{ a }}"})
    run.waits_at("r")
    server.restart()
    assert person.next_request()["arguments"] == {"content": "Dear {{ a }}"}
    run.review("r", "modify", modified_content="Dear Ann")
    assert run.reaches("completed")["output"] == "Dear Ann"
    assert notes == ["Dear {{ a }}", "Dear Ann"]
    assert set(run.statuses().values()) == {"completed"}


def test_a_node_that_names_the_draft_gets_the_edit_too(person, notes):
    steps = {"draft": do("check", text="Dear sir"), "check": review("out")}
    run = Run(person, graph("draft", **steps, out=do("end", text="{{ draft }}")))
    run.review("check", "modify", modified_content="Dear Ann")
    run.reaches("completed")
    assert notes == ["Dear sir", "Dear Ann"]


def test_a_rejection_runs_nothing_downstream_though_another_branch_delivers(person, notes):
    steps = graph("r1 r2", r1=review("join"), r2=review("own", "join"), own=do(), join=do("end"))
    run = Run(person, steps, "draft")
    run.review("r1", "reject", feedback="No")
    run.review("r2", "modify", modified_content="own work")
    statuses = run.reaches("cancelled")["node_statuses"]
    assert notes == ["own work"]
    assert [statuses[each] for each in ("r1", "join", "end")] == ["failed", "skipped", "skipped"]


@on_sqlite
def test_on_reject_goes_back_with_the_feedback_and_voids_the_other_approval(person, notes):
    steps = graph(
        "a",
        a=do("r1", "r2", text="v{{ round }} {{ feedback }}"),
        r1=review("out", on_reject="a"),
        r2=review("end", on_reject="a"),
        out=do("end", text="out {{ r1 }}"),
    )
    run = Run(person, steps)
    first = run.review("r1", "approve")
    run.review("r2", "reject", feedback="shorter")
    run.waits_at("r1", "r2")
    with pytest.raises(Conflict, match="already ended"):
        run.send("r1", "approve", first["review_id"])
    run.review("r1", "approve")
    run.review("r2", "approve")
    run.reaches("completed")
    assert notes == ["v1 ", "v2 shorter", "out v2 shorter"]


@on_sqlite
def test_on_reject_may_lead_elsewhere(person, notes):
    steps = graph(
        "r1 r2",
        r1=review("publish", on_reject="tell"),
        r2=review("publish"),
        publish=do("end"),
        tell=do("end", text="refused: {{ feedback }}"),
    )
    run = Run(person, steps, "draft")
    run.review("r2", "approve")
    run.review("r1", "reject", feedback="wrong")
    assert run.reaches("completed")["output"] == "refused: wrong"
    assert notes == ["refused: wrong"]


@on_sqlite
def test_loops_nest_and_may_stand_before_or_after_their_body(person, notes):
    steps = graph(
        "outer",
        outer=node("loop", "a", "end", max_rounds=2),
        a=do("inner", text="{{ round }}"),
        inner=node("loop", "a", "outer", max_rounds=3),
    )
    assert Run(person, steps).reaches("completed")["output"] == 6
    assert notes == [1, 2, 3, 4, 5, 6]


@on_sqlite
def test_a_vote_branches_and_hands_on_what_was_voted_on(person, notes):
    steps = graph(
        "p",
        p=node("parallel", "q", "a"),
        q=node("parallel", "b", "c"),
        a=do("v", text="yes"),
        b=do("v", text="No: too dear"),
        c=do("v", text="abstain"),
        v=node("vote", "won", "r"),
        won=do("end"),
        r=review("end"),
    )
    run = Run(person, steps, "the plan")
    request = person.next_request()
    assert request["arguments"] == {"content": "the plan"}
    assert {"voter": "b", "vote": "no", "reason": "too dear"} in request["votes"]["votes"]
    assert run.statuses()["won"] == "skipped"


@on_sqlite
def test_the_deadline_reminds_then_blocks_and_stays_answerable(server, person):
    run = Run(person, graph("r", r=review("end", reason="Ship {{ input }}?")), "v2")
    server.advance(24 * 60)
    assert run.session()["status"] == "suspended"
    server.advance(7 * 60)
    assert run.session()["status"] == "blocked"
    run.review("r", "approve")
    names = "human_interaction_required,human_review:reminder,human_review:expired,node_resumed"
    told = events(server, run, names, 4)
    assert [(each["event"], each["node_id"]) for each in told] == [
        (name, "r") for name in names.split(",")
    ]
    wanted = {"session_uuid": run.id, "reason": "Ship v2?", "timeout": 30}
    assert wanted.items() < told[0]["data"].items()
    assert {each["data"]["review_id"] for each in told} == {told[0]["data"]["request_id"]}
    changes = events(server, run, "node_state_change", 4)
    assert [(each["node_id"], each["data"]["status"]) for each in changes] == [
        ("start", "completed"),
        ("r", "suspended"),
        ("r", "completed"),
        ("end", "completed"),
    ]


@on_sqlite
def test_allow_skip_passes_at_the_deadline_and_approves_no_action(server, person, notes):
    steps = graph("r", r=review("a", allow_skip=True), a=do("end", action="send"))
    run = Run(person, steps, "it")
    server.advance(30 * 60)
    [resumed] = events(server, run, "node_resumed", 1)
    assert (resumed["data"]["automatic"], resumed["data"]["by"]) == (True, None)
    run.waits_at("a")
    assert notes == []
    person.decide(person.next_request(), approve())
    run.reaches("completed")
    assert notes == ["sent it"]


@on_sqlite
def test_a_rejected_action_stops_the_run(person, notes):
    run = Run(person, graph("a", a=do("b", action="send"), b=do("end")), "it")
    person.decide(person.next_request(), reject("No"))
    run.reaches("cancelled")
    assert notes == []


@on_sqlite
def test_a_failing_step_fails_the_run_and_withdraws_its_reviews(person, notes):
    run = Run(person, graph("a r", a=do("end", action="fail"), r=review("end")))
    assert run.reaches("failed")["error"] == "a: OSError: disk full"
    assert person.inbox() == []


@on_sqlite
def test_a_paused_run_begins_nothing(person):
    run = Run(person, graph("r1", r1=review("r2"), r2=review("end")))
    person.decide(person.next_request(), approve() | {"resume": False})
    assert (run.session()["status"], person.inbox()) == ("paused", [])
    person.api.post(f"/goals/{run.id}/control", action="resume")
    run.review("r2", "approve")
    run.reaches("completed")


@on_sqlite
def test_a_run_with_no_worker_says_so(person):
    run = Run(person, graph("a", a=do("end")))
    assert run.session()["no_worker_for"] == ["action note"]


@on_sqlite
def test_what_the_review_endpoint_refuses(server, person, agent):
    run = Run(person, graph("r", r=review("later"), later=review("end")), "text")
    with pytest.raises(NotFound):
        run.send("nowhere", "approve")
    with pytest.raises(NotFound):
        person.api.post("/sessions/0123/review", node_id="r", action="approve")
    with pytest.raises(Conflict):
        run.send("later", "approve")
    with pytest.raises(Invalid, match="modified_content"):
        run.send("r", "modify")
    with pytest.raises(Invalid, match="send `modify`"):
        run.send("r", "approve", modified_content="other text")
    with pytest.raises(Forbidden):
        agent.post(f"/sessions/{run.id}/review", node_id="r", action="approve")
    run.send("r", "approve")
    with pytest.raises(Conflict) as late:
        run.send("r", "reject")
    assert late.value.details["winner"]["decision"] == "approve"


@on_sqlite
def test_a_key_finds_the_same_run_and_a_lacking_input_starts_none(person):
    steps = graph("r", r=review("end", reason="{{ input.why }}"))
    with pytest.raises(Invalid, match="reason: `input` has no `why`"):
        Run(person, steps)
    assert Run(person, steps, {"why": 1}, key="k").id == Run(person, steps, {"why": 1}, key="k").id
    with pytest.raises(Conflict):
        Run(person, steps, {"why": 2}, key="k")
    assert len(person.inbox()) == 1


@on_sqlite
def test_a_step_that_keeps_failing_alike_waits_for_a_person(server, person, start_worker):
    outage = [OSError("provider down")] * 3

    @action
    def call() -> str:
        if outage:
            raise outage.pop()
        return "up"

    start_worker(call)
    run = Run(person, graph("a", a=node("action", "end", action="call", retries=2)))
    [stuck] = until(lambda: server.advance(5) or person.inbox())
    run.waits_at("a")
    person.decide(stuck, {"decision": "try_again"})
    assert run.reaches("completed")["output"] == "up"


def test_the_manuals_graph_is_fit():
    assert Plan(yaml_files.parse(blocks("docs/workflows.md", "yaml")[0].encode())[0]).graph.models()
