"""An agent of the OpenAI Agents SDK whose refunds wait for a person."""

import asyncio

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from yourcall.integrations.openai_agents import gated, goal


@function_tool
def order_total(order_id: int) -> float:
    """Look up what an order cost."""
    return 80.0


@function_tool
def refund(order_id: int, amount: float) -> str:
    """Refund an order."""
    return f"Refunded {amount}"


# A stand-in, so that no key is needed. Use your own model instead.
set_tracing_disabled(True)
call = function_call("refund", {"order_id": 4521, "amount": 40}, call_id="1")
model = ScriptedModel([[call], [assistant_message("That is all.")]])


async def main() -> None:
    agent = Agent("Support", model=model, tools=[order_total, refund])
    with goal("Refund order 4521", key="openai-4521", budget={"max_tokens": 50_000}):
        result = await Runner.run(gated(agent, read_only=["order_total"]), "Refund half of 4521")
    print(result.new_items[1].output)


asyncio.run(main())
