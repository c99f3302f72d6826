"""A graph that knows nothing of yourcall, and whose interrupt() becomes a question."""

from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from yourcall.integrations.langgraph import goal, invoke


class State(TypedDict):
    total: float
    reply: str


def decide(state: State) -> dict:
    share = interrupt({"question": "Refund how much?", "options": ["half", "all"]})
    return {"reply": f"Refunded {state['total'] / (2 if share == 'half' else 1)}"}


# To outlast a restart, use a checkpointer that does: SQLite's or PostgreSQL's.
graph = StateGraph(State).add_node(decide).add_edge(START, "decide").compile(InMemorySaver())

with goal("Refund order 4521", key="langgraph-4521"):
    state = invoke(graph, {"total": 80.0}, {"configurable": {"thread_id": "4521"}})
print(state["reply"])
