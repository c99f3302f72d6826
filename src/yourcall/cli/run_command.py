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
from yourcall.model.secret_patterns import hide, is_opaque
from yourcall.model.values import convert, derived_id
from yourcall.policy.shell.effects import PIPE
from yourcall.policy.shell.inputs import runs_pipe, use_of_input

_MAX_READ = 100_000  # bytes of an input
_MAX_PIPED_DATA = 2**28  # the pipe may never end, as from `yes`
_QUIET_SECONDS = 5
_WRAPPERS = ("timeout", "time", "sudo", "doas", "flock", "uv", "uvx", "poetry", "doppler", "op")


class Command(NamedTuple):
    argv: tuple[str, ...]
    text: str  # as it is judged and shown
    stdin: IO[bytes] | None = None  # a copy of its input, if that has been read
    is_input_shown: bool = False  # or else the text has only its digest
    runs_unseen_input: bool = False
    document: str = ""  # the lines of the text that hold its input
    variables: tuple[str, ...] = ()  # that the text assigns to
    comment: str = ""  # in the text, about what is bound but not shown

    def checked_edit(self, edited: str) -> str:
        """An edit in or after the comment would be ignored, though it reads as if it counted."""
        has_comment = self.comment and " ".join(self.comment.split()[:2]) in edited
        lines = (line.rstrip() for line in edited.split("\n"))
        if has_comment and not any(line.endswith(self.comment) for line in lines):
            raise ValueError(words()("run.comment_edited"))
        return edited

    @property
    def digest(self) -> str:
        return derived_id(hide(self.text), str(Path.cwd()))


def read_command(argv: tuple[str, ...], *, with_data: bool) -> Command:
    """Input that it runs is always a part of it. `with_data`, so is input that it only reads."""
    gathered = gather({"command": "shell"}, {"command": shlex.join(argv)})
    evidence = convert(gathered.evidence() or {}, Evidence)
    typed, digests = _with_pipes(argv, with_data)
    command = _with_input(argv, typed, evidence, with_data)
    scripts = [file.text for file in evidence.scripts.values()]
    scripts += (it.name for each in evidence.environments.values() for it in each.settings)
    shown, withheld = run_variables.used_by(argv, command.text + command.document, scripts)
    remark = [f"# with {', '.join([*withheld, *digests])}"] if withheld or digests else []
    text = " ".join([*shown, command.text, *remark]) + command.document
    variables = tuple(it.partition("=")[0] for it in shown)
    comment = " ".join([command.comment, *remark]).strip()
    return command._replace(text=text, variables=variables, comment=comment)


def _with_pipes(argv: tuple[str, ...], with_data: bool) -> tuple[str, list[str]]:
    """The command with the text of each `<(…)` that it runs, and the digests of the others.

    Data is never shown, since this is how a script keeps a secret out of its arguments.
    """
    words, digests = [*map(shlex.quote, argv)], []
    for at, word in enumerate(argv):
        start, equals, path = word.rpartition("=")
        if not ((found := PIPE.fullmatch(path)) and _is_readable_pipe(int(found[1]))):
            continue
        is_run = runs_pipe(shlex.join(argv), path)
        if not (is_run or with_data):
            continue
        with open(int(found[1]), "rb", closefd=False) as pipe:
            copy = _copy_of(pipe, is_limited=True)
        size, digest, text = _contents(copy)
        os.dup2(copy.fileno(), int(found[1]))
        os.lseek(int(found[1]), 0, os.SEEK_SET)
        if is_run and text is not None:
            before = shlex.quote(start + equals) if equals else ""
            words[at] = f"{before}<(printf %s {shlex.quote(text)})"
        else:
            digests.append(f"{size} bytes in {path} {run_variables.fingerprint(digest)}")
    return " ".join(words), digests


def _is_readable_pipe(descriptor: int) -> bool:
    try:
        os.read(descriptor, 0)
        return descriptor > 2 and stat.S_ISFIFO(os.fstat(descriptor).st_mode)
    except OSError:
        return False


def _with_input(argv: tuple[str, ...], typed: str, evidence: Evidence, with_data: bool) -> Command:
    if not sys.stdin or stat.S_ISCHR(os.fstat(0).st_mode):  # a terminal, or /dev/null
        return Command(argv, typed)
    use = use_of_input(typed, evidence)
    # A file that has been read from is that of a loop around this call.
    is_own_file = sys.stdin.seekable() and sys.stdin.buffer.tell() == 0
    is_own_data = is_own_file if sys.stdin.seekable() else use or _is_own_pipe()
    if not (use == "runs" or (with_data and is_own_data)):
        return Command(argv, typed)
    copy = _copy_of(sys.stdin.buffer, is_limited=use != "runs" and not sys.stdin.seekable())
    size, digest, text = _contents(copy)
    if text is None or (use != "runs" and _may_be_password(text)):
        what = f"SHA-256 {digest}" if size > _MAX_READ else run_variables.fingerprint(digest)
        comment = f"# {size} bytes, {what}"
        summary = f"{typed} < /dev/stdin {comment}"
        return Command(argv, summary, copy, runs_unseen_input=use == "runs", comment=comment)
    end = f"EOF_{digest}" if "EOF" in text else "EOF"
    document = "\n{}\n{}".format(text.removesuffix("\n"), end) if size else ""
    typed += f" <<'{end}'" if size else ""
    return Command(argv, typed, copy, is_input_shown=True, document=document)


def _is_own_pipe() -> bool:
    """As in `a | yourcall run`. One that the caller holds too may be a loop's, or may never end."""
    own = os.fstat(0)
    caller = Path(f"/proc/{os.getppid()}")
    try:
        while (caller / "comm").read_text().strip() in _WRAPPERS:
            parent = (caller / "stat").read_text().rpartition(")")[2].split()[1]
            caller = caller.with_name(parent)
        held = {*map(os.readlink, (caller / "fd").iterdir())}
    except OSError:  # only Linux says
        return False
    return stat.S_ISFIFO(own.st_mode) and f"pipe:[{own.st_ino}]" not in held


def _may_be_password(text: str) -> bool:
    """Also one that is repeated, follows the old one, or comes after a user's name and a colon."""
    words = text.split()
    if len({*words}) == 1:
        return not words[0].startswith(('{"', '[{"'))
    lines = [line for line in text.splitlines() if len(line.split()) == 1]
    likely = lines if len(words) <= 4 else [line for line in lines if line.count(":") == 1]
    return any(is_opaque(line.strip().rpartition(":")[2]) for line in likely)


def _contents(copy: BufferedRandom) -> tuple[int, str, str | None]:
    """Its size, its digest, and its text if that can be shown whole."""
    size = copy.tell()
    copy.seek(0)
    digest = hashlib.file_digest(copy, "sha256").hexdigest()[:16]
    copy.seek(0)
    text = copy.read(_MAX_READ).decode("utf-8-sig", errors="replace")
    copy.seek(0)
    return size, digest, None if size > _MAX_READ or "\0" in text or "\ufffd" in text else text


def _copy_of(source: IO[bytes], *, is_limited: bool) -> BufferedRandom:
    if os.name == "posix" and not select.select([source], [], [], _QUIET_SECONDS)[0]:
        click.echo(f"yourcall: {words()('run.waits_for_input')}", err=True)
    copy = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as the process
    while chunk := source.read(2**20):
        copy.write(chunk)
        if is_limited and copy.tell() > _MAX_PIPED_DATA:
            raise TooLarge(
                "More than 256 MB is piped in. With --key or --ask, give the input as a file.",
                why="run_input_too_large",
            )
    return copy
