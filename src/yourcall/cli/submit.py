"""`submit`: a goal from a file, from options, or from both."""

import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import click

from yourcall.cli.documents import read_document
from yourcall.cli.session import person_api
from yourcall.cli.terminal import SHORT_ID, json_option, print_json, words
from yourcall.model.budgets import Budget
from yourcall.model.errors import Invalid
from yourcall.model.values import Json, convert

F = TypeVar("F", bound=Callable[..., Any])
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?(?:[Tt\s]*(\d{1,2})(:.+))?")


def goal_options(command: F) -> F:
    for option in (
        click.option("--max-cost-usd", type=float),
        click.option("--max-hours", type=float, help="Hours of work, not of waiting."),
        click.option("--max-tokens", type=int),
        click.option("--deadline", help="Such as 2027-02-05 18:00; local time unless it says."),
        click.option("--priority", type=int, help="0 to 100; higher goes first."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("goal", metavar="TITLE | FILE")
@click.option("--description", "-d")
@goal_options
@json_option
def submit(goal: str, as_json: bool, **options: Any) -> None:
    """Submit a goal by its title, or from a JSON or YAML file (- reads standard input)."""
    is_file = goal == "-" or Path(goal).suffix.lower() in (".json", ".yaml", ".yml")
    if is_file and (" " not in goal or Path(goal).exists()):
        given = _tidied(read_document(goal))
    else:
        given = {"title": goal}
    if (body := with_options(given, options))["budget"] == Budget():
        raise Invalid(
            "A goal needs a budget. Give --max-tokens, --max-hours or --max-cost-usd, or in a "
            "file, max_tokens, max_hours or max_cost_usd under `budget`.",
            why="no_limits",
        )
    queued = person_api().post("/goals", **body)
    if as_json:
        print_json(queued)
    else:
        click.echo(words()("terminal.submitted", id=queued["goal_id"][:SHORT_ID]))


def _tidied(given: Json) -> Json:
    """Keys in any letter case, numbers in quotes, and a title that YAML took for a number."""
    tidy = {str(name).strip().lower(): value for name, value in given.items()}
    for name in {"title", "description"} & tidy.keys():
        if not isinstance(tidy[name], str | dict | list | None):
            tidy[name] = str(tidy[name])
    if isinstance(tidy.get("priority"), str):
        tidy["priority"] = convert(tidy["priority"].strip(), int, strict=False)
    if isinstance(tidy.get("budget"), dict):
        tidy["budget"] = {str(name).strip().lower(): v for name, v in tidy["budget"].items()}
    return tidy


def with_options(given: Json, options: Json) -> Json:
    chosen = {name: value for name, value in options.items() if value is not None}
    limits = {name: chosen.pop(name) for name in Budget.__struct_fields__ if name in chosen}
    body = given | chosen
    if isinstance(budget := body.get("budget") or {}, dict):
        body["budget"] = convert(budget | limits, Budget, strict=False)
    if body.get("deadline") is not None:
        body["deadline"] = _moment(str(body["deadline"]).strip())
    return body


def _moment(text: str) -> str:
    """A day alone means its end. The order of day and month is never guessed."""
    try:
        if not (found := _YEAR_FIRST.fullmatch(text)):
            raise ValueError("the year must come first, or day and month would be ambiguous")
        year, month, day, hour, rest = found.groups()
        clock = (
            f"{hour:0>2}{rest.upper().replace('UTC', 'Z').replace(' ', '')}" if hour else "23:59:59"
        )
        return (
            datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{clock}").astimezone().isoformat()
        )
    except (ValueError, OverflowError) as error:
        raise Invalid(f"`deadline` is {text!r}: {error}. Write it as 2027-02-05 18:00.") from None
