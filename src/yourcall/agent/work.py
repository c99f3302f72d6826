"""From a submitted goal to an accepted hand-off: clarify, plan, work, check, and present."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from os import PathLike
from pathlib import Path
from string import ascii_uppercase
from typing import Any, TypeVar

from pydantic import BaseModel

from yourcall.agent import prompts
from yourcall.agent.workspace import Workspace
from yourcall.client.adapters import AsyncGoal, current_scope
from yourcall.llm import answers, turns
from yourcall.llm.conversation import Conversation, OutOfTurns
from yourcall.llm.models import Model, resolve
from yourcall.model.errors import Invalid
from yourcall.model.templates import shorten
from yourcall.model.values import Json
from yourcall.worker.handlers import Handler, handler

M = TypeVar("M", bound=BaseModel)
_REPAIRS = 2
_MAX_DIFF_LENGTH = 30_000
_OUTCOMES_SHOWN = 60


def built_in_agent(
    folder: str | PathLike[str],
    model: Model | str | None = None,
    *,
    gates: Mapping[str, str] | None = None,
    pass_env: Sequence[str] = (),
    tools: Sequence[Callable[..., Any]] = (),
    command_seconds: float = 600,
) -> Handler[..., Any]:
    """A handler for submitted goals. Give it to a worker with a `concurrency` of 1.

    `gates` are commands by name, which must pass before a hand-off. `pass_env` names variables that
    commands may see. `tools` are further functions for the model, each with a docstring.
    """
    workspace = Workspace(Path(folder), pass_env, command_seconds)
    chosen = resolve(model)
    offered = [*workspace.tools(), *tools]

    @handler(name="built-in agent", submitted=True)
    async def work(goal: AsyncGoal, title: str, description: str | None) -> None:
        brief = [f"The goal: {title}", description or ""]
        await _Work(goal, chosen, workspace, offered, gates or {}, brief).to_the_end()

    return work


@dataclass
class _Work:
    """One entry. It branches only on replayed results, so each entry takes the same path."""

    goal: AsyncGoal
    model: Model
    workspace: Workspace
    tools: list[Callable[..., Any]]
    gates: Mapping[str, str]
    brief: list[str]
    finished: list[prompts.Done] = field(default_factory=list)

    async def to_the_end(self) -> None:
        await self.workspace.take_turn(self.goal.id)
        folder, baseline = await self.workspace.baseline()
        if folder != str(self.workspace.folder):
            raise Invalid(f"This goal was begun in {folder}. Give a worker that folder.")
        thinking = {"en": "Think about the plan", "zh": "思考计划"}
        plan = await self._talk("plan", thinking, prompts.PLAN, prompts.Plan)
        items = [{"id": str(at), "title": title} for at, title in enumerate(plan.items, 1)]
        await self.goal.plan(items)
        self.brief.append("The plan:\n" + "\n".join(f"{i['id']}. {i['title']}" for i in items))
        for item in items:
            await self._do(item["id"], item["title"], f"Do only this item now: {item['title']}")
        for round_ in count(1):
            checks = await self._pass_gates(round_)
            review = await self.goal.hand_off(**await self._report(round_, baseline, checks))
            if review.accepted:
                return
            self.brief.append(f"{review.by} reviewed the work and asked: {review.feedback}")
            item = {
                "id": f"changes-{round_}",
                "title": shorten(review.feedback or "").replace("\0", ""),
            }
            await self.goal.plan(items := [*items, item])
            await self._do(item["id"], item["title"], "Make the changes that were asked for last.")

    async def _do(self, item_id: str, title: str, task: str) -> None:
        purpose = {"en": f"Think about: {title}", "zh": f"思考：{title}"}
        async with self.goal.item(item_id):
            self.finished.append(await self._talk(f"item {item_id}", purpose, task, prompts.Done))

    async def _talk(self, key: str, purpose: turns.Purpose, task: str, conclusion: type[M]) -> M:
        """A fresh conversation, which knows of earlier steps only by their consequences."""
        talk = Conversation(
            self.model,
            key=key,
            purpose=purpose,
            instructions=prompts.INSTRUCTIONS,
            tools=self.tools,
            remark=self._if_stuck,
        )
        outcomes = await self.goal.consequences(_OUTCOMES_SHOWN)
        past = "\n".join(f"- {each}" for each in outcomes if each.name != turns.TURN)
        prompt = "\n\n".join(
            filter(None, [*self.brief, f"What has happened so far:\n{past}", task])
        )
        while True:
            try:
                said = await talk.run(prompt, conclusion, prompts.Clarify, prompts.Stuck)
            except OutOfTurns as error:
                await self.goal.escalate("stuck", root_cause_analysis=str(error))
                prompt = "You have taken many turns, so a person was asked. Go on, and conclude."
                continue
            if isinstance(said, conclusion):
                return said
            prompt = await (
                self._ask(said) if type(said) is prompts.Clarify else self._escalate(said)
            )

    async def _if_stuck(self) -> str | None:
        """If the server has filed `stuck`, replace that with the model's own account."""
        wire = current_scope("remark").entry.link.awaiting
        status = (await wire.call("goal_status", {"goal_id": self.goal.id})).value
        is_stuck = any(issue["type"] == "stuck" for issue in status["blocking_issues"])
        return "The same error has come three times. Call Stuck now." if is_stuck else None

    async def _ask(self, asked: prompts.Clarify) -> str:
        options = [*dict.fromkeys(asked.options)] or None
        answer = await self.goal.ask(asked.question, options, allow_other=True)
        self.brief.append(f"You asked: {asked.question}\nThe answer: {answer}")
        return self.brief[-1]

    async def _escalate(self, stuck: prompts.Stuck) -> str:
        options = dict(zip(ascii_uppercase, stuck.options, strict=False))
        outcome = await self.goal.escalate(
            "stuck",
            minimal_question=stuck.question,
            root_cause_analysis=stuck.root_cause_analysis,
            suggested_options=[{"option": k} | each.model_dump() for k, each in options.items()],
        )
        chosen = options.get(outcome.answer) if outcome.decision.startswith("option_") else None
        advice = chosen.description if chosen else outcome.answer or "Try again."
        self.brief.append(f"You were stuck: {stuck.question}\n{outcome.by} decided: {advice}")
        return self.brief[-1]

    async def _pass_gates(self, round_: int) -> dict[str, Json]:
        """The results are those of the files as they are handed off, whether they pass or not."""
        for repair in count(1):
            checks = {name: await self.workspace.check(name, c) for name, c in self.gates.items()}
            failures = [
                f"`{self.gates[name]}` fails:\n{check['output']}"
                for name, check in checks.items()
                if not check["passed"]
            ]
            if not failures or repair > _REPAIRS:
                break
            task = "\n\n".join([*failures, "Fix the cause. Do not weaken the check."])
            purpose = {"en": "Think about the failed checks", "zh": "思考未通过的检查"}
            key = f"repair {round_}.{repair}"
            self.finished.append(await self._talk(key, purpose, task, prompts.Done))
        return checks

    async def _report(self, round_: int, baseline: str, checks: dict[str, Json]) -> Json:
        summary, diff = await self.workspace.changes(baseline)
        shown = shorten(diff, _MAX_DIFF_LENGTH)
        quality: Json = {"deterministic_gates": {n: _verdict(c) for n, c in checks.items()}}
        deliverables: list[Json] = []
        if diff:
            async with self.workspace.scratch_file(f"yourcall-{self.goal.id}.diff", diff) as path:
                await self.goal.attach(path, f"changes-{round_}.diff")
            deliverables.append({"type": "diff", "summary": summary.strip(), "diff": shown})
            review = await answers.fill_in(
                self.model,
                "\n\n".join([*self.brief, prompts.REVIEW, shown]),
                prompts.Review,
                key=f"review {round_}",
                purpose={"en": "Have a model review the changes", "zh": "让模型审查改动"},
            )
            quality |= {"llm_review": {"findings": review.findings}} if review else {}
        return {
            "summary": shorten("\n\n".join(done.summary for done in self.finished), 100_000),
            "deliverables": deliverables,
            "quality_report": quality,
            "next_steps": self.finished[-1].next_steps,
            "lessons_learned": [each for done in self.finished for each in done.lessons_learned],
        }


def _verdict(check: Json) -> str:
    if check["passed"]:
        return "✓ passed"
    how = "timed out" if check["exit_code"] is None else f"exit code {check['exit_code']}"
    return f"✗ failed ({how})\n{check['output'][-2000:]}".strip()
