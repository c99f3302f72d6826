"""`workflow run` and `worker`, on the examples."""

import json

import pytest
from click.testing import CliRunner

from tests.support.chat_endpoint import chat_endpoint
from tests.support.graphs import Run, graph, node
from tests.support.manual import ROOT
from tests.support.processes import Machine, output
from yourcall.cli import main
from yourcall.testing import approve, modify

EXAMPLES = ROOT / "examples/workflows"


@pytest.fixture
def yourcall(sqlite_server, tmp_path):
    with Machine(tmp_path) as machine:
        yield lambda *arguments, **env: machine.python("-m", "yourcall", *arguments, **env)


def test_the_example_without_a_model_publishes_the_edit(yourcall, sqlite_server, tmp_path):
    sqlite_server.person.will(modify(content="It is out."), approve())
    arguments = EXAMPLES / "announcement.yaml", "version=2.4", "--module"
    run = yourcall("workflow", "run", *arguments, EXAMPLES / "announcement.py")
    assert output(run) == "Published to announcement.md"
    assert (tmp_path / "announcement.md").read_text() == "It is out."
    assert sqlite_server.person.seen[0]["reason"] == "Is the announcement of 2.4 ready?"


def test_the_council_runs_on_an_endpoint_and_is_charged(sqlite_server):
    def reply(body):
        return "Open." if body.get("stream") else '```json\n{"vote": "yes", "reason": "Fine"}\n```'

    sqlite_server.person.will(approve())
    with chat_endpoint(reply) as (url, calls):
        env = {
            "YOURCALL_MODEL_URL": url,
            "YOURCALL_MODEL_PRICE": "1/10",
            "OPENAI_API_KEY": "secret",
        }
        arguments = EXAMPLES / "council.yaml", "question=Open?", "--model", "ours", "--json"
        ran = CliRunner().invoke(main, ["workflow", "run", *map(str, arguments)], env=env)
    session = json.loads(ran.stdout)
    assert session["output"] == "Open."
    assert [call["authorization"] for call in calls] == ["Bearer none"] * 6
    budget = sqlite_server.person.api.get(f"/goals/{session['session_uuid']}/status")["budget"]
    assert (budget["used_tokens"], budget["used_cost_usd"]) == (6600, pytest.approx(0.012))


def test_a_worker_takes_a_modules_actions_and_ends_on_a_signal(yourcall, sqlite_server):
    step = node("action", "end", action="check_placeholders", arguments={"text": "XXX"})
    run = Run(sqlite_server.person, graph("a", a=step))
    worker = yourcall("worker", EXAMPLES / "announcement.py")
    assert run.reaches("completed")["output"] is False
    worker.terminate()
    assert "action publish" in output(worker)
