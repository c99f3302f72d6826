"""The handlers of a workflow's `agent` and `vote` nodes."""

import asyncio
import time
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, Field

from yourcall.client.entry import current_scope
from yourcall.llm import answers, models
from yourcall.llm.turns import OnText
from yourcall.model.errors import YourCallError
from yourcall.model.jobs import AGENT_STEP, VOTE_STEP
from yourcall.model.values import Json
from yourcall.worker.fence import Fence
from yourcall.worker.handlers import Handler, handler

_STREAM_SECONDS = 0.2
_MAX_CHUNK_SIZE = 100_000
_HOW_TO_VOTE = "Vote yes, no or abstain, and give your reason in one or two sentences."


class Ballot(BaseModel):
    reason: str = Field(max_length=600)
    vote: Literal["yes", "no", "abstain"]


def model_steps(default: models.Model | str | None = None) -> list[Handler[..., Any]]:
    """Give these to a worker. `default` is the model of the nodes that name none."""
    named = cache(models.resolve)

    def pick(name: str | None) -> models.Model:
        return default if isinstance(default, models.Model) and not name else named(name or default)

    @handler(name=AGENT_STEP)
    async def write(
        goal: object,
        step: str,
        prompt: str,
        instructions: str | None,
        model: str | None,
        max_tokens: int | None,
    ) -> str:
        return await answers.write(
            pick(model),
            prompt,
            key="step",
            purpose={"en": f"Have a model write: {step}", "zh": f"让模型撰写：{step}"},
            instructions=instructions,
            max_tokens=max_tokens,
            on_text=_streamer(),
        )

    @handler(name=VOTE_STEP)
    async def poll(goal: object, step: str, prompt: str, voters: list[Json]) -> list[Json]:
        async def vote(index: int, name: str, instructions: str | None, model: str | None) -> Json:
            ballot = await answers.fill_in(
                pick(model),
                prompt,
                Ballot,
                key=f"voter {index}",
                purpose={"en": f"Have {name} vote: {step}", "zh": f"请 {name} 投票：{step}"},
                instructions=f"You are {name}. {instructions or ''}\n{_HOW_TO_VOTE}",
            )
            return {"voter": name} | (ballot.model_dump() if ballot else {"vote": None})

        # One voter's failure must not cut off the others, whose turns are paid for.
        polled = (vote(index, **voter) for index, voter in enumerate(voters))
        ballots = []
        for outcome in await asyncio.gather(*polled, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
            ballots.append(outcome)
        return ballots

    return [write, poll]


def _streamer() -> OnText:
    """Sends what is new, a few times a second. The whole text arrives with the step's result."""
    fence = current_scope(AGENT_STEP).entry.link
    sent = 0
    sent_at = float("-inf")
    assert isinstance(fence, Fence)

    async def on_text(text: str) -> None:
        nonlocal sent, sent_at
        if len(text) > sent and time.monotonic() - sent_at >= _STREAM_SECONDS:
            chunk = text[sent : sent + _MAX_CHUNK_SIZE]
            written = {"job_id": fence.job.id, "lease": fence.lease, "offset": sent, "chunk": chunk}
            try:
                await fence.outside.call("stream_text", written, 0)
                sent = sent + len(chunk)
                sent_at = time.monotonic()
            except YourCallError:  # only the live text is lost
                sent_at = time.monotonic() + 25 * _STREAM_SECONDS

    return on_text
