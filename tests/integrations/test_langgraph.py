"""Any graph's interrupt() as a request."""

import operator
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt
from pydantic import AfterValidator, BaseModel

from tests.integrations.hosts.frameworks import THREAD, ScriptedChat
from tests.support.waiting import in_background, until
from yourcall import Invalid, Pending, action
from yourcall.integrations.langchain import YourCall
from yourcall.integrations.langgraph import goal, invoke
from yourcall.testing import answer, approve, modify


class State(TypedDict):
    log: Annotated[list, operator.add]


class Address(BaseModel):
    city: str


def graph_of(*nodes, parallel=False, **options):
    builder, before = StateGraph(State), START
    for number, node in enumerate(nodes):
        builder.add_node(f"n{number}", lambda state, node=node: {"log": node()})
        builder.add_edge(before, f"n{number}")
        before = START if parallel else f"n{number}"
    return builder.compile(**{"checkpointer": InMemorySaver()} | options)


def run(graph, text="start", **options):
    with goal("Work", key="work", **options):
        return invoke(graph, {"log": [text]}, THREAD)["log"]


@pytest.mark.parametrize(
    ("value", "schema", "given", "resumed"),
    [
        ("Your name?", None, "Ann", "Ann"),
        ({"question": "Size?", "options": [1, 2], "order": 7}, None, 2, 2),
        ({"draft": "Dear Ann"}, None, "Fine", "Fine"),
        ("Go on?", bool, "no", False),
        ("How many?", int, {"answer": 3}, 3),
        ("Where?", Address, {"city": "Oslo"}, Address(city="Oslo")),
    ],
)
def test_the_graph_is_resumed_with_the_answer(person, value, schema, given, resumed):
    person.will(answer(given))
    graph = graph_of(lambda: [interrupt(value, response_schema=schema) == resumed])
    assert run(graph) == ["start", True]


def test_a_node_that_starts_again_repeats_neither_its_action_nor_its_question(person):
    sent = []

    @action
    def email() -> None:
        sent.append(1)

    def node():
        email()
        return [interrupt("Sure?"), interrupt("Sure?")]

    graph = graph_of(node, lambda: [email()])
    for reply in ("first", "second"):
        with pytest.raises(Pending):
            run(graph, wait=0)
        [request] = person.inbox()
        person.decide(request, answer(reply))
    assert run(graph) == ["start", "first", "second", None]
    assert len(sent) == 2  # once in each node


def test_people_see_parallel_interrupts_at_once(person):
    graph = graph_of(lambda: [interrupt("A?")], lambda: [interrupt("B?")], parallel=True)
    running = in_background(run, graph)
    for request in reversed(person.wait_for(2)):
        person.decide(request, answer(request["question"][0].lower()))
    assert running.result(60) == ["start", "a", "b"]


def test_of_two_copies_of_the_agent_one_resumes(person):
    resumed = []
    graph = graph_of(lambda: [interrupt("Go?")], lambda: resumed.append(1) or [])
    copies = [in_background(run, graph) for _ in range(2)]
    request = person.next_request()
    activity = f"/goals/{request['goal_id']}/status"
    until(lambda: "goal_entered" in str(person.api.get(activity)["recent_activity"]))
    person.decide(request, answer("yes"))
    assert [copy.result(60) for copy in copies] == [["start", "yes"]] * 2
    assert resumed == [1]


def test_new_input_waits_for_the_step_that_a_person_has_yet_to_answer(person):
    graph = graph_of(lambda: [interrupt("Go?")])
    for text in ("one", "two"):
        with pytest.raises(Pending):
            run(graph, text, run=text, wait=0)
    assert len(person.inbox()) == 1
    person.will(answer("a"), answer("b"))
    assert run(graph, "two", run="two") == ["one", "a", "two", "b"]
    assert run(graph, "one", run="one") == ["one", "a"]


@pytest.mark.parametrize("options", [{"checkpointer": None}, {"interrupt_before": ["n0"]}])
def test_a_graph_that_cannot_be_resumed_safely_is_refused(server, options):
    with pytest.raises(Invalid):
        run(graph_of(list, **options))


def test_a_tool_node_is_gated_and_injected_arguments_are_not_shown(person):
    def pay(amount: Annotated[int, AfterValidator(abs)], runtime: ToolRuntime) -> str:
        """Pay."""
        return f"Paid {amount} after {len(runtime.state['messages'])} message"

    node = ToolNode([pay], wrap_tool_call=YourCall().wrap_tool_call)
    graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile()
    person.will(approve())
    with goal("Pay"):
        call = ScriptedChat(turns=[[("pay", {"amount": -5})]]).invoke("Go")
        assert graph.invoke({"messages": [call]})["messages"][-1].text == "Paid 5 after 1 message"
    assert person.seen[0]["arguments"] == {"amount": 5}


def test_a_tools_command_is_replayed(person):
    def note(runtime: ToolRuntime) -> Command:
        """Note."""
        ran.append(1)
        return Command(
            update={"messages": [ToolMessage("Noted", tool_call_id=runtime.tool_call_id)]}
        )

    model, ran = ScriptedChat(turns=[[("note", {})]]), []
    agent = create_agent(model, [note], middleware=[YourCall(read_only="note")])
    for _ in range(2):
        with pytest.raises(OSError), goal("Note", key="note"):
            messages = agent.invoke({"messages": ["Go"]})["messages"]
            raise OSError
    assert messages[2].text.startswith("Noted")
    assert messages[2].tool_call_id == messages[1].tool_calls[0]["id"]
    assert ran == [1]


def test_a_tool_that_the_frameworks_own_middleware_let_through_is_not_repeated_unasked(person):
    def send(to: str) -> str:
        """Send."""
        sent.append(to)
        if len(sent) == 1:
            raise SystemExit
        return "Sent"

    def enter():
        with goal("Send", key="send", wait=0):
            return invoke(agent, {"messages": ["Go"]}, THREAD)

    sent, model = [], ScriptedChat(turns=[[("send", {"to": "ann"})]])
    middleware = [HumanInTheLoopMiddleware({"send": True})]
    agent = create_agent(model, [send], middleware=middleware, checkpointer=InMemorySaver())
    with pytest.raises(Pending):
        enter()
    person.decide(person.next_request(), modify(to="bob"))
    for stop in (SystemExit, Pending):
        with pytest.raises(stop):
            enter()
    again = person.next_request()
    assert (sent, again["arguments"], again["concerns"][0]["kind"]) == (
        ["bob"],
        {"to": "bob"},
        "lost",
    )
    person.decide(again, approve())
    assert "Sent" in enter()["messages"][-1].text
    assert sent == ["bob", "bob"]
