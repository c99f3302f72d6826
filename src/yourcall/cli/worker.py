"""`worker`."""

import asyncio
import logging
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import click

from yourcall.model.errors import Invalid


@click.command()
@click.argument("modules", nargs=-1, required=True, metavar="MODULE...")
@click.option("--concurrency", default=32, type=click.IntRange(1), show_default=True)
def worker(modules: tuple[str, ...], concurrency: int) -> None:
    """Run the handlers and actions of each MODULE, which is a dotted name or a .py file."""
    from yourcall.worker.shells import AsyncWorker

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    working = AsyncWorker(*offered_by(modules), concurrency=concurrency)

    async def main() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for signum in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signum, lambda *_: loop.call_soon_threadsafe(stop.set))
        async with working:
            click.echo(f"yourcall is working on: {', '.join(working.handlers)}")
            await stop.wait()
            for signum in (signal.SIGINT, signal.SIGTERM):  # a second one does not wait
                signal.signal(signum, signal.SIG_DFL)

    asyncio.run(main())


def offered_by(modules: Sequence[str]) -> list[object]:
    """The public handlers and actions of these modules."""
    from yourcall.worker.handlers import as_handler

    offered = []
    for name in modules:
        public = (value for key, value in _load(name).items() if not key.startswith("_"))
        if not (found := [each for each in public if as_handler(each)]):
            raise Invalid(f"{name} has no public @handler or @action function.")
        offered += found
    return offered


def _load(given: str) -> dict[str, object]:
    folder, name = Path.cwd(), given
    if given.endswith(".py"):
        folder, name = Path(given).resolve().parent, Path(given).stem
    sys.path.insert(0, str(folder))
    try:
        return vars(import_module(name))
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):  # one that it imports is missing
            raise
        raise Invalid(
            f"There is no module {given!r} in {folder} or among those installed."
        ) from None
