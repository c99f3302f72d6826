"""A goal's priority, deadline and budget, as a person types them into a form."""

from datetime import UTC, datetime

from starlette.responses import Response

from yourcall.model.errors import Conflict, Invalid
from yourcall.model.values import Json
from yourcall.server.pages.context import PageContext, see_other
from yourcall.story import form_input, forms

LIMITS = ("max_cost_usd", "max_hours", "max_tokens")


def typed_terms(ctx: PageContext) -> Json:
    """Those that the form gives, and that differ from what it was filled with as `was_NAME`."""
    form = ctx.form
    words = ctx.words
    changed = {
        name: text
        for name in ("priority", "deadline", *LIMITS)
        if (text := form.get(name, "").strip()) != form.get(f"was_{name}", "")
    }
    if cleared := [name for name, text in changed.items() if not text]:
        label = words(f"terms.{cleared[0]}")
        raise Invalid("This cannot be removed.", why="not_removable", field=label, path=cleared[0])
    deadline = changed.pop("deadline", None)
    if cost := changed.get("max_cost_usd"):
        changed["max_cost_usd"] = cost.strip("$ ") or cost
    fields = [forms.Field((name,), words(f"terms.{name}"), "number", "") for name in changed]
    try:
        numbers = form_input.read(fields, changed, None)
    except form_input.Unreadable as error:
        ctx.problems |= {name: words.error(each) for name, each in error.errors.items()}
        raise
    for field in fields:
        _check(field, numbers[field.name])
    budget = {name: numbers.pop(name) for name in LIMITS if name in numbers}
    terms = numbers | {"budget": budget, "deadline": deadline and _moment(ctx, deadline)}
    return {name: value for name, value in terms.items() if value not in (None, {})}


async def adjust(ctx: PageContext) -> Response:
    """Save what the person changed. What they left alone, someone else may have changed since."""
    of_goal = ctx.request.path_params
    present = as_typed(ctx, await ctx.call("goal_status", **of_goal))
    if terms := typed_terms(ctx):
        await ctx.call("change_goal", **of_goal, **terms)
        return see_other(f"/goals/{of_goal['goal_id']}", "saved")
    for name, value in present.items():
        if ctx.form.get(f"was_{name}", value) != value and ctx.form.get(name, "").strip():
            ctx.form[f"was_{name}"] = value  # so that the next attempt is a change
            message = f"{name} has been changed meanwhile."
            shown = value.replace("T", " ")
            raise Conflict(message, why="changed_meanwhile", path=name, value=shown)
    return see_other(f"/goals/{of_goal['goal_id']}", "unchanged")


def _check(field: forms.Field, number: float) -> None:
    """The command checks these too, in words that are meant for programmers."""
    if field.name == "priority":
        why = None if isinstance(number, int) and 0 <= number <= 100 else "not_a_priority"
    elif field.name == "max_tokens" and not isinstance(number, int):
        why = "not_whole"
    else:
        why = None if number > 0 else "not_positive"
    if why:
        raise Invalid(f"{field.name} is out of range.", why=why, field=field.label, path=field.name)


def _moment(ctx: PageContext, text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise Invalid(
            f"{text!r} is not a date and time.", why="not_a_deadline", path="deadline"
        ) from None
    moment = moment.replace(tzinfo=moment.tzinfo or ctx.words.zone or UTC)
    return moment.isoformat()


def as_typed(ctx: PageContext, progress: Json) -> dict[str, str]:
    """A goal's present terms, to fill the form with."""
    goal = progress["goal"]
    budget = progress["budget"]
    typed = {name: f"{budget[name]:.16g}" if budget[name] else "" for name in LIMITS}
    due = goal["deadline"] and datetime.fromisoformat(goal["deadline"])
    local = due.astimezone(ctx.words.zone or UTC).strftime("%Y-%m-%dT%H:%M") if due else ""
    return typed | {"priority": str(goal["priority"]), "deadline": local}
