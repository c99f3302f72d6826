"""A Pydantic AI agent whose refunds wait for a person."""

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from yourcall.integrations.pydantic_ai import YourCall, goal


def order_total(order_id: int) -> float:
    """Look up what an order cost."""
    return 80.0


def refund(order_id: int, amount: float) -> str:
    """Refund an order."""
    return f"Refunded {amount}"


def stand_in(messages, info) -> ModelResponse:
    """So that no key is needed. Use your own model instead."""
    if len(messages) == 1:
        return ModelResponse([ToolCallPart("refund", {"order_id": 4521, "amount": 40})])
    return ModelResponse([TextPart(messages[-1].parts[0].content)])


model = FunctionModel(stand_in)
gate = YourCall(read_only=["order_total"])
agent = Agent(model, tools=[order_total, refund], capabilities=[gate])

with goal("Refund order 4521", key="pydantic-4521", budget={"max_tokens": 50_000}):
    result = agent.run_sync("Refund half of order 4521")
print(result.output)
