"""A LangChain agent whose refunds wait for a person."""

from langchain.agents import create_agent
from shop import DemoModel, order_total, refund

from yourcall.integrations.langchain import YourCall, goal

model = DemoModel()
agent = create_agent(model, [order_total, refund], middleware=[YourCall(read_only=["order_total"])])

with goal("Refund order 4521", key="langchain-4521"):
    state = agent.invoke({"messages": ["Refund half of order 4521"]})
print(state["messages"][-1].text)
