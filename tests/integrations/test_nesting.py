"""Agents within agents, beyond the conformance suite."""

import asyncio
import json
import logging
import os
import threading
import time
from contextlib import suppress
from functools import partial, wraps
from types import SimpleNamespace

import pydantic_ai
import pytest
import tenacity
from langchain.agents import create_agent
from langgraph.graph import MessagesState, StateGraph
from langsmith import traceable
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.integrations.hosts import frameworks, nested
from tests.integrations.hosts.frameworks import ScriptedChat
from tests.support.site import Page, Site
from yourcall import Client, GoalFinished, NoGoal, Pending
from yourcall.integrations.delegating_tools import only_delegates
from yourcall.integrations.pydantic_ai import YourCall
from yourcall.testing import approve


def send(to: str) -> str:
    return to


AGENT = pydantic_ai.Agent("test")
WITH_OUTPUT_FUNCTION = pydantic_ai.Agent("test", output_type=send)
CHAIN = create_agent(ScriptedChat(turns=[]), [])
GRAPH = StateGraph(MessagesState).add_node("model", print).set_entry_point("model").compile()
log = logging.getLogger(__name__)


@pytest.mark.parametrize("kind", nested.HOSTS)
def test_the_person_is_asked_about_the_inner_call_alone_and_sees_who_wants_it(
    kind, request, sqlite_server
):
    kind(request).start_and_stop("ann")
    [asked] = sqlite_server.person.inbox()
    assert (asked["action"], asked["subagent"]) == ("send", "sender")
    with Site(sqlite_server.person) as site:
        assert "sender (working for local)" in Page(site.get(f"/requests/{asked['id']}")).text


def test_an_agent_in_a_bare_thread_of_a_tool_is_refused_with_the_reason(request, sqlite_server):
    sent, errors = [], []

    def send(to: str) -> None:
        """Send the offer."""
        sent.append(to)

    def run():
        try:
            agent = create_agent(ScriptedChat(turns=[[("send", {"to": "ann"})]]), [send])
            agent.invoke({"messages": ["Go"]})
        except NoGoal as error:
            errors.append(str(error))

    def delegate(task: str) -> None:
        """Hand it on."""
        (thread := threading.Thread(target=run)).start()
        thread.join()

    with Client() as client, client.goal("Send"):
        frameworks.LangChain(request).converse(nested.DELEGATE, [delegate], read_only="delegate")
    assert sent == [] and "contextvars.copy_context().run" in errors[0]


def test_an_inner_call_that_waits_is_not_lost_to_a_tool_that_catches_everything(
    request, sqlite_server
):
    sent = []

    def send(to: str) -> None:
        """Send the offer."""
        sent.append(to)

    def delegate(task: str) -> str:
        """Hand it on."""
        agent = create_agent(ScriptedChat(turns=[[("send", {"to": "ann"})]]), [send])
        with suppress(BaseException):
            agent.invoke({"messages": ["Go"]})
        return "Tried"

    def enter():
        with Client() as client, client.goal("Send", key="k", wait=0):
            host = frameworks.LangChain(request)
            host.converse(nested.DELEGATE, [delegate], read_only="delegate")

    with pytest.raises(Pending):
        enter()
    sqlite_server.person.decide(sqlite_server.person.next_request(), approve())
    enter()
    assert sent == ["ann"]


@pytest.mark.parametrize(
    ("wordings", "sent_to"),
    [
        ([["eu Send"], ["eu Please send"], ["eu Send it"]], ["eu ann", "eu bob"]),
        ([["eu Send", "eu Send again"]] * 5, ["eu ann", "eu bob"] * 2),
        (
            [[f"eu Try {n}", f"us Try {n}"] for n in range(5)],
            ["eu ann", "eu bob", "us ann", "us bob"],
        ),
        ([["eu Send"], *[["us Send", "eu Send"]] * 4], ["us ann", "us bob", "eu ann", "eu bob"]),
    ],
)
def test_inner_calls_are_found_again_however_the_task_is_worded(server, wordings, sent_to):
    sent = []

    def send(ctx: pydantic_ai.RunContext[str], to: str) -> None:
        sent.append(f"{ctx.deps} {to}")

    def model(calls):
        def reply(messages, _):
            turn = len(messages) // 2
            return ModelResponse([calls[turn] if turn < len(calls) else TextPart("Done")])

        return FunctionModel(reply)

    inner = pydantic_ai.Agent(
        model([ToolCallPart("send", {"to": to}) for to in ("ann", "bob")]), tools=[send]
    )

    async def delegate(region: str, task: str) -> str:
        return (await inner.run(task, deps=region)).output

    for tasks in wordings:
        calls = [ToolCallPart("delegate", {"region": it[:2], "task": it[3:]}) for it in tasks]
        outer = pydantic_ai.Agent(model(calls), tools=[delegate], capabilities=[YourCall()])
        with suppress(Pending, GoalFinished), server.client().goal("Send", key="k", wait=0):
            asyncio.run(outer.run("Go"))
        for request in server.person.inbox():
            server.person.decide(request, approve())
    assert sent == sent_to
    [goal] = server.person.api.get("/goals", include_ended=True)["goals"]
    assert goal["status"] == "completed"


async def logs_and_runs(ctx, task):
    log.info("Running %s", task)
    return json.dumps((await ctx.deps.agent.run(", ".join(task))).output)


def invokes(task):
    return CHAIN.invoke({"messages": [task]})


async def also_acts(task):
    os.putenv("TASK", task)
    return await AGENT.run(task)


async def also_assigns(task):
    os.environ["TASK"] = task
    return await AGENT.run(task)


OUTBOX = []


