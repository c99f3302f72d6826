"""`stats`."""

import click

from yourcall.cli.authentication import person_api
from yourcall.cli.terminal import json_option, print_block, print_json, words
from yourcall.story import attention


@click.command()
@click.option("--days", default=30, type=click.IntRange(1, 3660), show_default=True)
@json_option
def stats(days: int, as_json: bool) -> None:
    """Say how often agents interrupt people, and how quickly people answer."""
    found = person_api().get("/stats", days=days)
    say = words()
    if as_json:
        print_json(found)
        return
    click.echo(say("figures.period", days=days, **found))
    for key, name, spec in (
        ("escalations", "escalations_per_goal", ".2f"),
        ("autonomy", "autonomy_rate", ".0%"),
    ):
        value = "–" if found[name] is None else format(found[name], spec)
        click.echo(say(f"figures.{key}", value=value, target=found["targets"][name]))
    click.echo(say("figures.interruptions", count=found["interruptions"]))
    if found["answered"]:
        spans = {each: say.span(found[f"{each}_seconds_to_answer"]) for each in ("median", "p90")}
        click.echo(say("figures.answering", **spans))
    click.echo(say("figures.missed", count=found["deadlines_missed"]))
    for block in attention.blocks(say, found):
        print_block(block)
