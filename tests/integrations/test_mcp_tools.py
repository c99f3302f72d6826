"""`yourcall mcp`, with the official client."""

import asyncio

import httpx2
from mcp import Client
from mcp.client.oauth import BearerAuth

from tests.integrations.hosts.mcp import own_tools, text
from tests.support.ports import free_port, is_listening
from tests.support.processes import Machine
from tests.support.waiting import until
from yourcall.testing import answer, approve


def talk(conversation):
    async def main():
        async with own_tools() as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return text(result) if result.is_error else result.structured_content

            await conversation(call)

    asyncio.run(main())


def test_a_question_is_pending_in_time_and_a_later_call_collects_the_answer(person):
    async def conversation(call):
        first, again = [await call("ask", question="Size?", options=["S", "M"]) for _ in range(2)]
        assert first == again
        assert first["status"] == "pending"
        assert (await call("wait", request_id=first["request_id"]))["status"] == "pending"
        person.decide(first["request_id"], answer("M"))
        assert (await call("ask", question="Size?", options=["S", "M"]))["answer"] == "M"
        assert (await call("ask", question="Size?", options=["S", "M"]))["status"] == "pending"

    talk(conversation)


def test_an_approval_is_handed_over_once_and_lapses(person, server):
    async def conversation(call):
        asked = await call("request_approval", action="Deploy")
        person.decide(asked["request_id"], approve())
        statuses = [
            (await call("wait", request_id=asked["request_id"]))["status"] for _ in range(2)
        ]
        assert statuses == ["approved", "spent"]
        person.decide((await call("request_approval", action="Deploy"))["request_id"], approve())
        server.advance(86400)
        assert (await call("request_approval", action="Deploy"))["status"] == "pending"

    talk(conversation)


def test_a_job_reports_progress_escalates_and_is_handed_off(person):
    async def conversation(call):
        job = {"goal": "Add the login page"}
        goal_id = (await call("report_progress", message="The form is done", **job))["goal_id"]
        status = person.api.get(f"/goals/{goal_id}/status")
        assert status["goal"]["title"] == "Add the login page"
        assert "The form is done" in str(status["recent_activity"])

        stuck = await call(
            "escalate", type="stuck", details={"minimal_question": "Why does it fail?"}, **job
        )
        person.decide(stuck["request_id"], answer("Clear the cache"))
        assert "Clear the cache" in (await call("wait", request_id=stuck["request_id"]))["message"]

        done = await call("hand_off", summary="It works", next_steps=["Deploy"], **job)
        person.decide(done["request_id"], {"decision": "accept"})
        assert "accept" in (await call("wait", request_id=done["request_id"]))["message"]
        assert person.api.get(f"/goals/{goal_id}/status")["goal"]["status"] == "completed"

    talk(conversation)


def test_a_mistake_is_explained_to_the_model(server):
    async def conversation(call):
        assert "no request 'nope'" in await call("wait", request_id="nope")
        assert "`colour`" in await call("escalate", type="stuck", details={"colour": "red"})

    talk(conversation)


def test_over_http_it_takes_the_agents_token(server, person, tmp_path):
    async def ask(url):
        async with Client(url, auth=BearerAuth(server.agent_token)) as client:
            return (await client.call_tool("ask", {"question": "Size?"})).structured_content

    with Machine(tmp_path) as machine:
        machine.python("-m", "yourcall", "mcp", "--hold", 60, "--http", port := free_port())
        until(lambda: is_listening(port))
        url = f"http://127.0.0.1:{port}/mcp"
        assert (
            httpx2.post(url, json={}, trust_env=False, verify=False, timeout=60).status_code == 401
        )
        person.will(answer("M"))
        assert asyncio.run(ask(url))["answer"] == "M"
