"""`demo`: a server and an example agent in a scratch folder."""

import tempfile
from pathlib import Path

import click


@click.command()
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="Default: any free one.")
def demo(port: int) -> None:
    """Watch an agent tidy a real database, and decide for it in the browser."""
    from yourcall import Cancelled, Expired, Rejected
    from yourcall.cli import demo_agent
    from yourcall.testing import Server

    with tempfile.TemporaryDirectory(prefix="yourcall-demo-") as scratch:
        shop = Path(scratch) / "shop.db"
        demo_agent.make_shop(shop)
        with Server(port=port) as server:
            link = server.person.api.post("/accounts/admin/links", kind="signin")["url"]
            click.echo(f"An agent is about to tidy {shop}\nOpen your inbox:\n\n  {link}\n")
            try:
                try:
                    demo_agent.tidy(server.client(), shop)
                except (Rejected, Cancelled, Expired) as stopped:
                    click.echo(f"The agent has stopped. {stopped}")
                click.echo("The demo is over. Press Ctrl-C to stop the server and clean up.")
                server.join()
            except KeyboardInterrupt:
                click.echo()
