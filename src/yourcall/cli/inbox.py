"""`inbox`: what is waiting. It is run often, so it imports nothing that only answering needs."""

import click

from yourcall.cli.authentication import person_api
from yourcall.cli.terminal import SHORT_ID, json_option, print_json, words
from yourcall.model.clock import Clock
from yourcall.model.requests import RequestView
from yourcall.story import cards

_MAX_PAGE_SIZE = 1000
_COLOURS = {"high": "yellow", "critical": "red"}


@click.command()
@click.option("--limit", default=50, type=click.IntRange(1), show_default=True)
@json_option
def inbox(limit: int, as_json: bool) -> None:
    """List what is waiting, most pressing first."""
    api = person_api()
    listing = api.get("/requests", status="pending", limit=min(limit, _MAX_PAGE_SIZE))
    while listing["next_cursor"] and (wanted := limit - len(listing["requests"])):
        page = {"cursor": listing["next_cursor"], "limit": min(wanted, _MAX_PAGE_SIZE)}
        more = api.get("/requests", status="pending", **page)
        listing = more | {"requests": listing["requests"] + more["requests"]}
    say = words()
    if as_json:
        print_json(listing)
        return
    for request in listing["requests"]:
        click.echo(f"{request['id'][:SHORT_ID]}  ", nl=False)
        click.secho(cards.headline(say, request), bold=True)
        click.echo(f"{'':{SHORT_ID}}  {badges(request)} · {cards.lead(say, request)}")
    if not listing["requests"] or listing["next_cursor"]:
        click.echo(say("terminal.more" if listing["requests"] else "terminal.empty"))


def badges(request: RequestView) -> str:
    say = words()
    urgency = request["urgency"]
    badges = [click.style(say(f"urgency.{urgency}"), fg=_COLOURS.get(urgency))]
    if risk := request.get("risk"):
        badges.append(click.style(say(f"risk.{risk}"), fg=_COLOURS.get(risk)))
    if request.get("irreversible"):
        badges.append(click.style(say("request.irreversible"), fg="yellow"))
    if request["status"] == "pending":
        badges.append(cards.time_left(say, request, Clock().now()))
    return " · ".join(badges)
