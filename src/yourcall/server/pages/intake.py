"""Submitting a goal."""

from starlette.responses import Response

from yourcall.model.errors import Conflict, Invalid
from yourcall.model.values import derived_id, new_id
from yourcall.server.pages.context import Visit, page, see_other
from yourcall.server.pages.goal_limits import typed_terms


async def _form(visit: Visit, status: int = 200, problem: str | None = None) -> Response:
    typed = visit.form or {"priority": "50"}
    return visit.render("intake.html", status, typed=typed, once=new_id(), problem=problem)


async def _submit(visit: Visit) -> Response:
    try:
        goal = typed_terms(visit) | {
            "title": visit.form.get("title", "").strip() or " ",
            "description": visit.text("description"),
        }
        # A second click on the button, or a reload, finds the same goal.
        key = derived_id(visit.form.get("once") or new_id(), goal)
        queued = await visit.call("open_goal", idempotency_key=key, **goal)
    except (Conflict, Invalid) as error:
        return await _form(visit, error.status, visit.words.error(error))
    return see_other(f"/goals/{queued['goal_id']}", "submitted")


ROUTES = [page("GET /goals/new", _form), page("POST /goals/new", _submit)]
