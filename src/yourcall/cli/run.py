"""`run`: one command of a script or a CI job, behind the gate."""

import errno
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Annotated, NoReturn

import click
from pydantic import AfterValidator

from yourcall.cli.run_command import Command, read_command
from yourcall.cli.terminal import explain, words
from yourcall.client.actions import action
from yourcall.client.client import Client
from yourcall.client.goals import Goal
from yourcall.client.http import Api
from yourcall.evidence import texts
from yourcall.model import errors
from yourcall.model.secret_patterns import hide
from yourcall.model.templates import escape_invisible, shorten
from yourcall.model.values import new_id
from yourcall.settings.paths import find_server

# From sysexits.h, which few commands use for themselves.
_STATUSES: dict[type[errors.YourCallError], int] = {
    errors.Unavailable: 69,
    errors.Expired: 76,
    errors.Rejected: 77,
    errors.Forbidden: 77,
    errors.Cancelled: 77,
}
_STILL_WAITING = 75
_OTHER_ERROR = 70
_NOT_EXECUTABLE = 126
_NOT_FOUND = 127
_BY_SIGNAL = 128
_PATIENCE_SECONDS = 10
_STOPPING = (1, 2, 9, 15)  # SIGHUP, SIGINT, SIGKILL and SIGTERM
_ASKED = " --ask"
_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.option("--key", metavar="K", help="Run it at most once for this key, however often called.")
@click.option("--ask", is_flag=True, help="Ask a person even if policy would not.")
@click.option("--wait", type=click.FloatRange(0), metavar="SECONDS", help="Then exit with 75.")
@click.option("--title", help="What it is for, as people will read it.")
@click.option("--team", metavar="NAME", help="If the agent is in several.")
def run(
    command: tuple[str, ...],
    key: str | None,
    ask: bool,
    wait: float | None,
    title: str | None,
    team: str | None,
) -> None:
    """Run COMMAND once policy or a person allows it, and exit with its status.

    If it does not run: 77 rejected or forbidden, 76 expired, 75 still waiting, 69 no server,
    70 any other error.
    """
    if key is not None and not key.strip():
        raise click.UsageError("--key is empty. Is a variable unset?")
    if wait is not None and key is None:
        raise click.UsageError("--wait needs --key, by which a later call finds the answer.")
    for word in command:
        if word != (readable := os.fsencode(word).decode(errors="replace")):
            raise click.UsageError(
                f"The argument {readable!r} is not UTF-8, so nobody could read it."
            )
    _require_startable(command[0])
    title = shorten(hide(title or shlex.join(command)))
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_BY_SIGNAL + number))
    try:
        given = read_command(command, with_data=ask or key is not None)
        with (
            Client(patience=_PATIENCE_SECONDS) as client,
            client.goal(title, key=key and f"run:{key}", wait=wait, team=team) as goal,
        ):
            status = _gated(goal, given, has_key=key is not None, ask=ask)
    except errors.GoalFinished as ended:
        status = _recorded_status(ended, given.digest)
    except errors.Pending as pending:
        said = "run.may_have_run" if pending.may_have_run else "run.still_waiting"
        _fail(words()(said, url=pending.url), _STILL_WAITING)
    except errors.YourCallError as error:
        _refuse(error)
    except KeyboardInterrupt:
        sys.exit(_BY_SIGNAL + signal.SIGINT)
    sys.exit(status)


def _require_startable(program: str) -> None:
    """Otherwise a person would be asked for nothing, and the key would be used up."""
    if (path := shutil.which(program)) is None:
        exists = os.sep in program and Path(program).exists()
        cause = os.strerror(errno.EACCES if exists else errno.ENOENT)
        _fail(f"{program}: {cause}", _NOT_EXECUTABLE if exists else _NOT_FOUND)
    head = texts.read(path, 256) or b""
    start = re.match(rb"#![ \t]*([^ \t\n]+)[^\n]*", head)
    if os.name == "posix" and head and not start and b"\0" not in head:
        _fail(words()("run.no_interpreter", program=program), _NOT_EXECUTABLE)
    if start and start[0].endswith(b"\r"):
        _fail(words()("run.crlf", program=program), _NOT_EXECUTABLE)
    if start and not Path(interpreter := os.fsdecode(start[1])).exists():
        _fail(f"{program}: {interpreter}: {os.strerror(errno.ENOENT)}", _NOT_FOUND)


def _recorded_status(ended: errors.GoalFinished, digest: str) -> int:
    """A goal that has ended cannot be entered again, so its record is read."""
    try:
        with Api(*find_server()) as api:
            steps = api.get(f"/goals/{ended.details['goal_id']}/consequences")["actions"]
    except errors.YourCallError as error:
        _refuse(error)
    results = [step["result"] for step in steps]
    has_status = any(isinstance(each, int) for each in results)
    if ended.details.get("goal_status") != "completed" and not has_status:
        _fail(explain(ended), _STATUSES[errors.Cancelled])
    if digest not in results and digest + _ASKED not in results:
        _refuse(_key_taken())
    status = next((each for each in results if isinstance(each, int)), 0)
    said = "run.tried_before" if status in (_NOT_EXECUTABLE, _NOT_FOUND) else "run.ran_before"
    click.echo(f"yourcall: {words()(said)}", err=True)
    return status


