"""A command together with the input and the variables that decide what it does."""

import hashlib
import os
import select
import shlex
import stat
import sys
import tempfile
from io import BufferedRandom
from pathlib import Path
from typing import IO, NamedTuple

import click

from yourcall.cli import run_variables
from yourcall.cli.terminal import words
from yourcall.evidence import gather
from yourcall.model.errors import TooLarge
from yourcall.model.evidence import Evidence
from yourcall.model.secret_patterns import hide
from yourcall.model.values import convert, derived_id
from yourcall.policy.shell.inputs import use_of_input

_MAX_READ = 100_000  # bytes of an input
_MAX_PIPED_DATA = 2**28  # the pipe may never end, as from `yes`
_QUIET_SECONDS = 5


class Command(NamedTuple):
    argv: tuple[str, ...]
    text: str  # as it is judged and shown
    stdin: IO[bytes] | None = None  # a copy of its input, if that has been read
    is_input_shown: bool = False  # or else the text has only its digest
    runs_unseen_input: bool = False
    document: str = ""  # the lines of the text that hold its input
    variables: tuple[str, ...] = ()  # that the text assigns to

    @property
    def digest(self) -> str:
        return derived_id(hide(self.text), str(Path.cwd()))


def read_command(argv: tuple[str, ...], *, with_data: bool) -> Command:
    """Input that it runs is always a part of it. `with_data`, so is input that it only reads."""
    gathered = gather({"command": "shell"}, {"command": shlex.join(argv)})
    evidence = convert(gathered.evidence() or {}, Evidence)
    command = _with_input(argv, evidence, with_data)
    scripts = [file.text for file in evidence.scripts.values()]
    shown, withheld = run_variables.used_by(argv, command.text + command.document, scripts)
    remark = [f"# with {', '.join(withheld)}"] if withheld else []
    text = " ".join([*shown, command.text, *remark]) + command.document
    return command._replace(text=text, variables=tuple(it.partition("=")[0] for it in shown))


def _with_input(argv: tuple[str, ...], evidence: Evidence, with_data: bool) -> Command:
    typed = shlex.join(argv)
    if not sys.stdin or stat.S_ISCHR(os.fstat(0).st_mode):  # a terminal, or /dev/null
        return Command(argv, typed)
    use = use_of_input(typed, evidence)
    # A file that has been read from is that of a loop around this call.
    is_own_file = sys.stdin.seekable() and sys.stdin.buffer.tell() == 0
    is_own_data = is_own_file if sys.stdin.seekable() else use
    if not (use == "runs" or (with_data and is_own_data)):
        return Command(argv, typed)
    copy = _copy_of_input(is_limited=use != "runs" and not sys.stdin.seekable())
    size = copy.tell()
    copy.seek(0)
    digest = hashlib.file_digest(copy, "sha256").hexdigest()[:16]
    copy.seek(0)
    text = copy.read(_MAX_READ).decode("utf-8-sig", errors="replace")
    copy.seek(0)
    may_be_password = use != "runs" and size < _MAX_READ and len(text.split()) == 1
    if size > _MAX_READ or "\0" in text or "\ufffd" in text or may_be_password:
        what = run_variables.fingerprint(text) if may_be_password else f"SHA-256 {digest}"
        summary = f"{typed} < /dev/stdin # {size} bytes, {what}"
        return Command(argv, summary, copy, runs_unseen_input=use == "runs")
    end = f"EOF_{digest}" if "EOF" in text else "EOF"
    document = "\n{}\n{}".format(text.removesuffix("\n"), end) if size else ""
    typed += f" <<'{end}'" if size else ""
    return Command(argv, typed, copy, is_input_shown=True, document=document)


def _copy_of_input(*, is_limited: bool) -> BufferedRandom:
    if os.name == "posix" and not select.select([0], [], [], _QUIET_SECONDS)[0]:
        click.echo(f"yourcall: {words()('run.waits_for_input')}", err=True)
    copy = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as the process
    while chunk := sys.stdin.buffer.read(2**20):
        copy.write(chunk)
        if is_limited and copy.tell() > _MAX_PIPED_DATA:
            raise TooLarge(
                "More than 256 MB is piped in. With --key or --ask, give the input as a file.",
                why="run_input_too_large",
            )
    return copy
