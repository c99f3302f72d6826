"""`pair`: sign a phone in."""

import io
from urllib.parse import urlsplit

import click
import segno

from yourcall.cli.authentication import person_api
from yourcall.cli.terminal import json_option, print_json, words
from yourcall.settings.paths import LOOPBACK


@click.command()
@json_option
def pair(as_json: bool) -> None:
    """Print a QR code that signs a phone in as you. It works once, for 15 minutes."""
    api = person_api()
    say = words()
    link = api.post(f"/accounts/{api.get('/me')['id']}/links", kind="signin")
    if as_json:
        print_json(link)
        return
    segno.make_qr(link["url"]).terminal(code := io.StringIO(), compact=True)
    # The colours are fixed, since few cameras read a code whose light and dark are swapped.
    for row in code.getvalue().splitlines():
        click.secho(row, fg="bright_white", bg="black")
    click.echo(f"{say('pair.scan', span=say.span(link['expires_in_seconds']))}\n{link['url']}")
    if urlsplit(link["url"]).hostname in LOOPBACK:
        click.secho(say("pair.unreachable"), fg="yellow", err=True)
