"""`vault`."""

import click

from yourcall.cli.session import person_api
from yourcall.cli.terminal import json_option, print_json, words


@click.group()
def vault() -> None:
    """Manage stored secrets."""


@vault.command()
@json_option
def rotate(as_json: bool) -> None:
    """Move every secret to a new master key."""
    rotated = person_api().post("/vault/rotate")
    if as_json:
        print_json(rotated)
    else:
        click.echo(words()("terminal.rotated", count=rotated["secrets"], key_id=rotated["key_id"]))
