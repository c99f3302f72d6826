"""For the LangChain examples: two tools, and a stand-in for a model, so that no key is needed."""

import uuid

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class DemoModel(BaseChatModel):
    """Calls `refund` when the customer asks for one, and then repeats the tool's result."""

    _llm_type = "demo"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        last = messages[-1]
        if isinstance(last, ToolMessage):
            reply = AIMessage(last.text)
        elif "refund" in last.text.lower():
            call = {"name": "refund", "args": {"order_id": 4521, "amount": 40}}
            reply = AIMessage("", tool_calls=[call | {"id": uuid.uuid4().hex}])
        else:
            reply = AIMessage("You are welcome.")
        return ChatResult(generations=[ChatGeneration(message=reply)])


def order_total(order_id: int) -> float:
    """Look up what an order cost."""
    return 80.0


def refund(order_id: int, amount: float) -> str:
    """Refund an order."""
    print(f"Paying back {amount}")
    return f"Refunded {amount}"
