"""A scheduled run: what it learns from earlier runs, and the report by which it is compared."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

from yourcall.agent import steps
from yourcall.agent.downloads import SAVE
from yourcall.agent.plain_folder import FileChanges
from yourcall.client.adapters import action, current_scope
from yourcall.llm import turns
from yourcall.model.schedules import MAX_REPORT_LINES, MAX_REPORT_PATHS, MAX_REPORT_TEXT, RunView
from yourcall.model.templates import shorten
from yourcall.model.values import Json

_RUNS_TOLD = 3
_FILES_TOLD = 50
_ADVICE_KEPT = 20


@dataclass
class Routine:
    precedents: list[RunView]  # newest first

    def __yourcall__(self) -> None:
        """Its report is the same step whatever the earlier runs were."""

    @classmethod
    async def of_goal(cls) -> Self | None:
        """None unless a schedule started it."""
        entry = current_scope("A scheduled run").entry
        reply = await entry.link.awaiting.call("get_scheduled_run", {"goal_id": entry.goal_id})
        return cls(reply.value["precedents"]) if reply.value["run"] else None

    def briefing(self) -> str:
        lines = ["This task comes round again and again. Do not redo what earlier runs have done."]
        for run in self.precedents[:_RUNS_TOLD]:
            assert run["report"]
            lines.append(f"- On {run['created_at'][:10]} you reported: {run['report']['summary']}")
            if added := run["report"]["added"]:
                lines.append(f"  You saved: {', '.join(added[:_FILES_TOLD])}")
        if self._advice:
            lines += ["People told you this in earlier runs, so do not ask again:", *self._advice]
        return "\n".join(lines)

    async def went_as_before(
        self, round_: int, summary: str, concern: str, files: FileChanges, advice: list[str]
    ) -> bool:
        """Report on the run. `advice` is what people have said in it."""
        report = {
            "summary": shorten(summary, MAX_REPORT_TEXT),
            "concern": shorten(concern.strip(), MAX_REPORT_TEXT),
            "added": files["added"][:MAX_REPORT_PATHS],
            "changed": files["changed"][:MAX_REPORT_PATHS],
            "removed": files["removed"][:MAX_REPORT_PATHS],
            "advice": _fitted([*self._advice, *advice][-_ADVICE_KEPT:]),
        }
        return not await self.compare(round_, report)

    @action(
        name="agent.report",
        key="round_",
        intent={"en": "Compare this run with earlier ones", "zh": "与以往的执行比较"},
    )
    async def compare(self, round_: int, report: Json) -> list[str]:
        entry = current_scope("A report").entry
        traits = {f"file:{PurePath(path).suffix.lower()}" for path in report["added"]}
        taken = await steps.of_goal()
        traits.update(trait for step in taken for trait in _traits_of(step))
        traits.update(f"unfiled:{name}" for name in _unfiled(taken))
        fields = report | {"goal_id": entry.goal_id, "traits": _fitted(sorted(traits))}
        reply = await entry.link.awaiting.call("report_run", fields)
        differences: list[str] = reply.value["differences"]
        return differences

    @property
    def _advice(self) -> list[str]:
        latest = self.precedents[0]["report"] if self.precedents else None
        return [*latest["advice"]] if latest else []


def _traits_of(step: Json) -> Iterable[str]:
    """How it clicked or looked makes no difference. Where it went, and with which tools, does."""
    name = step["name"]
    if step["current_status"] != "completed" or name == turns.TURN or name.startswith("agent."):
        return
    if name.startswith("browser.") and (site := step["arguments"].get("site")):
        yield f"site:{site}"
        if name == "browser.upload":
            yield f"upload:{site}"
    else:
        yield f"other:{name}"


def _unfiled(taken: list[Json]) -> set[str]:
    """The files that it tried to download or to save, and never did."""
    failed: set[str] = set()
    for step in (each for each in taken if each["name"] in (SAVE, "browser.download")):
        name = step["arguments"]["name" if step["name"] == SAVE else "what"]
        (failed.add if step["current_status"] == "failed" else failed.discard)(name)
    return failed


def _fitted(lines: list[str]) -> list[str]:
    return [shorten(line, MAX_REPORT_TEXT) for line in lines[:MAX_REPORT_LINES]]
