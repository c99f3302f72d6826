"""Escalating or handing off, and what comes of it."""

from dataclasses import dataclass, field
from typing import Any

from yourcall.client import questions
from yourcall.client.actions import names
from yourcall.client.codec import Codec
from yourcall.client.entry import Scope
from yourcall.client.transport import Wire
from yourcall.model.errors import AlreadyDone, Rejected, Unavailable
from yourcall.model.requests import RequestView
from yourcall.model.values import Json


@dataclass
class Resolution:
    """How a request ended. `by` is None if its deadline decided."""

    request_id: str
    decision: str  # such as approve, option_B, advice, provided, accept, plan_b or not_reviewed
    by: str | None = None
    answer: Any = None  # the option, the advice, the feedback or the Plan B
    rationale: str | None = None
    conditions: str | list[str] | None = None
    arguments: Json | None = None  # after the person's edit
    values: Json = field(default_factory=dict)
    credentials: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def accepted(self) -> bool:
        """Whether a hand-off has closed the goal, by a person's word or by its deadline."""
        return self.decision in ("accept", "not_reviewed")

    @property
    def feedback(self) -> str | None:
        return self.answer if self.decision == "request_changes" else None


async def escalate(scope: Scope, wire: Wire, payload: Json) -> Resolution:
    for several in ("required_approvals", "assignees", "credentials"):
        if isinstance(payload.get(several), str):
            payload[several] = names(payload[several])
    if isinstance(payload.get("form"), type):
        payload["form"] = Codec(payload["form"], "The form").schema("")
    resolution = resolution_of(await questions.file_and_wait(scope, wire, payload))
    vault = scope.entry.credentials
    for name, reference in resolution.credentials.items():
        resolution.credentials[name] = await vault.redeem(wire, reference)
    resolution.answer, resolution.values, resolution.arguments = await vault.restored(
        wire, [resolution.answer, resolution.values, resolution.arguments]
    )
    return resolution


def resolution_of(request: RequestView) -> Resolution:
    """Of a request that was answered or defaulted. Its credentials are still references."""
    if (outcome := request["outcome"]) is None:
        raise Unavailable("The server's reply holds no answer.")
    if not outcome.get("by"):
        return Resolution(request["id"], outcome["decision"], answer=outcome.get("answer"))
    last = request["decisions"][-1]
    if last.decision == "reject":
        message = f"{last.by} rejected it: {last.rationale or 'no reason given'}"
        raise Rejected(message, reason=last.rationale, by=last.by, request_id=request["id"])
    if last.decision == "happened":
        message = f"{last.by} says that this has already been done. Do not do it again."
        raise AlreadyDone(message, by=last.by, request_id=request["id"])
    conditions = [text for each in request["decisions"] for text in names(each.conditions or ())]
    return Resolution(
        request["id"],
        last.decision,
        last.by,
        last.answer,
        last.rationale,
        conditions if len(conditions) > 1 else next(iter(conditions), None),
        last.arguments,
        last.values or {},
        dict(last.credentials or {}),
    )
