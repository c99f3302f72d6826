"""A model gets a credential's mask, where an action gets its value."""

import asyncio

from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from tests.support.graphs import Run, graph, node
from yourcall import Worker, action
from yourcall.llm.turns import turn
from yourcall.worker.steps import model_steps

SECRET = "hunter2"
NEED = {"type": "missing_information", "what_needed": "The deploy key"}


def test_a_workflows_prompt_holds_the_mask(sqlite_server):
    server, prompts, used = sqlite_server, [], []

    async def echo(messages, info):
        prompts.append(messages[-1].parts[-1].content)
        yield prompts[-1]

    @action(name="deploy")
    def deploy(text: str) -> None:
        used.append(text)

    steps = graph(
        "check",
        check=node("human_review", "write", reason="Fine?", content="A draft"),
        write=node("agent", "deploy", prompt="{{ check }}"),
        deploy=node("action", "end", action="deploy", arguments={"text": "{{ write }}"}),
    )
    run = Run(server.person, steps)
    asked = server.person.api.post("/requests", goal_id=run.id, **NEED)
    server.person.decide(asked, {"credentials": {"KEY": SECRET}})
    run.review("check", "modify", modified_content=f"Use {SECRET}")
    offered = deploy, *model_steps(FunctionModel(stream_function=echo))
    with Worker(*offered, url=server.url, token=server.agent_token):
        run.reaches("completed")
    assert [prompt[:11] for prompt in prompts] == ["Use «vault:"]
    assert used == [f"Use {SECRET}"]


def test_a_replayed_turn_holds_the_mask(sqlite_server):
    model = FunctionModel(lambda messages, info: ModelResponse([TextPart(f"It is {SECRET}")]))
    sqlite_server.person.will({"credentials": {"KEY": SECRET}})

    async def replayed():
        async with sqlite_server.async_client() as client, client.goal("Deploy") as goal:
            await goal.escalate(**NEED)
            for _ in range(2):
                said = await turn(
                    model, [ModelRequest.user_text_prompt("?")], key="1", purpose="Ask"
                )
            return said.said.text

    assert asyncio.run(replayed()).startswith("It is «vault:")
