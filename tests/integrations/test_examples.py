"""The examples run as they are, and the code in each how-to is taken from one."""

import asyncio
import json
import os

import httpx2
import pytest
from temporalio.client import Client

from tests.integrations.hosts.temporal import until_asleep
from tests.support import programs
from tests.support.manual import ROOT, blocks
from tests.support.ports import free_port, is_listening
from tests.support.processes import Machine, kill, output
from tests.support.waiting import until
from yourcall.testing import answer, approve

EXAMPLES = ROOT / "examples" / "integrations"
HOW_TOS = {
    "langgraph": ["with_langchain", "with_langgraph"],
    "openai-agents": ["with_openai_agents"],
    "pydantic-ai": ["with_pydantic_ai"],
    "temporal": ["with_temporal"],
    "web-service": ["web_service"],
}


@pytest.fixture
def processes(tmp_path, server):
    with Machine(tmp_path) as machine:
        yield machine


@pytest.mark.parametrize(
    "name", ["langchain", "langgraph", "openai_agents", "pydantic_ai", "mcp_tools", "mcp_proxy"]
)
def test_an_example_refunds_once_a_person_has_agreed(processes, person, name):
    path = os.pathsep.join([str(programs.TOOLS / "node" / "bin"), os.environ["PATH"]])
    person.will(answer("half") if name == "langgraph" else approve())
    assert output(processes.python(EXAMPLES / f"with_{name}.py", PATH=path)).endswith(
        "Refunded 40.0"
    )


def test_the_example_of_the_hook_passes_one_command_and_asks_about_the_other(processes, person):
    person.will(approve())
    passed, asked = output(processes.python(EXAMPLES / "with_claude_code.py")).splitlines()
    assert passed == "git status: passes"
    assert (
        json.loads(asked.partition(": ")[2])["hookSpecificOutput"]["permissionDecision"] == "allow"
    )


def test_a_temporal_worker_is_killed_while_its_workflow_waits(processes, person, temporal_address):
    def start():
        return processes.python(EXAMPLES / "with_temporal.py", TEMPORAL_ADDRESS=temporal_address)

    first = start()
    request = person.next_request(60)
    asyncio.run(asleep(temporal_address, "refund-4521"))
    kill(first)
    person.decide(request, approve())  # while there is no worker to hear of it
    assert output(start()).splitlines() == ["Paying back 40.0", "Refunded 40.0"]
    assert first.stdout.read() == ""
    assert len(person.api.get("/requests")["requests"]) == 1


async def asleep(address, workflow_id):
    await until_asleep((await Client.connect(address)).get_workflow_handle(workflow_id))


def test_one_of_three_replicas_is_killed_while_its_request_waits(processes, person):
    def write(port, id_, text):
        message = {"id": id_, "text": text}
        url = f"http://127.0.0.1:{port}/chats/ann"
        return httpx2.post(url, json=message, timeout=60, trust_env=False, verify=False)

    ports = [free_port() for _ in range(3)]
    serve = ["-m", "uvicorn", "web_service:app", "--app-dir", EXAMPLES, "--no-access-log"]
    replicas = [processes.python(*serve, "--port", port) for port in ports]
    until(lambda: all(map(is_listening, ports)))

    assert write(ports[0], "1", "Please refund my order").status_code == 202
    kill(replicas[0])
    assert write(ports[1], "2", "Thank you").status_code == 202  # it is answered in its turn
    [request] = person.inbox()
    person.decide(request, approve())
    status = f"/goals/{request['goal_id']}/status"
    until(lambda: person.api.get(status)["goal"]["status"] == "completed")

    assert write(ports[2], "1", "Please refund my order").json() == {"reply": "Refunded 40.0"}
    for replica in replicas:
        replica.kill()
    printed = [line for replica in replicas for line in replica.stdout.read().splitlines()]
    assert sorted(printed) == [
        "Paying back 40.0",
        "To ann: Refunded 40.0",
        "To ann: You are welcome.",
    ]
    assert len(person.api.get("/requests")["requests"]) == 1


@pytest.mark.parametrize("page", HOW_TOS)
def test_each_line_of_code_in_a_how_to_is_in_its_example(page):
    examples = "".join((EXAMPLES / f"{name}.py").read_text() for name in HOW_TOS[page])
    lines = [
        line.strip() for block in blocks(f"docs/how-to/{page}.md") for line in block.split("\n")
    ]
    assert lines
    assert [line for line in lines if line not in examples] == []