def _key_taken() -> errors.Conflict:
    return errors.Conflict(
        "This key was used for another command, input, variable or folder.", why="run_key_taken"
    )


@action(name="run.note", key="what", intent={"en": "Note the command", "zh": "记录命令"})
def _first(what: str, value: str) -> str:
    """The value that the first call under this key gave."""
    return value


def _gated(goal: Goal, given: Command, *, has_key: bool, ask: bool) -> int:
    has_run = False
    if has_key:
        digest = given.digest
        first = _first("command", digest + (_ASKED if ask else ""))
        if first.removesuffix(_ASKED) != digest:
            raise _key_taken()
        ask = ask or first != digest  # leaving `--ask` out later does not withdraw the request

    @action(
        name="run",
        intent={"en": "Run {command}", "zh": "运行 {command}"},
        outcome={"en": "It ended with exit status {result}.", "zh": "退出状态为 {result}。"},
        judged_by={"command": "shell", "directory": "directory"},
        approval=ask or given.runs_unseen_input or None,
        key=(),
    )
    def execute(command: Annotated[str, AfterValidator(given.checked_edit)], directory: str) -> int:
        nonlocal has_run
        # The gate asks by itself before it repeats what a person had approved at first.
        start = "" if goal.decisions else new_id()
        if has_key and (first := _first("start", start)) and first != start:
            try:
                again = words()("run.again", command=hide(command)[:2000], folder=directory)
                goal.escalate("approval_request", action=again, cut_off=True)
            except errors.AlreadyDone:
                return 0
            except errors.Pending as pending:
                raise errors.Pending(pending.request_id, pending.url, may_have_run=True) from None
        has_run = True
        for decision in goal.decisions:
            noted = decision.conditions or []
            for text in [noted] if isinstance(noted, str) else noted:
                said = words()("run.condition", by=decision.by, text=text)
                click.echo(f"yourcall: {escape_invisible(said)}", err=True)
        if directory != str(Path.cwd()):
            said = words()("run.moved", folder=directory)
            click.echo(f"yourcall: {escape_invisible(said)}", err=True)
        if command == given.text:
            return _exit_status(given.argv, directory, given.stdin, has_key)
        said = words()("run.edited", command=hide(command))
        click.echo(f"yourcall: {escape_invisible(said)}", err=True)
        if given.stdin and given.is_input_shown:  # the edit has replaced it
            given.stdin.truncate(0)
        for name in given.variables:
            if not re.search(rf"\b{name}=", command):  # the edit has taken it out
                os.environ.pop(name)
        shell = "bash" if "<(" in command else "sh"
        return _exit_status((shell, "-c", command), directory, given.stdin, has_key)

    try:
        status: int | None = execute(given.text, str(Path.cwd()))
    except (SystemExit, KeyboardInterrupt):
        if not (has_key or has_run):  # no later call could use the answer
            with suppress(errors.YourCallError), Api(*find_server(), timeout=2) as api:
                api.post(f"/goals/{goal.id}/control", action="cancel")
        raise
    if not has_run:
        click.echo(f"yourcall: {words()('run.ran_before')}", err=True)
    return status or 0  # None if a person said that it had happened


def _exit_status(
    argv: tuple[str, ...], directory: str, stdin: IO[bytes] | None, has_key: bool
) -> int:
    """As a shell would give it. The command has this process's streams."""
    received: set[int] = set()
    with _forwarding_signals(received) as forward_to:
        try:
            # Other descriptors stay open, as for `<(…)`.
            child = subprocess.Popen(argv, stdin=stdin, cwd=directory, close_fds=False)
        except OSError as error:
            click.echo(f"yourcall: {error.filename}: {error.strerror}", err=True)
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE
        forward_to(child)
        code = child.wait()
    status = _BY_SIGNAL - code if code < 0 else code
    # A script that traps the signal may exit with 0 halfway, which its key must not give again.
    if status - _BY_SIGNAL in _STOPPING or (has_key and not received.isdisjoint(_STOPPING)):
        sys.exit(status)  # it was cut off, and has no outcome
    return status


@contextmanager
def _forwarding_signals(
    received: set[int],
) -> Iterator[Callable[["subprocess.Popen[bytes]"], None]]:
    """A signal that comes while the command is starting is kept for it."""
    children: list[subprocess.Popen[bytes]] = []
    early: list[int] = []

    def forward(number: int, frame: object) -> None:
        received.add(number)
        # A terminal sends its keys' signals to the command too.
        is_key = signal.Signals(number).name in ("SIGINT", "SIGQUIT") and _is_in_foreground()
        if not children:
            early.append(number)
        elif not is_key:
            children[0].send_signal(number)

    def forward_to(child: "subprocess.Popen[bytes]") -> None:
        children.append(child)
        for number in early:
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)]
    numbers = [each for each in numbers if signal.getsignal(each) != signal.SIG_IGN]  # as by nohup
    before = {number: signal.signal(number, forward) for number in numbers}
    try:
        yield forward_to
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    for descriptor in range(3):
        with suppress(OSError, AttributeError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return os.name != "posix"


def _refuse(error: errors.YourCallError) -> NoReturn:
    _fail(explain(error), _STATUSES.get(type(error), _OTHER_ERROR))


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"yourcall: {message}", err=True)
    sys.exit(status)
