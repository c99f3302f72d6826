"""`workflow`."""

import asyncio
import json
import logging
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from yourcall.cli.documents import read_with_lines
from yourcall.cli.terminal import json_option, print_json, words
from yourcall.cli.worker import model_option, offered_by
from yourcall.client.transport import Transport
from yourcall.model.errors import Invalid, TooLarge
from yourcall.model.templates import escape_invisible
from yourcall.model.values import Json, new_id, pack

if TYPE_CHECKING:
    from yourcall.workflow.plan import Plan

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_ENDINGS = ("completed", "failed", "cancelled")


@click.group()
def workflow() -> None:
    """Check and run workflow graphs."""


@contextmanager
def _graph_in(file: Path) -> Iterator[tuple[Json, "Plan"]]:
    """An error in the block that names a place in the graph is given its file and line."""
    from yourcall.cli import yaml_files
    from yourcall.workflow.plan import Plan

    lines: dict[str, int] = {}
    try:
        graph, lines = read_with_lines(
            str(file), "A graph is an object with `name`, `start_node_id` and `nodes`."
        )
        pack({"graph": graph})
        yield graph, Plan(graph)
    except (Invalid, TooLarge) as error:
        line = yaml_files.line_of(error.details.get("place", ""), lines)
        where = f"{file}:{line}" if line else file
        message = str(error) if str(file) in str(error) else f"{where}: {error}"
        raise click.ClickException(escape_invisible(message)) from None


@workflow.command()
@click.argument("file", type=_FILE)
@json_option
def check(file: Path, as_json: bool) -> None:
    """Say whether the graph in FILE, which is JSON or YAML, could run. It needs no server."""
    with _graph_in(file) as (_, plan):
        if as_json:
            print_json({"name": plan.graph.name, "nodes": [*plan.number]})
        else:
            name = escape_invisible(plan.graph.name, lines=False)
            click.echo(words()("run.fit", name=name, count=len(plan.nodes)))


@workflow.command()
@click.argument("file", type=_FILE)
@click.argument("values", nargs=-1, metavar="[NAME=TEXT]...")
@click.option("--input", "given", help="The input as JSON, in place of NAME=TEXT.")
@click.option("--module", "modules", multiple=True, help="Has the graph's @action functions.")
@model_option
@click.option("--key", help="The same key follows the same run again.")
@click.option("--max-tokens", type=click.IntRange(1))
@click.option("--max-cost", type=click.FloatRange(0, min_open=True), help="In US dollars.")
@json_option
def run(
    file: Path,
    values: tuple[str, ...],
    given: str | None,
    modules: tuple[str, ...],
    model: str | None,
    key: str | None,
    max_tokens: int | None,
    max_cost: float | None,
    as_json: bool,
) -> None:
    """Run the graph in FILE with a worker of its own, as an agent, and print its output."""
    from yourcall.workflow.graph import check_input

    logging.basicConfig(format="%(message)s")
    start: Json = {"input": _input(values, given), "key": key or new_id()[:8]}
    if max_tokens or max_cost:
        start["budget"] = {"max_tokens": max_tokens, "max_cost_usd": max_cost}
    with _graph_in(file) as (graph, plan):
        check_input(plan.graph, start["input"])
    offered = offered_by(modules)
    if wanted := plan.graph.models():
        from yourcall.llm.models import resolve
        from yourcall.worker.steps import model_steps

        for name in wanted:  # a missing key must not come to light half way
            resolve(name or model)
        offered += model_steps(model)
    try:
        run_view = asyncio.run(_follow(start | {"graph": graph}, plan, offered))
    except KeyboardInterrupt:
        raise click.ClickException(words()("run.left", key=start["key"])) from None
    if as_json:
        print_json(run_view)
    elif (output := run_view["output"]) is not None:
        text = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
        click.echo(escape_invisible(text))
    if run_view["status"] != "completed":
        by = run_view["rejected_by"]
        ending = words()("ending.reject" if by else f"goal_status.{run_view['status']}", by=by)
        raise click.ClickException(escape_invisible(run_view["error"] or ending))


def _input(values: tuple[str, ...], given: str | None) -> Any:
    if given is not None and values:
        raise click.UsageError("Give the input as NAME=TEXT or as --input, not both.")
    if given is not None:
        try:
            return json.loads(given)
        except (ValueError, RecursionError) as error:
            raise click.UsageError(f"--input is not valid JSON: {error}.") from None
    if unnamed := [value for value in values if "=" not in value]:
        raise click.UsageError(f"{unnamed[0]!r} is not NAME=TEXT.")
    return dict(value.split("=", 1) for value in values)


async def _follow(start: Json, plan: "Plan", offered: list[object]) -> Json:
    from yourcall.client.transport import FOREVER
    from yourcall.story.workers import no_worker
    from yourcall.worker.worker import AsyncWorker

    link = Transport(None, None, 60, as_agent=bool(offered))
    say = words()
    async with AsyncExitStack() as stack:
        stack.callback(link.close_background)
        started = (await link.awaiting.call("execute_workflow", start)).value
        click.echo(say("run.watch", url=started["url"]), err=True)
        run_id = started["session_uuid"]
        told = dict.fromkeys(plan.number, "pending")
        if offered:
            await stack.enter_async_context(AsyncWorker(*offered, only_goal=run_id))
        unserved: list[list[str]] = [[], []]
        while True:
            reply = await link.awaiting.call("get_session", {"session_id": run_id}, FOREVER)
            run_view: Json = reply.value
            for node in (plan.nodes[number] for number in plan.order):
                status = run_view["node_statuses"][node.id]
                if status not in (told[node.id], "pending"):
                    name = escape_invisible(node.name or node.id, lines=False)
                    click.echo(f"  {name}: {say(f'step_status.{status}')}", err=True)
                told[node.id] = status
            if run_view["status"] in _ENDINGS:
                return run_view
            # Only what lasts is worth saying: its own worker takes a moment to appear.
            if unserved[0] != unserved[1] == run_view["no_worker_for"] != []:
                click.echo(no_worker(say, unserved[1]), err=True)
            unserved = [unserved[1], run_view["no_worker_for"]]
            await asyncio.sleep(0.25)
