"""Asking, approvals, escalations, progress and the hand-off, as MCP tools."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Annotated, Any, Literal, ParamSpec

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import Field

from yourcall.client.adapters import Scope
from yourcall.integrations import model_messages
from yourcall.integrations.mcp.session import McpSession
from yourcall.model.errors import YourCallError
from yourcall.model.states import Level
from yourcall.model.templates import shorten
from yourcall.model.values import Json, new_id

P = ParamSpec("P")
JobTitle = Annotated[
    str | None, Field(description="A short title for the whole job. Give the same in every call.")
]
_HARMLESS = ToolAnnotations(destructive_hint=False, open_world_hint=False)
_STATUSES = {"approve": "approved", "modify": "approved", "reject": "rejected"}
_SPENT = "This approval has been handed over already, or has lapsed. Ask again."


def add_tools(server: MCPServer, session: McpSession) -> None:
    tools = _Tools(session)
    for tool in ("ask", "request_approval", "escalate", "report_progress", "hand_off", "wait"):
        server.add_tool(getattr(tools, tool), annotations=_HARMLESS)


def _telling_errors(tool: Callable[P, Awaitable[Json]]) -> Callable[P, Awaitable[Json]]:
    """The SDK hides the message of any other exception from the model."""

    @wraps(tool)
    async def call(*args: P.args, **kwargs: P.kwargs) -> Json:
        try:
            return await tool(*args, **kwargs)
        except YourCallError as error:
            raise ToolError(model_messages.trouble(error.code, str(error))) from None

    return call


class _Tools:
    def __init__(self, session: McpSession) -> None:
        self._session = session

    @_telling_errors
    async def ask(
        self,
        question: str,
        options: list[str] | None = None,
        default: str | None = None,
        context: str | None = None,
        urgency: Level | None = None,
        goal: JobTitle = None,
    ) -> dict[str, Any]:
        """Ask a person what you cannot find out or decide yourself. `default` is taken if nobody
        answers a question of low or medium urgency in time."""
        asked = {"question": question, "options": options, "default": default, "context": context}
        return await self._file(goal, "clarification", urgency=urgency, allow_other=True, **asked)

    @_telling_errors
    async def request_approval(
        self,
        action: str,
        arguments: dict[str, Any] | None = None,
        rationale: str | None = None,
        irreversible: bool | None = None,
        risk: Level | None = None,
        goal: JobTitle = None,
    ) -> dict[str, Any]:
        """Ask before you do something risky. Say what in `action`, with the exact values in
        `arguments`. Act only on the status `approved`, once, and with the reply's `arguments`,
        which the person may have edited."""
        asked = {"action": action, "arguments": arguments, "rationale": rationale, "risk": risk}
        return await self._file(goal, "approval_request", irreversible=irreversible, **asked)

    @_telling_errors
    async def escalate(
        self,
        type: Literal["stuck", "missing_information", "budget_exhausted", "risk_boundary"],
        details: dict[str, Any],
        plan_b: str | None = None,
        urgency: Level | None = None,
        goal: JobTitle = None,
    ) -> dict[str, Any]:
        """Say that you cannot go on alone. `plan_b` is what you would do if nobody answers.
        `details` has, by type:
        stuck: `minimal_question`, `root_cause_analysis`, `attempts` [{strategy, error}],
        `suggested_options` [{option, description}];
        missing_information: `what_needed`, `why_needed`, `how_to_provide`;
        budget_exhausted: `budget_status` {}, `current_progress` {};
        risk_boundary: `risky_operation` {}, `risk_assessment` {}, `required_approvals` [roles]."""
        return await self._file(goal, type, **details | {"plan_b": plan_b, "urgency": urgency})

    @_telling_errors
    async def report_progress(self, message: str, goal: JobTitle = None) -> dict[str, Any]:
        """Say in a sentence how the work stands. It interrupts nobody."""
        session = self._session
        goal_id = await self._session.goal_id(goal)
        said = {"key": session.key(goal), "kind": "progress", "message": shorten(message, 500)}
        if (await session.call("say_in_session", **said))["goal_id"] is None:
            raise ToolError(model_messages.trouble("goal_finished", ""))
        return {"status": "recorded", "goal_id": goal_id}

    @_telling_errors
    async def hand_off(
        self,
        summary: str,
        deliverables: list[dict[str, Any]] | None = None,
        next_steps: list[str] | None = None,
        goal: JobTitle = None,
    ) -> dict[str, Any]:
        """Hand the finished job to a person, who accepts it or asks for changes. Each deliverable
        may have a `title`, a `url` or a `path`."""
        given = {"summary": summary, "deliverables": deliverables, "next_steps": next_steps}
        return await self._file(goal, "goal_completed", **given)

    @_telling_errors
    async def wait(self, request_id: str, seconds: float | None = None) -> dict[str, Any]:
        """Wait for a pending request, and give its outcome. Keep `seconds` under your own time
        limit for a call."""
        return await self._collect(request_id, seconds or self._session.hold)

    async def _file(self, job: str | None, type_: str, /, **fields: Any) -> Json:
        async def join(scope: Scope) -> Any:
            payload = fields | {"type": type_, "goal_id": scope.entry.goal_id}
            return await self._session.call("join_request", **payload)

        while True:
            request = await self._session.within(join, job)
            reply = await self._collect(request["id"], self._session.hold)
            if reply["status"] != "spent":  # else an identical call beside this one had it
                return reply

    async def _collect(self, request_id: str, seconds: float) -> Json:
        request = await self._session.ended(request_id, seconds)
        reply = {"request_id": request["id"], "url": request["url"]}
        if request["status"] == "pending":
            message = (
                "This is still pending, and nothing is approved. Do other work, or call `wait`."
            )
            return {"status": "pending", "message": message} | reply
        taken = await self._session.call("collect_request", request_id=request_id, caller=new_id())
        outcome = request["outcome"]
        last = (request["decisions"] or [{}])[-1]
        status = _STATUSES.get(outcome["decision"], request["status"])
        if status == "approved" and taken["spent"]:
            return {"status": "spent", "message": _SPENT} | reply
        if status == "approved":
            reply["arguments"] = last["arguments"] or request.get("arguments")
        if "answer" in outcome:
            reply["answer"] = outcome["answer"]
        return {"status": status, "message": model_messages.answer(request)} | reply
