"""Carries out the undos that people ask for on the server's pages, and says how any undo went."""

import os
import zlib
from typing import Any

from yourcall.model.errors import YourCallError
from yourcall.undo import history, journal, limits, notes, reports, restoring, scope
from yourcall.undo.journal import Step
from yourcall.undo.store import Store

Json = dict[str, Any]
_MAX_ERROR_LENGTH = 1000
_MAX_STEPS = 5000
_REPLACED = "a new repository is there. Move it aside, then undo again"


def carry_out(request: Json) -> Json:
    """Takes what `next_undo` gives, and returns the body of `report_undo`."""
    asked = {"action_id": request["action_id"], "request_id": request["id"]}
    try:
        found = history.by_id(request["step_id"])
        with history.opened(found.file) as store:
            planned = history.plan(store, found.step, since=request["since"])
            is_as_shown = request["conflict_digest"] == conflict_digest(planned)
            on_conflict = request["on_conflict"]
            if planned.conflicts and not (
                on_conflict == "keep" or (on_conflict == "overwrite" and is_as_shown)
            ):
                return asked | _report(_conflicts(store, planned))
            return asked | undo(store, planned, on_conflict)[1]
    except (YourCallError, OSError) as error:
        return asked | _report({"error": _text(str(error))})


def undo(
    store: Store, planned: restoring.Plan, on_conflict: restoring.OnConflict
) -> tuple[restoring.Outcome, Json]:
    """Also leaves word for the agents whose files these are. Returns the body of `report_undo`."""
    outcome = restoring.apply(store, planned, on_conflict)
    listed = reports.for_people(outcome.done)
    if listed:
        for session in {step.session for step in planned.steps} - {""}:
            notes.leave(session, notes.undone([scope.shown(c.path, store.root) for c in listed]))
    undo_id = outcome.step.id if outcome.step else planned.steps[0].undone_by
    result: Json = {"undo_id": undo_id, "restored": len(listed)}
    reasons = outcome.failed | dict.fromkeys(planned.replaced, _REPLACED)
    if not (listed or planned.conflicts):
        reasons |= dict.fromkeys(planned.lost, "it could not be saved")
    if reasons:
        failed = (f"{scope.shown(path, store.root)}: {why}" for path, why in reasons.items())
        return outcome, _report(result | {"error": _text("; ".join(failed))})
    if on_conflict == "keep":
        result |= _conflicts(store, planned)
    is_undone = {step.id: True for step in planned.steps if step.kind != journal.UNDO}
    for step in planned.steps:
        is_undone = _taken_back_by(store, step, is_undone=False) | is_undone
    ids = [*is_undone][:_MAX_STEPS]
    return outcome, _report(result) | {
        "undone": [id_ for id_ in ids if is_undone[id_]],
        "redone": [id_ for id_ in ids if not is_undone[id_]],
    }


def _taken_back_by(store: Store, step: Step, *, is_undone: bool) -> dict[str, bool]:
    """The steps behind an undo, which may itself have undone an undo."""
    found = {}
    queue = [(step, is_undone)]
    for undo_step, state in queue:
        for each in journal.select(store, "undone_by = ?", undo_step.id):
            if each.kind == journal.UNDO:
                queue.append((each, not state))
            else:
                found[each.id] = state
    return found


def conflict_digest(planned: restoring.Plan) -> str:
    conflicts = set(planned.conflicts)
    present = [
        c.path + (c.before.content if c.before else b"")
        for c in planned.changes
        if c.path in conflicts
    ]
    return f"{zlib.crc32(b'/'.join(present)):08x}"


def _conflicts(store: Store, planned: restoring.Plan) -> Json:
    listed = planned.conflicts[: reports.MAX_LISTED]
    return {
        "conflicts": [_text(scope.shown(path, store.root)) for path in listed],
        "conflict_count": len(planned.conflicts),
        "conflict_digest": conflict_digest(planned),
    }


def _report(result: Json) -> Json:
    return {"machine_id": limits.machine_id(), "result": result}


def _text(text: str) -> str:
    return os.fsencode(text).decode(errors="backslashreplace")[:_MAX_ERROR_LENGTH]
