"""`yourcall mcp proxy`, with the official client."""

import asyncio
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from typing import Annotated

import pytest
import uvicorn
from mcp import Client, StdioServerParameters
from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Elicit, Resolve
from mcp_types import ElicitResult, ToolAnnotations
from pydantic import BaseModel, Field

from tests.integrations.hosts.mcp import proxied, text
from tests.support import programs
from tests.support.ports import free_port, is_listening
from tests.support.waiting import until
from yourcall.integrations.gating import Outcome
from yourcall.integrations.mcp import responses
from yourcall.testing import approve, modify, reject


def proxy(*arguments):
    command = ["-m", "yourcall", "mcp", "proxy", *map(str, arguments)]
    return StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))


def test_the_reference_filesystem_server_and_a_client_that_gives_up_after_5_seconds(
    person, tmp_path
):
    folder = tmp_path / "files"
    folder.mkdir()
    path = {"path": str(folder / "a.txt")}

    async def main():
        files = programs.find("mcp-server-filesystem")
        async with Client(proxy("--hold", 0.5, "--", files, folder)) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            assert {"write_file", "read_text_file", "yourcall_wait"} <= set(names)
            assert "files" in text(await client.call_tool("list_allowed_directories"))

            write = ("write_file", path | {"content": "one"})
            pending = await client.call_tool(*write, read_timeout_seconds=5)
            [request] = person.inbox()
            assert pending.is_error
            assert request["id"] in text(pending)
            assert request["irreversible"]
            assert "filesystem" in request["goal_title"]

            person.decide(request, modify(content="two"))
            waited = await client.call_tool("yourcall_wait", {"request_id": request["id"]})
            assert "approved" in text(waited)
            assert not (folder / "a.txt").exists()  # only the client's return runs it

            assert "edited" in text(await client.call_tool(*write))
            assert text(await client.call_tool("read_text_file", path)) == "two"
        assert person.api.get("/goals")["goals"] == []

    asyncio.run(main())


def test_an_approval_does_not_serve_a_server_with_other_settings(person, tmp_path):
    async def write(**variables):
        started = proxy("--hold", 0.1, "--", programs.find("mcp-server-filesystem"), tmp_path)
        started.env |= variables
        async with Client(started) as client:
            await client.call_tool("write_file", {"path": str(tmp_path / "a"), "content": "1"})
        return (tmp_path / "a").exists()

    assert not asyncio.run(write(DATABASE_URL="postgres://staging"))
    person.decide(person.next_request(), approve())
    assert not asyncio.run(write(DATABASE_URL="postgres://production"))
    assert asyncio.run(write(DATABASE_URL="postgres://staging", TERM_SESSION_ID="2"))


class Colour(BaseModel):
    name: str


@pytest.fixture
def behind():
    server = MCPServer("Shop", instructions="Be kind", log_level="WARNING")
    server.effects = []

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def count(ctx: Context) -> int:
        await ctx.report_progress(1, 2)
        server.effects.append("count")
        return len(server.effects)

    @server.tool()
    async def send(to: Annotated[str, Field(json_schema_extra={"x-mcp-header": "To"})]) -> str:
        server.effects.append(to)
        return f"Sent to {to}"

    async def which_colour() -> Elicit[Colour]:
        return Elicit("Which colour?", Colour)

    @server.tool()
    async def paint(colour: Annotated[Colour, Resolve(which_colour)]) -> str:
        return f"Painted {colour.name}"

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def query(sql: str) -> str:
        return "Queried"

    @server.tool()
    async def run_command(command: str) -> str:
        return "Not really run"

    @server.tool()
    async def move_robot(command: str) -> str:
        return "Moved"

    @server.tool()
    async def hang() -> str:
        server.effects.append("hang")
        await asyncio.Event().wait()

    server.resource("shop://hours", name="hours")(lambda: "9 to 5")
    server.prompt("greet")(lambda name: f"Hello {name}")
    return server


def talk(behind, conversation, **options):
    async def main():
        async with proxied(behind, **options) as client:
            return await conversation(client)

    return asyncio.run(main())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_rest_of_the_protocol_passes_through(behind, person, mode):
    async def elicited(context, params):
        return ElicitResult(action="accept", content={"name": "red"})

    async def conversation(client):
        async def note(progress, total, message):
            steps.append(progress)

        steps = []
        assert client.instructions == "Be kind"
        assert (await client.read_resource("shop://hours")).contents[0].text == "9 to 5"
        assert "Hello Ann" in str(await client.get_prompt("greet", {"name": "Ann"}))
        counts = [await client.call_tool("count", progress_callback=note) for _ in range(2)]
        assert [each.structured_content for each in counts] == [{"result": 1}, {"result": 2}]
        assert steps == [1, 1]
        assert text(await client.call_tool("paint")) == "Painted red"

    person.will(approve())
    talk(behind, conversation, hold=60, mode=mode, elicitation_callback=elicited)
    assert len(person.api.get("/requests")["requests"]) == 1


@pytest.mark.parametrize(
    ("tool", "arguments", "asks"),
    [
        ("query", {"sql": "SELECT 1"}, False),
        ("query", {"sql": "DROP TABLE users"}, True),
        ("run_command", {"command": "ls -la"}, False),
        ("run_command", {"command": "pip install left-pad"}, True),
        ("move_robot", {"command": "ls"}, True),
    ],
)
def test_shell_and_sql_arguments_are_judged(behind, person, tool, arguments, asks):
    assert talk(behind, lambda client: client.call_tool(tool, arguments)).is_error == asks
    assert len(person.inbox()) == asks


