"""The folder in which each of a script's commands runs."""

import re
from collections.abc import Iterator

from yourcall.policy.shell.calls import Call
from yourcall.policy.shell.effects import ShellContext
from yourcall.policy.shell.syntax import Command
from yourcall.policy.site import MAX_PATH_LENGTH

_STOPS_ON_ERROR = re.compile(r"set (?:-\w*e|-o errexit)")
_GIVES_UP = ("exit", "return", "die", "continue", "break")
_MAX_LOOKED_BACK = 200


def change(shell: ShellContext, call: Call) -> None:
    target = call.operands[0] if call.operands else "~" if call.words == ["cd"] else None
    if call.program.name == "popd" and shell.pushed:
        moved, shell.pushed = shell.pushed[-1], shell.pushed[:-1]
    elif target in ("-", "$OLDPWD"):
        moved = shell.previous
    else:
        moved = shell.path(target) if target else "$OLDPWD"
    if call.words[0] == "pushd":
        shell.pushed = *shell.pushed[-20:], shell.directory
    shell.previous = shell.directory
    shell.directory = moved if len(moved) < MAX_PATH_LENGTH // 8 else "$OLDPWD"


def with_failed_changes(shell: ShellContext, commands: list[Command]) -> Iterator[Command]:
    """The commands. Where the script would go on after a failed `cd`, that `cd` is taken back."""
    before: str | None = None  # the folder before the `cd` of this chain of `&&`
    stops_on_error = False
    for at, command in enumerate(commands):
        start = shell.directory
        calls = len(shell.report.calls)
        yield command
        stops_on_error |= bool(_STOPS_ON_ERROR.match(" ".join(command.words[:3])))
        if before is None and command.words[:1] in (["cd"], ["pushd"]):
            before, earlier = start, shell.report.calls[max(0, calls - _MAX_LOOKED_BACK) : calls]
        if before is None or command.then in ("&&", "|"):
            continue
        following = commands[at + 1 : at + 2]
        is_handled = command.then == "||" and any(map(_gives_up, following))
        goes_on = any(each.words or each.group for each in following)
        if goes_on and not (stops_on_error or is_handled) and _is_missing(shell, earlier):
            shell.directory = before
        before = None


def _gives_up(command: Command) -> bool:
    return any(each.words[:1] and each.words[0] in _GIVES_UP for each in command.group or [command])


def _is_missing(shell: ShellContext, earlier: list[Call]) -> bool:
    """The latest command that names the folder is taken to make it, unless it removes it."""
    name = shell.directory.rpartition("/")[2]
    for call in reversed(earlier):
        if any(name in word.removesuffix(".git").split("/") for word in call.words[1:20]):
            if call.program.kind == "rm":
                return True
            if "only_reads" not in call.effects:
                return False
    return bool(name) and not shell.is_contained and shell.lookup.is_missing(shell.directory)
