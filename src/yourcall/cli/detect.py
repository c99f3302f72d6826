"""Asking whether a web page needs a person."""

import asyncio
from importlib.util import find_spec

import click

from yourcall.cli.terminal import json_option, print_json, words
from yourcall.model.errors import Invalid
from yourcall.model.templates import escape_invisible


@click.command()
@click.argument("page")
@click.option(
    "--wait",
    type=click.FloatRange(0, 600),
    default=5,
    show_default=True,
    metavar="SECONDS",
    help="The longest to wait for the page to finish loading.",
)
@click.option("--model", help="A vision model to ask when unsure, as PROVIDER:NAME.")
@json_option
def detect(page: str, wait: float, model: str | None, as_json: bool) -> None:
    """Say whether PAGE, an address or a saved file, needs a person."""
    for module, extra, is_used in (
        ("playwright", "browser", True),
        ("pydantic_ai", "models", model),
    ):
        if is_used and not find_spec(module):
            raise Invalid(f'This needs an extra: pip install "yourcall[{extra}]"')
    from yourcall.browser.detection.opening import address_of, detect_at

    found = asyncio.run(detect_at(address_of(page), wait=wait, model=model))
    if as_json:
        print_json(found.to_json())
        return
    say = words()
    click.secho(found.wording[say.language], bold=True)
    roles = dict.fromkeys(field.role for field in found.fields if field.role != "submit")
    facts = {
        "amount": found.amount,
        "fields": say("detect.comma").join(say(f"detected_field.{role}") for role in roles),
        "oauth_url": found.oauth_url,
        "also": found.has_captcha and found.auth_type != "captcha" and say("detect.captcha"),
        "confidence": say(f"detect.by_{found.source}", share=found.confidence),
    }
    for name, value in facts.items():
        if value:
            click.echo(f"  {say(f'detect.{name}', value=escape_invisible(value, lines=False))}")
