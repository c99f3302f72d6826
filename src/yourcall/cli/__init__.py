"""The command line. A command's module is imported only when it is used."""

from importlib import import_module

import click

from yourcall import __version__
from yourcall.model.errors import YourCallError

# Each module has a click command for each of its names.
_NAMES_BY_MODULE = {
    "accounts": "agent login person",
    "audit": "audit",
    "backup": "backup restore",
    "check": "check",
    "demo": "demo",
    "detect": "detect",
    "doctor": "doctor",
    "goals": "adjust cancel pause resume status",
    "grants": "grant",
    "hook": "hook",
    "inbox": "inbox",
    "mcp": "mcp",
    "notify": "notify",
    "pair": "pair",
    "policy": "policy",
    "requests": "allow-again answer approve modify reject show",
    "run": "run",
    "schedule": "schedule",
    "serve": "serve",
    "stats": "stats",
    "story": "story",
    "submit": "submit",
    "teams": "absence pass-on team",
    "undo": "undo",
    "tell": "tell",
    "vault": "vault",
    "worker": "worker",
    "workflow": "workflow",
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_HOMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _HOMES:
            return None
        module = import_module(f"yourcall.cli.{_HOMES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except YourCallError as error:
            from yourcall.cli.terminal import explain

            raise click.ClickException(explain(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="yourcall")
def main() -> None:
    """A human-in-the-loop runtime for AI agents. Start with `yourcall demo`."""
