"""A support chat: LangGraph inside FastAPI. Run as many replicas as you like, and kill any.

pip install fastapi langgraph-checkpoint-sqlite
uvicorn web_service:app --port 8001
curl localhost:8001/chats/ann --json '{"id": "1", "text": "Please refund my order"}'
"""

from contextlib import asynccontextmanager

from fastapi import FastAPI, Response
from langchain.agents import create_agent
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from pydantic import BaseModel
from shop import DemoModel, order_total, refund

from yourcall import AsyncWorker, Pending, action, handler
from yourcall.integrations.langchain import YourCall
from yourcall.integrations.langgraph import ainvoke


class Message(BaseModel):
    id: str
    text: str


@action(intent="Reply to {customer}")
async def send_reply(customer: str, text: str) -> None:
    print(f"To {customer}: {text}")


@handler
async def support(goal, customer: str, text: str) -> str:
    thread = {"configurable": {"thread_id": customer}}
    state = await ainvoke(app.state.agent, {"messages": [text]}, thread)
    await send_reply(customer, reply := state["messages"][-1].text)
    return reply


worker = AsyncWorker(support)


@asynccontextmanager
async def lifespan(app: FastAPI):
    # Replicas on several machines would share PostgreSQL's checkpointer instead.
    async with AsyncSqliteSaver.from_conn_string("chats.db") as saver:
        tools, gate = [order_total, refund], YourCall(read_only=["order_total"])
        app.state.agent = create_agent(DemoModel(), tools, middleware=[gate], checkpointer=saver)
        async with worker:
            yield


app = FastAPI(lifespan=lifespan)


@app.post("/chats/{customer}")
async def chat(customer: str, message: Message, response: Response) -> dict:
    goal = worker.goal(f"Help {customer}", key=f"chat-{customer}", run=message.id)
    try:
        return {"reply": await goal.call(support, customer, message.text)}
    except Pending:
        response.status_code = 202
        return {"reply": "A colleague is looking at this. We will write to you."}
