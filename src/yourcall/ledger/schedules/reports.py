"""An agent's report on a scheduled run, and whether that run went as before."""

from collections.abc import Sequence
from typing import TypedDict

from yourcall.ledger.goals import lifecycle
from yourcall.model.accounts import Caller
from yourcall.model.commands import command
from yourcall.model.errors import Conflict
from yourcall.model.goals import Goal
from yourcall.model.schedules import Report, ScheduledRun
from yourcall.model.values import Id
from yourcall.store import schedules
from yourcall.store.transaction import Transaction


class NewReport(Report, frozen=True, kw_only=True):
    goal_id: Id


class Comparison(TypedDict):
    differences: list[str]  # if there are any, hand the run off for review


@command("report_run", "PUT /goals/{goal_id}/report", "agent")
def report_run(tx: Transaction, caller: Caller, body: NewReport) -> Comparison:
    """Say what a scheduled run did, and learn how that differs from the runs before it."""
    goal = lifecycle.get_and_claim(tx, caller, body.goal_id)
    lifecycle.require_open(goal)
    if goal.schedule_id is None:
        raise Conflict(f"The goal {goal.title!r} is not a run of a schedule.")
    run = tx.get_or_raise(ScheduledRun, goal.id)
    report = Report(**{name: getattr(body, name) for name in Report.__struct_fields__})
    earlier = [each.report for each, _ in schedules.precedents(tx, goal) if each.report]
    found = _differences(goal, report, earlier)
    tx.update(run, report=report, differences=found)
    return {"differences": found}


def _differences(goal: Goal, report: Report, earlier: Sequence[Report]) -> list[str]:
    """Each is a kind, and perhaps a colon and a value, as a trait is."""
    found = []
    if report.concern:
        found.append("concern")
    if goal.rejections:
        found.append("declined")
    if not earlier and not goal.requests:  # whoever has answered it once is not asked again
        found.append("first")
    if report.changed and not any(each.changed for each in earlier):
        found.append("changed")
    if report.removed and not any(each.removed for each in earlier):
        found.append("removed")
    if not earlier:
        found += (trait for trait in report.traits if trait.startswith("unfiled:"))
    else:
        known = {trait for each in earlier for trait in each.traits}
        always = known.intersection(*(each.traits for each in earlier))
        found += sorted(set(report.traits) - known)
        lacking = sorted(always - set(report.traits))
        found += [f"no_{trait}" for trait in lacking if trait.startswith("site:")]
    return found
