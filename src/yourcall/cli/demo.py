"""`demo`: a server and an example agent in a scratch folder."""

import os
import signal
import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from yourcall.testing import Server


@click.command()
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="Default: any free one.")
def demo(port: int) -> None:
    """Watch an agent tidy a real database. Decide for it, write to it, and undo what it did."""
    from yourcall.cli import demo_agent
    from yourcall.testing import Server

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="yourcall-demo-") as scratch:
        home = Path(scratch) / "home"
        # Undo points go to the scratch folder, and no listener outlives the demo.
        os.environ.update(YOURCALL_HOME=str(home), YOURCALL_UNDO_LISTEN_HOURS="0")
        shop = Path(scratch) / "shop/shop.db"
        demo_agent.make_shop(shop)
        with Server(home=home, port=port) as server:
            link = server.person.api.post("/accounts/admin/links", kind="signin")["url"]
            click.echo(f"An agent is about to tidy {shop}\nOpen your inbox:\n\n  {link}\n")
            try:
                _play(server, shop)
                server.join()
            except KeyboardInterrupt:
                click.echo()


def _play(server: "Server", shop: Path) -> None:
    from yourcall import Cancelled, Expired, GoalFinished, Rejected
    from yourcall.cli import demo_agent

    stops = (Rejected, Cancelled, Expired, GoalFinished)
    try:
        demo_agent.tidy(server.client(), shop)
    except stops as stopped:
        click.echo(f"The agent has stopped. {stopped}")
    sign = shop.with_name(demo_agent.SIGN)
    threading.Thread(target=_carry_out_undos, args=(server, sign), daemon=True).start()
    click.echo("\nNow the agent rewrites the sign on the shop's door. On that goal's page, you can")
    click.echo("undo this, or send it a message. The demo is over when you press Ctrl-C.\n")
    click.echo(f"To undo from a terminal, first set YOURCALL_HOME={os.environ['YOURCALL_HOME']}\n")
    try:
        demo_agent.keep_sign(server.client(), sign)
    except stops as stopped:
        click.echo(f"The agent has stopped. {stopped}")


def _carry_out_undos(server: "Server", sign: Path) -> None:
    from yourcall import YourCallError
    from yourcall.cli import demo_agent
    from yourcall.client.http import Api
    from yourcall.undo import listener

    def post(path: str, body: dict[str, Any]) -> Any:
        if "result" in body:
            demo_agent.show(sign)
        try:
            return api.post(path, **body)
        except YourCallError:  # the server is stopping
            return None

    with Api(server.url, server.agent_token) as api:
        listener.listen(post, sign.parent.exists)
