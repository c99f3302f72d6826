"""`backup` and `restore`. They open the database themselves, so they run where the server does."""

from pathlib import Path

import click

from yourcall.cli.terminal import json_option, print_json, words
from yourcall.model.clock import Clock
from yourcall.settings import server as settings


@click.command()
@click.argument("path", type=click.Path(path_type=Path), default=".")
@json_option
def backup(path: Path, as_json: bool) -> None:
    """Copy the database to a new file, or into a folder. The server may keep running."""
    from yourcall.operating import backups

    taken = backups.take(settings.load(), path, Clock())
    say = words()
    if as_json:
        print_json(taken)
        return
    click.echo(say("backup.taken", count=taken["goals"], path=taken["path"]))
    if taken["vault_keys"]:
        click.echo(say("backup.needs_key", keys=", ".join(taken["vault_keys"])))


@click.command()
@click.argument("path", type=click.Path(True, dir_okay=False, path_type=Path), required=False)
@click.option("--replace", is_flag=True, help="Set the present SQLite database aside.")
@click.option("--without-key", is_flag=True, help="Go on although the vault's key is missing.")
@click.option("--in-place", is_flag=True, help="Other tools have put the database back already.")
@json_option
def restore(
    path: Path | None, replace: bool, without_key: bool, in_place: bool, as_json: bool
) -> None:
    """Put a backup back, with every server stopped. Unspent approvals and grants become void."""
    from yourcall.operating import backups

    if in_place == (path is not None):
        raise click.UsageError("Name a backup, or else give --in-place.")
    if path:
        done = backups.restore(settings.load(), path, replace=replace, without_key=without_key)
    else:
        done = backups.restore_in_place(settings.load())
    if as_json:
        print_json(done)
        return
    say = words()
    click.echo(say("backup.restored", count=done["goals"], at=say.moment(done["taken_at"] or "")))
    if done["set_aside"]:
        click.echo(say("backup.set_aside", path=done["set_aside"]))
    click.echo(say("backup.what_next"))
