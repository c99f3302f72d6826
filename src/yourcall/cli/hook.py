"""`hook claude-code`."""

import sys

import click


@click.group()
def hook() -> None:
    """Put a coding agent behind the gate."""


@hook.command("claude-code")
@click.option("--install", "change", flag_value="install", help="Add the hook to the settings.")
@click.option("--uninstall", "change", flag_value="uninstall", help="Take it out again.")
@click.option(
    "--scope",
    type=click.Choice(["local", "project", "user"]),
    default="local",
    show_default=True,
    help="Which settings: yours for this folder, this folder's shared ones, or yours everywhere.",
)
@click.option(
    "--wait",
    type=click.IntRange(0, 7 * 86400),
    help='Seconds until "still pending". An hour when installed, else 500, within the host\'s 600.',
)
def claude_code(change: str | None, scope: str, wait: int | None) -> None:
    """Answer one Claude Code event from stdin; or install the hook."""
    if not change:
        from yourcall.integrations.claude_code.hook import main

        if sys.stdin.isatty():
            raise click.UsageError("This reads an event from Claude Code. Did you mean --install?")
        raise SystemExit(main() if wait is None else main(wait))

    from yourcall.cli.terminal import words
    from yourcall.integrations.claude_code import installer

    path = installer.settings_file(scope)
    if change == "install":
        installer.install(path, 3600 if wait is None else wait)
    elif not installer.uninstall(path):
        change = "absent"
    click.echo(words()(f"hook.{change}", path=path, scope=scope))
