"""Reading and answering requests."""

import json
import shlex
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import click

from yourcall.cli.authentication import person_api, segment
from yourcall.cli.inbox import badges
from yourcall.cli.secret_input import prompt_secret
from yourcall.cli.terminal import SHORT_ID, json_option, print_block, print_json, words
from yourcall.client.http import Api
from yourcall.model import quorum
from yourcall.model.accounts import fold
from yourcall.model.errors import Invalid
from yourcall.model.request_types import (
    DETAILS,
)
from yourcall.model.requests import RequestView
from yourcall.model.templates import escape_invisible
from yourcall.model.values import Json, parse
from yourcall.story import cards, choice_input, precedents, requests
from yourcall.story.cards import Choice
from yourcall.story.forms import Field

if TYPE_CHECKING:
    from yourcall.policy.learning.precedent import Precedent

F = TypeVar("F", bound=Callable[..., Any])


def _deciding(command: F) -> F:
    """The arguments that every answer takes."""
    for option in (
        json_option,
        click.option("--pause", is_flag=True, help="Record the answer, and pause the goal."),
        click.option("--otp", help="A one-time code, where one is needed."),
        click.option("--confirm", is_flag=True, help="Confirm a critical approval."),
        click.option("--conditions", help="Conditions to pass on to the agent."),
        click.option("--reason", "--rationale", "-m", "reason", help="Why; the agent is told."),
        click.argument("request_id"),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("request_id")
@json_option
def show(request_id: str, as_json: bool) -> None:
    """Show one request in full."""
    api = person_api()
    request = _fetch(api, request_id)
    say = words()
    if as_json:
        print_json(request)
        return
    card = requests.card(say, request)
    goal = escape_invisible(request["goal_title"], lines=False)
    click.echo(f"{cards.lead(say, request)} · {say('request.goal', title=goal)}")
    click.secho(card.headline, bold=True)
    click.echo(badges(request))
    if request["status"] == "pending" and request["action_id"]:
        found = cast("Precedent", api.get(f"/requests/{request['id']}/precedent"))
        card.blocks += filter(None, [precedents.block(say, found)])
    for block in card.blocks:
        print_block(block)
    if request["status"] != "pending":
        click.secho(f"\n{cards.ending(say, request)}", bold=True)
        return
    click.echo(f"\n{cards.if_unanswered(say, request)}\n{say('terminal.to_answer')}")
    for choice in card.choices:
        click.echo(f"  {_command_for(request, choice)}  # {choice.detail or choice.label}")
    click.echo(f"  {request['url']}")


@click.command()
@_deciding
def approve(request_id: str, **options: Any) -> None:
    """Approve a request."""
    api = person_api()
    _decide(api, _fetch(api, request_id), {"decision": "approve"}, **options)


@click.command()
@_deciding
def reject(request_id: str, **options: Any) -> None:
    """Reject a request. Its goal cannot ask for the same again, until `allow-again`."""
    api = person_api()
    _decide(api, _fetch(api, request_id), {"decision": "reject"}, **options)


@click.command()
@_deciding
@click.argument("changes", nargs=-1, metavar="[NAME=VALUE]...")
@click.option("--arguments", help="The changes as a JSON object.")
def modify(
    request_id: str, changes: tuple[str, ...], arguments: str | None, **options: Any
) -> None:
    """Approve with changed arguments. With no changes, say that you are still editing."""
    api = person_api()
    request = _fetch(api, request_id)
    body: Json = {"decision": "modify"}
    if arguments is not None:
        body["arguments"] = parse(arguments.encode(errors="replace"))
    if changes:
        choices = requests.card(words(), request).choices
        edit = next((each for each in choices if each.into == "arguments"), None)
        if edit is None or arguments is not None:
            raise Invalid("Give NAME=VALUE only for a request with arguments, and without JSON.")
        body = choice_input.answer(edit, _typed(edit, changes))
    _decide(api, request, body, **options)


@click.command()
@_deciding
@click.argument("given", nargs=-1, metavar="[ANSWER] [NAME=VALUE]...")
@click.option(
    "--secret", "secrets", multiple=True, help="The name of a credential to be asked for."
)
def answer(
    request_id: str, given: tuple[str, ...], secrets: tuple[str, ...], **options: Any
) -> None:
    """Answer with an option, with text, or with NAME=VALUE for each field of a form.

    Credentials are asked for, unseen, so that they stay out of the shell's history.
    """
    api = person_api()
    request = _fetch(api, request_id)
    choices = requests.card(words(), request).choices
    body = _read_answer(choices, given) if given else {}
    if request["type"] == "missing_information" and "answer" not in body:
        fields = (each for choice in choices for each in choice.form)
        listed = [str(each.path[1]) for each in fields if each.path[0] == "credentials"]
        given_secrets = body.setdefault("credentials", {})
        wanted = [name for name in secrets or listed if name not in given_secrets]
        for name in wanted:
            given_secrets[name] = prompt_secret(name, is_last=name == wanted[-1])
    _decide(api, request, body, **options)


def _read_answer(choices: list[Choice], given: tuple[str, ...]) -> Json:
    for choice in (each for each in choices if each.form):
        named = choice.answer.get("decision")
        if named and fold(given[0]) == fold(named) and (rest := given[1:]):
            if choice.single and not rest[0].startswith(f"{choice.form[0].name}="):
                rest = (f"{choice.form[0].name}={' '.join(rest)}",)
            return choice_input.answer(choice, _typed(choice, rest))
        if not (named or choice.single) and "=" in given[0]:
            return choice_input.answer(choice, _typed(choice, given))
    return {"answer": " ".join(given)}


@click.command("allow-again")
@click.argument("request_id")
def allow_again(request_id: str) -> None:
    """Let an agent ask again for what a request rejected."""
    person_api().post(f"/requests/{segment(request_id)}/allow-again")
    click.echo(words()("page.allowed_again"))


def _fetch(api: Api, request_id: str) -> RequestView:
    request: RequestView = api.get(f"/requests/{segment(request_id)}")
    return request


def _typed(choice: Choice, pairs: tuple[str, ...]) -> dict[str, str]:
    names = {_name(choice, field): field.name for field in choice.form}
    typed = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or name not in names:
            may_be_secret = any(field.control == "secret" for field in choice.form)
            given = "" if may_be_secret else f", not {name!r}"
            raise Invalid(f"Expected NAME=VALUE with one of {', '.join(names)}{given}.")
        typed[names[name]] = value
    return typed


def _name(choice: Choice, field: Field) -> str:
    """A dot within a key is escaped only where two fields would otherwise share a name."""

    def plain(of: Field) -> str:
        return ".".join(map(str, of.path if choice.into else of.path[1:]))

    rivals = [each for each in choice.form if each.control != "remove" and each is not field]
    is_ambiguous = field.control == "remove" or plain(field) in map(plain, rivals)
    return field.name if is_ambiguous else plain(field)


def _decide(api: Api, request: RequestView, body: Json, *, as_json: bool, **options: Any) -> None:
    say = words()
    confirm = options["confirm"]
    agrees = str(body.get("decision", body.get("answer"))) in quorum.AGREEING
    if request["risk"] == "critical" and agrees and not confirm and sys.stdin.isatty():
        word = say("request.confirm_word")
        confirm = fold(click.prompt(say("request.confirm", word=word), err=True)) == word
    if request.get("otp_required") and agrees and not options["otp"] and sys.stdin.isatty():
        options["otp"] = click.prompt(words()("terminal.code"), err=True)
    note = DETAILS[request["type"]].note_field
    extras = {note: options["reason"], "conditions": options["conditions"], "otp": options["otp"]}
    extras |= {"confirm": confirm, "resume": not options["pause"]}
    decided = api.post(f"/requests/{request['id']}/decision", **extras | body)
    if as_json:
        print_json(decided)
    elif decided["status"] == "pending":
        click.echo(say("terminal.recorded"))
    else:
        click.echo(f"{cards.ending(say, decided)} · {cards.headline(say, decided)}")


def _command_for(request: RequestView, choice: Choice) -> str:
    given = choice.answer.get("decision", choice.answer.get("answer"))
    short = request["id"][:SHORT_ID]
    if given in ("approve", "reject", "modify") and "decision" in choice.answer:
        parts = [given, short]
    else:
        spelt = given if isinstance(given, str) else json.dumps(given)
        parts = ["answer", short, *([] if given is None else [shlex.quote(spelt)])]
    is_text = choice.single and given is None
    typed = [
        field
        for field in choice.form
        if field.control != "remove"
        and field.path[0] != "credentials"
        and field.is_shown
        and "own" not in field.path
        and not any(isinstance(step, int) for step in field.path)
    ]
    parts += ["…"] if is_text else [f"{shlex.quote(_name(choice, field))}=…" for field in typed]
    for field in choice.form:
        if field.path[0] == "credentials":
            parts += ["--secret", shlex.quote(str(field.path[1]))]
    if any("own" in field.path for field in choice.form):
        parts += ["--secret", "NAME"]
    return escape_invisible(f"yourcall {' '.join(parts)}", lines=False)
