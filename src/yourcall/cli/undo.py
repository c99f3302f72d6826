"""`undo`: put back what an agent's step did to files on this machine."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

import click

from yourcall.cli.terminal import SHORT_ID, json_option, print_json, words
from yourcall.model.checks import Finding, finding
from yourcall.model.errors import Conflict, NotFound, Unavailable, YourCallError
from yourcall.model.step_ids import short_step_id
from yourcall.model.templates import escape_invisible, shorten
from yourcall.model.values import Json
from yourcall.settings.paths import find_server
from yourcall.story import file_changes
from yourcall.story.catalogue import Words
from yourcall.undo import (
    history,
    journal,
    limits,
    listener,
    planning,
    reports,
    requests,
    restoring,
    scope,
)

_MAX_SHOWN = 40
_MAX_STEPS = 30


@click.command()
@click.argument("step", required=False)
@click.option("--since", metavar="STEP", help="Undo this step and all later ones in its project.")
@click.option("--last", is_flag=True, help="The latest step that changed files in this project.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
@click.option("--force", is_flag=True, help="Also overwrite files that have changed since.")
@click.option("--keep-changed", is_flag=True, help="Leave those alone, and put back the rest.")
@click.option("--list", "as_list", is_flag=True, help="List this project's steps, newest first.")
@click.option("--listen", is_flag=True, help="Stay, and carry out undos asked for on the pages.")
@json_option
def undo(
    step: str | None,
    since: str | None,
    last: bool,
    yes: bool,
    force: bool,
    keep_changed: bool,
    as_list: bool,
    listen: bool,
    as_json: bool,
) -> None:
    """Put back the files that STEP removed or changed. Run it on the agent's machine."""
    chosen = [step is not None, since is not None, last, as_list, listen]
    if sum(chosen) > 1 or (not any(chosen) and (yes or force or keep_changed)):
        raise click.UsageError("Give one of STEP, --since STEP, --last, --list and --listen.")
    if force and keep_changed:
        raise click.UsageError("Give --force or --keep-changed, not both.")
    if as_json and any(chosen) and not as_list:
        raise click.UsageError("--json goes with --list.")
    if listen:
        _listen()
    elif as_list or not any(chosen):
        _list(as_json)
    else:
        found = _latest() if last else history.by_id(_id_in(since or step or ""))
        on_conflict: restoring.OnConflict = (
            "overwrite" if force else "keep" if keep_changed else "stop"
        )
        _undo(found, since is not None, on_conflict, yes)


def _id_in(typed: str) -> str:
    """A link to a step's page stands for its id."""
    return typed.strip().rpartition("/steps/")[2]


