"""Following and controlling goals."""

from typing import Any

import click

from yourcall.cli.authentication import person_api, segment
from yourcall.cli.submit import goal_options, with_options
from yourcall.cli.terminal import SHORT_ID, json_option, print_json, words
from yourcall.model.clock import Clock
from yourcall.model.templates import escape_invisible
from yourcall.story import cards, progress


@click.command()
@click.argument("goal_id", required=False)
@click.option("--details", is_flag=True, help="List the work items and the files too.")
@json_option
def status(goal_id: str | None, details: bool, as_json: bool) -> None:
    """Say how a goal is doing, or without one, every open goal."""
    path = f"/goals/{segment(goal_id)}/status" if goal_id else "/status"
    found = person_api().get(path, include_details=details)
    say = words()
    if as_json:
        print_json(found)
        return
    for each in [found] if goal_id else found["goals"]:
        click.echo(f"{each['goal']['id'][:SHORT_ID]}  ", nl=False)
        click.secho(escape_invisible(each["goal"]["title"], lines=False), bold=True)
        for line in progress.lines(say, each, Clock().now()):
            click.echo(f"{'':{SHORT_ID}}  {line}")
        for issue in each["blocking_issues"]:
            waiting = say("terminal.waiting_for", what=cards.headline(say, issue))
            click.echo(f"{'':{SHORT_ID}}  {waiting}  [{issue['request_id'][:SHORT_ID]}]")
    if not goal_id and (found["next_cursor"] or not found["goals"]):
        click.echo(say("terminal.more_goals" if found["goals"] else "terminal.no_goals"))


@click.command()
@click.argument("goal_id")
@goal_options
@json_option
def adjust(goal_id: str, as_json: bool, **options: Any) -> None:
    """Change a goal's priority, deadline or budget."""
    changed = person_api().call("PATCH", f"/goals/{segment(goal_id)}", with_options({}, options))
    if as_json:
        print_json(changed)
    else:
        click.echo(words()("terminal.changed"))


def _control(action: str, summary: str) -> click.Command:
    @click.command(action, help=summary)
    @click.argument("goal_id")
    @json_option
    def control(goal_id: str, as_json: bool) -> None:
        reply = person_api().post(f"/goals/{segment(goal_id)}/control", action=action)
        if as_json:
            print_json(reply)
        else:
            click.echo(words()(f"goal_status.{reply['status']}"))

    return control


pause = _control("pause", "Let a goal start nothing new.")
resume = _control("resume", "Let a paused goal go on.")
cancel = _control("cancel", "Stop a goal, and withdraw its requests.")
