"""Carries out the undos that people ask for on the server's pages, and says how any undo went."""

import os
import zlib
from typing import Any

from yourcall.model.errors import YourCallError
from yourcall.undo import history, limits, notes, planning, reports, restoring, scope, statuses
from yourcall.undo.store import Store

Json = dict[str, Any]
_MAX_ERROR_LENGTH = 1000
_MAX_STEPS = 5000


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
    store: Store, planned: planning.Plan, on_conflict: restoring.OnConflict
) -> tuple[restoring.Outcome, Json]:
    """Also leaves word for the agents whose files these are. Returns the body of `report_undo`."""
    outcome = restoring.apply(store, planned, on_conflict)
    listed = reports.for_people(outcome.done)
    if listed:
        for session in {step.session for step in planned.steps} - {""}:
            notes.leave(session, notes.undone([scope.shown(c.path, store.root) for c in listed]))
    standing = outcome.step or statuses.latest_undo(store, planned.steps[0])
    result: Json = {"undo_id": standing and standing.id, "restored": len(listed)}
    result |= _skipped(store, planned, outcome)
    if on_conflict == "keep":
        result |= _conflicts(store, planned)
    is_stuck = not outcome.done and (planned.conflicts or result["skipped"] or planned.staged)
    affected = [] if is_stuck else statuses.affected_by(store, planned.steps)[:_MAX_STEPS]
    by_id = {step.id: statuses.of_step(store, step) for step in affected}
    return outcome, _report(result) | {"statuses": by_id}


def _skipped(store: Store, planned: planning.Plan, outcome: restoring.Outcome) -> Json:
    reasons = dict.fromkeys(outcome.failed, "failed") | planned.skipped
    reasons |= dict.fromkeys(outcome.not_removed, "only_copy")
    listed = [
        {"path": _shown(store, path), "why": why, "error": _text(outcome.failed.get(path, ""))}
        for path, why in [*reasons.items()][: reports.MAX_LISTED]
    ]
    return {"skipped": listed, "skipped_count": len(reasons)}


def conflict_digest(planned: planning.Plan) -> str:
    conflicts = set(planned.conflicts)
    present = [
        c.path + (c.before.content if c.before else b"")
        for c in planned.changes
        if c.path in conflicts
    ]
    return f"{zlib.crc32(b'/'.join(present)):08x}"


def _conflicts(store: Store, planned: planning.Plan) -> Json:
    listed = [*planned.conflicts][: reports.MAX_LISTED]
    later = planned.changed_by
    return {
        "conflicts": [
            {
                "path": _shown(store, path),
                "why": planned.conflicts[path],
                "step_id": later[path].id if path in later else None,
            }
            for path in listed
        ],
        "conflict_count": len(planned.conflicts),
        "conflict_digest": conflict_digest(planned),
    }


def _report(result: Json) -> Json:
    return {"machine_id": limits.machine_id(), "result": result}


def _shown(store: Store, path: bytes) -> str:
    return _text(scope.shown(path, store.root))


def _text(text: str) -> str:
    return os.fsencode(text).decode(errors="backslashreplace")[:_MAX_ERROR_LENGTH]