def _here() -> str:
    """The shell remembers its folder even when a step has removed it."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.environ.get("PWD", "/")


def _latest() -> history.Found:
    for found in history.in_folder(_here(), 1, between=False):
        return found
    raise NotFound("No step has changed files in this folder's project.", why="undo_no_steps")


def _undo(found: history.Found, since: bool, on_conflict: restoring.OnConflict, yes: bool) -> None:
    say = words()
    with history.opened(found.file) as store:
        shown = history.plan(store, found.step, since=since)
    _print_plan(say, found, shown, on_conflict)
    _require_no_conflict(shown, on_conflict)
    if shown.changes and not yes:  # agents can go on meanwhile, so it is planned again below
        click.confirm(say("undo_command.confirm"), abort=True)
    with history.opened(found.file) as store:
        planned = history.plan(store, found.step, since=since)
        is_as_shown = requests.conflict_digest(planned) == requests.conflict_digest(shown)
        if on_conflict != "keep" and not is_as_shown:
            _require_no_conflict(planned, "stop")
        outcome, report = requests.undo(store, planned, on_conflict)
    if outcome.step and outcome.done:
        count = len(reports.for_people(outcome.done))
        click.echo(say("undo_command.done", count=count, id=short_step_id(outcome.step.id)))
    elif not (shown.changes or shown.skipped or shown.staged):
        click.echo(say("undo_command.nothing"))
    for path, error in outcome.failed.items():
        click.echo(say("undo_command.not_done", path=_path(path, found), error=error), err=True)
    _print_skipped(say, found, dict.fromkeys(outcome.not_removed, "only_copy"))
    _print_skipped(say, found, {p: w for p, w in planned.skipped.items() if p not in shown.skipped})
    with suppress(YourCallError):  # an undo needs no server
        _post("/undos/report", report, seconds=5)
    if outcome.failed or planned.skipped or planned.staged:
        raise Unavailable("Some files could not be put back.", why="undo_incomplete")


def _require_no_conflict(planned: planning.Plan, on_conflict: restoring.OnConflict) -> None:
    if planned.conflicts and on_conflict == "stop":
        raise Conflict(
            "Nothing was put back, because files have changed since or may be an only copy. "
            "--force overwrites them, and --keep-changed puts back the rest.",
            why="undo_conflict",
        )


def _print_plan(
    say: Words, found: history.Found, planned: planning.Plan, on_conflict: restoring.OnConflict
) -> None:
    step = found.step
    project = _plain(scope.shown(found.project, found.project))
    heading = say(
        "undo_command.heading", id=short_step_id(step.id), when=_when(step), project=project
    )
    click.secho(heading, bold=True)
    click.echo(f"  {_title(say, step)}")
    if len(planned.steps) > 1:
        click.echo(f"  {say('undo_command.and_later', count=len(planned.steps) - 1)}")
    conflicts = set(planned.conflicts)
    listed = {*reports.for_people(planned.changes)}
    changes = [c for c in planned.changes if c in listed or c.path in conflicts]
    changes.sort(key=lambda change: change.path not in conflicts)
    for change in changes[:_MAX_SHOWN]:
        line = f"  {say(f'undo_command.{change.kind}'):8}{_path(change.path, found)}"
        line += "/" * change.is_of_folder
        if change.path in conflicts:
            why = _conflict(say, planned, change.path, on_conflict)
            line += click.style(f"  ({why})", fg="yellow")
        click.echo(line)
    if len(changes) > _MAX_SHOWN:
        click.echo(f"  {say('notice.and_more', count=len(changes) - _MAX_SHOWN)}")
    _print_skipped(say, found, planned.skipped)
    if planned.staged:
        click.secho(say("files.staged_discarded", count=len(planned.staged)), fg="red")
    for path, blob in planned.staged.items():
        click.echo(f"  {_path(path, found)}  git show {blob}")
    if planned.head_move and planned.changes:
        click.secho(file_changes.head_moved(say, planned.head_move), fg="yellow")


def _print_skipped(say: Words, found: history.Found, skipped: dict[bytes, str]) -> None:
    for path, why in [*skipped.items()][:_MAX_SHOWN]:
        click.secho(f"  {_path(path, found)}  ({say(f'undo_skipped.{why}')})", fg="red")
    if len(skipped) > _MAX_SHOWN:
        click.secho(f"  {say('notice.and_more', count=len(skipped) - _MAX_SHOWN)}", fg="red")


def _conflict(
    say: Words, planned: planning.Plan, path: bytes, on_conflict: restoring.OnConflict
) -> str:
    why = say(f"undo_conflict.{planned.conflicts[path]}")
    if later := planned.changed_by.get(path):
        why = say("undo_command.changed_by", id=short_step_id(later.id), title=_title(say, later))
    return say.listed([why, *[say("undo_command.kept")] * (on_conflict == "keep")])


def _list(as_json: bool) -> None:
    say = words()
    steps = history.in_folder(_here(), _MAX_STEPS, between=True)
    if as_json:
        print_json({"steps": [*map(_as_json, steps)]})
    elif not steps:
        click.echo(say("undo_command.none_yet"))
    for found in () if as_json else steps:
        state = "" if found.status == "available" else f"  [{say(f'undo_command.{found.status}')}]"
        click.echo(
            f"{short_step_id(found.step.id)}  {_when(found.step)}  {_title(say, found.step)}{state}"
        )
        changes = reports.for_people(found.changes)
        named = [f"{say(f'files.{c.kind}')} {_path(c.path, found)}" for c in changes[:3]]
        staged = [*found.staged][: 3 - len(named)]
        named += [f"{say('files.staged')} {_path(path, found)}" for path in staged]
        if more := len(changes) + len(found.staged) - len(named):
            named.append(f"+{more}")
        click.secho(" " * (SHORT_ID + 2) + say.listed(named), dim=True)


def _as_json(found: history.Found) -> Json:
    return {
        "id": found.step.id,
        "short_id": short_step_id(found.step.id),
        "kind": found.step.kind,
        "title": found.step.title,
        "at": datetime.fromtimestamp(found.step.began_at, UTC).isoformat(),
        "project": scope.shown(found.project, found.project),
        "is_undone": found.status == "undone",
        "is_partly_undone": found.status == "partial",
        "files": [
            {"path": scope.shown(change.path, found.project), "kind": change.kind}
            for change in reports.for_people(found.changes)
        ],
        "staged": [
            {"path": scope.shown(path, found.project), "blob": blob}
            for path, blob in found.staged.items()
        ],
    }


def _title(say: Words, step: journal.Step) -> str:
    if step.kind == journal.BETWEEN:
        return say("undo_command.between")
    title = shorten(_plain(step.title), 100)
    return say("undo_command.an_undo", title=title) if step.kind == journal.UNDO else title


def _when(step: journal.Step) -> str:
    return datetime.fromtimestamp(step.began_at).strftime("%Y-%m-%d %H:%M:%S")


def _path(path: bytes, found: history.Found) -> str:
    return _plain(scope.shown(path, found.project))


def _plain(text: str) -> str:
    return escape_invisible(text, lines=False)


def _post(path: str, body: Json, seconds: float = 60) -> Json:
    from yourcall.client.http import Api

    with Api(*find_server(), timeout=seconds) as api:
        reply: Json = api.call("POST", path, body)
        return reply


def _listen() -> None:
    def post(path: str, body: Json) -> Json | None:
        try:
            return _post(path, body)
        except Unavailable:
            return None

    _post("/undos/next", {"machine_id": limits.machine_id()})  # to fail now on a wrong token
    click.echo(words()("undo_command.listening", url=find_server()[0]))
    while True:
        listener.listen(post, lambda: True)


def check_store() -> Iterator[Finding]:
    """For `doctor`."""
    path = limits.store_folder()
    try:
        limit, days = limits.max_store_size(), limits.max_age_seconds() / 86400
        limits.listen_seconds()
    except ValueError as error:
        yield finding("failed", "as_said", text=str(error))
        return
    facts = {"path": path, "limit": f"{limit / 2**20:g}", "days": f"{days:g}"}
    if not limit:
        yield finding("warning", "undo_off")
    elif not (count := len(limits.project_files())):
        yield finding("ok", "undo_empty", **facts)
    else:
        size = f"{limits.store_size() / 2**20:.1f}"
        yield finding("ok", "undo_store", size=size, count=count, **facts)
        if limits.free_disk_space() <= 0:
            yield finding("warning", "undo_no_space", path=path)
        if os.stat(path).st_mode & 0o077:
            yield finding("warning", "undo_open", path=path)
