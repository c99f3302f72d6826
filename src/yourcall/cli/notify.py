"""`notify`: where and when a person is reached."""

import re
import sys

import click
import msgspec

from yourcall.cli.authentication import person_api, segment
from yourcall.cli.documents import read_document
from yourcall.cli.terminal import SHORT_ID, json_option, print_json, words
from yourcall.model.addresses import CHANNELS, CHATS, Problem
from yourcall.model.templates import escape_invisible
from yourcall.model.values import Json
from yourcall.story.findings import say

_person = click.option("--person", default="me", help="Whose, if you are an admin.")


@click.group()
def notify() -> None:
    """Say where and when you are to be reached."""


@notify.command("show")
@_person
@json_option
def show(person: str, as_json: bool) -> None:
    """List the addresses and quiet hours."""
    _print(person_api().get(f"/accounts/{segment(person)}/notifications"), as_json)


@notify.command("set")
@click.argument("file")
@_person
@json_option
def set_(file: str, person: str, as_json: bool) -> None:
    """Replace them with a JSON or YAML file's `notification_channels` and `quiet_hours`."""
    body = read_document(file)
    _print(person_api().call("PUT", f"/accounts/{segment(person)}/notifications", body), as_json)


@notify.command()
@click.argument("channel", type=click.Choice([c for c in CHANNELS if c not in CHATS], False))
@click.argument("address")
@click.option("--for", "urgencies", metavar="URGENCY,…", help="Instead of the channel's default.")
@_person
@json_option
def add(channel: str, address: str, urgencies: str | None, person: str, as_json: bool) -> None:
    """Add an address."""
    chosen = re.findall(r"\w+", urgencies) if urgencies else None
    path = f"/accounts/{segment(person)}/addresses"
    added = person_api().post(path, channel=channel, address=address, for_urgency=chosen)
    print_json(added) if as_json else _print_address(added)


@notify.command()
@click.argument("address_id")
def remove(address_id: str) -> None:
    """Remove an address."""
    person_api().call("DELETE", f"/addresses/{segment(address_id)}")
    click.echo(words()("done.address_removed"))


@notify.command()
@click.argument("address_id", required=False)
@_person
@json_option
def test(address_id: str | None, person: str, as_json: bool) -> None:
    """Send a test to one address, or to each that is on. Exits with 1 if one fails."""
    api = person_api()
    ids = [address_id]
    if address_id is None:
        known = api.get(f"/accounts/{segment(person)}/notifications")["addresses"]
        ids = [each["id"] for each in known if each["enabled"]]
    tested = [api.post(f"/addresses/{segment(id_ or '')}/test") for id_ in ids]
    _print({"addresses": tested}, as_json)
    sys.exit(not tested or any(each["problem"] for each in tested))


@notify.command()
@click.argument("chat", type=click.Choice(CHATS, False))
@json_option
def link(chat: str, as_json: bool) -> None:
    """Link your Telegram or Slack account, so that you can answer there."""
    made = person_api().post("/me/chat-links", channel=chat, language=words().language)
    speak = words()
    if as_json:
        print_json(made)
        return
    if made["url"]:
        import segno

        click.echo(speak("notifications.link_scan"))
        segno.make(made["url"], micro=False).terminal(compact=True)
        click.echo(made["url"])
    else:
        click.echo(f"{speak('notifications.link_send')}\n  {made['code']}")
    click.echo(speak("notifications.link_warning"))


def _print(preferences: Json, as_json: bool) -> None:
    if as_json:
        print_json(preferences)
        return
    for address in preferences["addresses"]:
        _print_address(address)
    if not preferences["addresses"]:
        click.echo(words()("notifications.none"))
    if (hours := preferences.get("quiet_hours")) and hours["enabled"]:
        summary = words()("notifications.quiet_summary", start=hours["start"], end=hours["end"])
        click.echo(f"{summary} {hours['timezone'] or ''}".strip())


def _print_address(address: Json) -> None:
    speak = words()
    indent = " " * (SHORT_ID + 2)
    shown = escape_invisible(address["address"], lines=False)
    name = f"{speak('channel.' + address['channel'])}  {shown}"
    urgencies = ", ".join(speak(f"urgency.{each}") for each in address["for_urgency"])
    click.echo(f"{address['id'][:SHORT_ID]}  {click.style(name, bold=True)}")
    click.echo(f"{indent}{speak('notifications.' + address['state'])} · {urgencies}")
    if address["problem"]:
        problem = msgspec.convert(address["problem"], Problem)
        click.secho(indent + say(speak, problem.phrases()), fg="red")
    if "secret" in address:
        click.echo(f"{indent}{speak('notifications.secret')}\n{indent}{address['secret']}")
