"""Following and controlling goals."""

import click

from yourcall.cli.session import person_api, segment
from yourcall.cli.terminal import SHORT_ID, json_option, print_json, words
from yourcall.model.templates import visible
from yourcall.model.values import Json
from yourcall.story import cards


@click.command()
@click.argument("goal_id", required=False)
@json_option
def status(goal_id: str | None, as_json: bool) -> None:
    """Say how a goal is doing, or without one, every open goal."""
    api, say = person_api(), words()
    found = (
        api.get(f"/goals/{segment(goal_id)}/status") if goal_id else api.get("/goals", limit=200)
    )
    if as_json:
        print_json(found)
        return
    goals = [found["goal"]] if goal_id else found["goals"]
    for goal in goals:
        _print_goal(goal)
    for issue in found.get("blocking_issues", ()):
        waiting = say("terminal.waiting_for", what=cards.headline(say, issue))
        click.echo(f"{issue['request_id'][:SHORT_ID]}  {waiting}")
    if not goals:
        click.echo(say("terminal.no_goals"))


def _print_goal(goal: Json) -> None:
    say = words()
    state = say(f"goal_status.{'interrupted' if goal['interrupted'] else goal['status']}")
    steps = say("terminal.steps", done=goal["actions_completed"], count=goal["actions"])
    click.echo(f"{goal['id'][:SHORT_ID]}  ", nl=False)
    click.secho(visible(goal["title"], lines=False), bold=True)
    click.echo(f"{'':{SHORT_ID}}  {state} · {steps}")


def _control(action: str, summary: str) -> click.Command:
    @click.command(action, help=summary)
    @click.argument("goal_id")
    @json_option
    def control(goal_id: str, as_json: bool) -> None:
        standing = person_api().post(f"/goals/{segment(goal_id)}/control", action=action)
        if as_json:
            print_json(standing)
        else:
            click.echo(words()(f"goal_status.{standing['status']}"))

    return control


pause = _control("pause", "Let a goal start nothing new.")
resume = _control("resume", "Let a paused goal go on.")
cancel = _control("cancel", "Stop a goal, and withdraw its requests.")