def test_policy_overrides_the_servers_marks(behind, tmp_path, start_server):
    rules = [{"action": "send", "effect": "allow"}, {"action": "count", "effect": "forbid"}]
    start_server(policy={"rules": rules})

    async def conversation(client):
        assert text(await client.call_tool("send", {"to": "ann"})) == "Sent to ann"
        assert "forbids" in text(await client.call_tool("count"))

    talk(behind, conversation)
    assert behind.effects == ["ann"]


def test_retries_join_equal_calls_one_each_and_a_later_call_is_new(behind, person):
    async def conversation(client):
        def send():
            return client.call_tool("send", {"to": "ann"})

        for _ in range(2):
            await asyncio.gather(send(), send())
        _, second = person.inbox()
        person.decide(second, approve())
        assert text(await send()) == "Sent to ann"
        person.decide(person.next_request(), approve())
        assert text(await send()) == "Sent to ann"
        assert "still pending" in text(await send())
        person.decide(person.next_request(), reject("Enough"))
        for _ in range(2):
            assert "Enough" in text(await send())

    talk(behind, conversation)
    assert behind.effects == ["ann", "ann"]


def test_a_call_that_the_client_cancels_midway_is_not_repeated_without_a_person(behind, person):
    async def conversation(client):
        await client.call_tool("hang")
        person.decide(person.next_request(), approve())
        call = asyncio.create_task(client.call_tool("hang"))
        await asyncio.to_thread(until, lambda: behind.effects)
        call.cancel()
        request = await asyncio.to_thread(person.next_request)
        assert request["type"] == "outcome_unknown"
        assert "still pending" in text(await client.call_tool("hang"))
        person.decide(request, {"decision": "happened"})
        happened = await client.call_tool("hang")
        assert "already happened" in text(happened) and not happened.is_error
        assert "still pending" in text(await client.call_tool("hang"))

    talk(behind, conversation)
    assert behind.effects == ["hang"]


@pytest.mark.parametrize(
    ("schema", "given", "structured"),
    [
        (None, None, None),
        ({"properties": {"id": {"type": "integer"}}, "required": ["id"]}, {"id": 7}, {"id": 7}),
        ({"properties": {"result": {"type": "integer"}}, "required": ["result"]}, 7, {"result": 7}),
        ({"required": ["content"], "additionalProperties": True}, None, {"content": "It happened"}),
        ({"additionalProperties": False}, None, {}),
    ],
)
def test_a_call_that_happened_is_a_success_that_fits_the_output_schema(schema, given, structured):
    result = responses.of(Outcome("It happened", stored=given), schema)["result"]
    assert (result["isError"], result.get("structuredContent")) == (False, structured)


def test_no_data_is_made_up_for_a_call_that_happened():
    result = responses.of(Outcome("It happened"), {"required": ["invoice_id"]})["result"]
    assert result["isError"] and "do not retry" in result["content"][0]["text"]


def test_a_call_that_another_proxy_is_running_is_told_as_still_running(behind, person):
    async def main():
        async with proxied(behind, hold=60) as first, proxied(behind) as second:
            call = asyncio.create_task(first.call_tool("hang"))
            await asyncio.to_thread(until, lambda: behind.effects)
            told = text(await second.call_tool("hang"))
            call.cancel()
            return told

    person.will(approve())
    told = asyncio.run(main())
    assert told.startswith("STILL RUNNING") and "UNKNOWN" not in told
    assert behind.effects == ["hang"]


def test_nobody_is_asked_about_a_tool_that_the_server_does_not_list(behind, person):
    result = talk(behind, lambda client: client.call_tool("sned", {"to": "ann"}))
    assert result.is_error and "has no tool 'sned'" in text(result)
    assert person.inbox() == []


def test_nor_about_a_call_that_lacks_an_argument(behind, person):
    result = talk(behind, lambda client: client.call_tool("move_robot", {}))
    assert result.is_error and "lacks these arguments: command" in text(result)
    assert person.inbox() == []


def test_a_tools_request_has_a_headline(behind, person):
    talk(behind, lambda client: client.call_tool("move_robot", {"command": "left"}))
    assert person.next_request()["headline"] == {"en": "Move robot", "zh": "Move robot"}


def test_a_cancelled_goal_stops_the_session_but_not_the_next(behind, person):
    async def cancelled(client):
        await client.call_tool("send", {"to": "ann"})
        person.api.post(f"/goals/{person.next_request()['goal_id']}/control", action="cancel")
        assert "cancelled" in text(await client.call_tool("count"))

    talk(behind, cancelled)
    assert text(talk(behind, lambda client: client.call_tool("count"))) == "1"


@asynccontextmanager
async def over_http(app):
    port = free_port()
    web = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, ws="none"))
    serving = asyncio.create_task(web.serve())
    await asyncio.to_thread(until, lambda: is_listening(port))
    yield f"http://127.0.0.1:{port}/mcp"
    web.should_exit = True
    await serving


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_server_at_a_url(behind, person, mode):
    async def main():
        async with (
            over_http(behind.streamable_http_app()) as url,
            Client(proxy("--hold", 60, url), mode=mode) as client,
        ):
            return text(await client.call_tool("send", {"to": "ann"}))

    person.will(modify(to="李雷"))
    assert asyncio.run(main()).startswith("Sent to 李雷")


def test_a_program_that_is_missing_is_named(cli):
    assert "Cannot start no-such-server" in cli("mcp", "proxy", "--", "no-such-server", status=1)


def test_the_proxy_ends_when_the_server_behind_it_does():
    command = [sys.executable, *proxy("--", sys.executable, "-c", "pass").args]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"has ended" in process.stderr.read()
        assert process.wait() == 1