async def also_appends(task):
    OUTBOX.append(task)
    return await AGENT.run(task)


async def also_writes(task, ledger=None):
    print(task, file=ledger)
    return await AGENT.run(task)


async def runs_what_it_is_given(task, AGENT):
    return await AGENT.run(task)


async def has_an_output_function(task):
    return await WITH_OUTPUT_FUNCTION.run(task)


def invokes_any_graph(task):
    return GRAPH.invoke({"messages": [task]})


def runs_nothing(task):
    return str(task)


def test_only_a_tool_that_can_do_nothing_else_is_taken_to_delegate():
    assert only_delegates(logs_and_runs, ctx=SimpleNamespace(deps=SimpleNamespace(agent=AGENT)))
    assert only_delegates(invokes)
    others = [logs_and_runs, also_acts, also_assigns, runs_what_it_is_given, has_an_output_function]
    others += [also_appends, also_writes]
    others += [invokes_any_graph, runs_nothing, lambda task: AGENT.run(task), os.getcwd, None]
    assert [each for each in others if only_delegates(each)] == []


def timed(function):
    @wraps(function)
    async def wrapper(*args, **kwargs):
        began = time.perf_counter()
        try:
            return await function(*args, **kwargs)
        finally:
            log.info("%s took %s", function.__name__, round(time.perf_counter() - began))

    return wrapper


def audited(function):
    @wraps(function)
    async def wrapper(*args, **kwargs):
        OUTBOX.append(args)
        return await function(*args, **kwargs)

    return wrapper


async def ask(agent, task):
    return (await asyncio.wait_for(agent.run(task), 60)).output


async def ask_the_default(task, agent=AGENT):
    return await agent.run(task)


async def ask_another(agent, task):
    agent = WITH_OUTPUT_FUNCTION
    return await agent.run(task)


def extend(items, task):
    items += [task]


def through(helper, *given):
    async def tool(task):
        await helper(*given, task)
        return await AGENT.run(task)

    return tool


async def by_helpers(task):
    return await asyncio.gather(ask(AGENT, runs_nothing(task)), ask_the_default(task))


async def overrides_the_default(task):
    return await ask_the_default(task, agent=WITH_OUTPUT_FUNCTION)


async def recurses(task):
    return await recurses(await AGENT.run(task))


def test_helpers_and_decorators_are_read_like_the_tool_itself():
    ctx = SimpleNamespace(deps=SimpleNamespace(agent=AGENT))
    assert only_delegates(timed(timed(logs_and_runs)), ctx=ctx)
    harmless = [by_helpers, timed(by_helpers), through(ask, AGENT), partial(ask, AGENT)]
    harmless += [tenacity.retry(by_helpers), traceable(by_helpers)]
    assert [each for each in harmless if not only_delegates(each)] == []
    others = [audited(by_helpers), timed(also_acts), through(also_acts), through(extend, OUTBOX)]
    others += [through(ask, WITH_OUTPUT_FUNCTION), through(ask_another, AGENT), recurses]
    others += [overrides_the_default, timed(runs_nothing), traceable(also_acts)]
    others += [tenacity.retry(after=OUTBOX.append)(by_helpers)]
    assert [each for each in others if only_delegates(each)] == []


def test_a_decorated_tool_that_delegates_through_a_helper_adds_no_question(server):
    sent = []

    def send(to: str) -> None:
        sent.append(to)

    @timed
    async def delegate(ctx: pydantic_ai.RunContext[object], task: str) -> str:
        return await ask(ctx.deps, task)

    script = frameworks.scripted_function_model
    asked = []
    for _ in range(2):
        inner = pydantic_ai.Agent(script([[("send", {"to": "ann"})]]), tools=[send])
        outer = pydantic_ai.Agent(
            script(nested.DELEGATE), tools=[delegate], capabilities=[YourCall()]
        )
        with suppress(Pending), server.client().goal("Send", key="k", wait=0):
            asyncio.run(outer.run("Go", deps=inner))
        for request in server.person.inbox():
            asked.append((request["type"], request["action"]))
            server.person.decide(request, approve())
    assert (asked, sent) == ([("approval_request", "send")], ["ann"])


def test_work_that_is_handed_on_again_after_a_rewording_comes_with_a_warning(server):
    refunded, told = [], []

    def refund(order: str) -> None:
        refunded.append(order)

    def refunding(messages, _):
        order = messages[0].parts[-1].content[-1]
        call, done = ToolCallPart("refund", {"order": order}), TextPart(f"Refunded {order}")
        return ModelResponse(parts=[done if messages[1:] else call])

    inner = pydantic_ai.Agent(FunctionModel(refunding), tools=[refund])

    async def billing(task: str) -> str:
        return (await inner.run(task)).output

    def enter(*turns):
        def reply(messages, _):
            told[:] = [part.content for part in messages[-1].parts]
            calls = [ToolCallPart("billing", {"task": it}) for it in turns[len(messages) // 2]]
            return ModelResponse(parts=calls)

        outer = pydantic_ai.Agent(FunctionModel(reply), tools=[billing], capabilities=[YourCall()])
        with suppress(Pending), server.client().goal("Refund", key="k", wait=0):
            asyncio.run(outer.run("Go"))
        return server.person.api.get("/requests", status="pending")["requests"]

    for request in enter(["Refund 7", "Refund 8"]):
        server.person.decide(request, approve())
    [again] = enter(["Do refund 8", "Do refund 7"], ["Do refund 8"])
    assert sorted(refunded) == ["7", "8"]
    assert [text[:10] for text in told] == ["Refunded 8", "Refunded 7"]
    assert "similar" in str(server.person.api.get(f"/requests/{again['id']}"))
