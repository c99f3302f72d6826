"""`mcp` and `mcp proxy`."""

import asyncio
import os
from typing import Any

import click

from yourcall.model.errors import Invalid

_HOLD = click.option(
    "--hold",
    default=3.0,
    show_default=True,
    type=click.FloatRange(0, 3600),
    help='Seconds that a call waits for a person before it says "pending".',
)


@click.group(invoke_without_command=True)
@click.option("--http", "port", type=click.IntRange(1, 65535), help="Serve HTTP on this port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="With --http.")
@_HOLD
@click.pass_context
def mcp(context: click.Context, port: int | None, host: str, hold: float) -> None:
    """Offer an MCP client tools that reach people, on stdio or streamable HTTP."""
    if context.invoked_subcommand is None:
        from yourcall.integrations.mcp import server

        asyncio.run(server.serve(hold, (host, port) if port else None))


@mcp.command(context_settings={"allow_interspersed_args": False})
@click.argument("target", nargs=-1, required=True, metavar="-- COMMAND... | URL")
@_HOLD
@click.option("--read-only", multiple=True, metavar="TOOL", help="Let this tool pass.")
@click.option("--shell", multiple=True, metavar="TOOL:ARGUMENT", help="Judge it as a command.")
@click.option("--sql", multiple=True, metavar="TOOL:ARGUMENT", help="Judge it as SQL.")
@click.option(
    "--header", multiple=True, metavar="NAME:VALUE", help="For a URL. $VARS are expanded."
)
def proxy(
    target: tuple[str, ...],
    hold: float,
    read_only: tuple[str, ...],
    header: tuple[str, ...],
    **languages: tuple[str, ...],
) -> None:
    """Put another MCP server behind the gate."""
    from yourcall.integrations.mcp.proxy import serve
    from yourcall.integrations.toolbox import Toolbox

    tools: dict[str, Any] = {}
    for language, marks in languages.items():
        for tool, argument in _pairs(marks, language):
            tools.setdefault(tool, {"judged_by": {}})["judged_by"][argument] = language
    headers = {name: os.path.expandvars(value) for name, value in _pairs(header, "header")}
    asyncio.run(serve(target, headers, Toolbox(read_only, tools), hold))


def _pairs(given: tuple[str, ...], option: str) -> list[tuple[str, str]]:
    pairs = [(name.strip(), value.strip()) for name, _, value in (g.partition(":") for g in given)]
    if not all(name and value for name, value in pairs):
        raise Invalid(f"--{option} takes two parts with a colon between.")
    return pairs
