"""One goal: its story, its progress and its controls."""

from starlette.responses import Response

from yourcall.model.errors import YourCallError
from yourcall.server.pages import extensions
from yourcall.server.pages.context import Visit, page, see_other
from yourcall.server.pages.goal_limits import as_typed, typed_terms
from yourcall.server.pages.plan_diagram import draw

_STEPS_A_PAGE = 25


async def show(visit: Visit, error: YourCallError | None = None) -> Response:
    """The page of the goal that the path names, with what went wrong if anything did."""
    of_goal = {"goal_id": visit.request.path_params["goal_id"]}
    paging = visit.asked("cursor") | {"limit": _STEPS_A_PAGE}
    story = await visit.call("goal_story", lang=visit.words.language, **of_goal | paging)
    progress = await visit.call("goal_status", **of_goal)
    goal = progress["goal"]
    return visit.render(
        "goal.html",
        error.status if error else 200,
        goal=goal,
        progress=progress,
        story=story,
        explained={step.number: step for step in story.explanation},
        is_latest="cursor" not in paging,
        panels=await extensions.render_panels(visit, visit.extensions.goal_panels, goal, goal=goal),
        terms=as_typed(visit, progress),
        typed=visit.form,
        drawing=draw(story.structure.plan),
        **await visit.call("list_attachments", **of_goal),
        problem=visit.words.error(error) if error else None,
    )


async def _control(visit: Visit) -> Response:
    goal_id, action = visit.request.path_params["goal_id"], visit.form.get("action", "")
    try:
        standing = await visit.call("control_goal", goal_id=goal_id, action=action)
    except YourCallError as error:
        return await show(visit, error)
    return see_other(f"/goals/{standing['goal_id']}")


async def _adjust(visit: Visit) -> Response:
    try:
        standing = await visit.call(
            "change_goal", **visit.request.path_params, **typed_terms(visit)
        )
    except YourCallError as error:
        return await show(visit, error)
    return see_other(f"/goals/{standing['goal_id']}", "saved")


ROUTES = [
    page("GET /goals/{goal_id}", show),
    page("POST /goals/{goal_id}", _adjust),
    page("POST /goals/{goal_id}/control", _control),
]
