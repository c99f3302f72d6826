"""The built-in rule, for one command: it keeps away from yourcall's server and its home folder."""

import re
from fnmatch import fnmatchcase

from yourcall.policy import paths
from yourcall.policy.shell import streams
from yourcall.policy.shell.calls import Call
from yourcall.policy.shell.effects import ShellContext
from yourcall.policy.site import MAX_PATH_LENGTH, resolve
from yourcall.settings.paths import PRIVATE_FILES

_SEARCHES = ("grep", "rg", "ag", "ack")


def check(shell: ShellContext, call: Call) -> None:
    if call.program.name in ("echo", "printf"):
        return
    for word in call.words[1:]:
        if "/" in word or "$" in word or shell.directory or shell.report.directory:
            path = re.sub(r"^(?:[\w-]+=)?(?:@|file:(?://)?|sqlite:///)?", "", word)
            paths.touch(shell.report, shell.path(path))
        if call.program.name not in _SEARCHES:  # for which it is only a pattern
            name_server(shell, re.sub(r"^[\w-]+=", "", word))
    before = next(iter(shell.report.calls[-2:-1]), None)
    for folder in () if shell.remote else _read_folders(call, before):
        whole = resolve(shell.report.directory, shell.path(folder[-MAX_PATH_LENGTH:]))
        if any(_goes_down(call, way) for way in shell.report.site.ways_home(whole)):
            shell.report.add("own_home_below", folder, call)


def name_server(shell: ShellContext, word: str) -> None:
    if address := shell.report.site.server_in(word):
        shell.report.add("own_server", address)


def _read_folders(call: Call, before: Call | None) -> list[str]:
    """The folders in which the command goes through every file."""
    name = call.program.name
    if call.program.kind == "find":
        return _searched(call, is_read=any(word in streams.FIND_RUNS for word in call.words))
    if call.program.kind == "xargs" and before and before.program.kind == "find":
        return _searched(before, is_read=True)
    is_recursive = call.has("-r", "-R", "--recursive", "--dereference-recursive")
    if name in _SEARCHES and (is_recursive or name != "grep" or "recurse" in call.values("-d")):
        only = [glob for glob in call.values("--include", "-g", "--glob") if glob[:1] != "!"]
        if (only and not _names_private_file(only)) or (name == "rg" and call.has("-t", "--type")):
            return []
        folders = call.operands if call.has("-e", "--regexp", "-f") else call.operands[1:]
        return folders or ["."]
    if name in ("tar", "7z", "zip") and (name != "zip" or is_recursive):
        is_packing = (
            name != "tar" or call.has("-c", "--create") or "c" in "".join(call.words[1:2])[:6]
        )
        return call.operands[1:] if is_packing else []
    if call.program.kind == "copy" and name != "mv" and (is_recursive or call.has("-a")):
        return call.operands[:-1]
    return []


def _searched(find: Call, *, is_read: bool) -> list[str]:
    """Listing every name is harmless. Looking for one of yourcall's files is not."""
    folders = []
    for glob in streams.found(find):
        name = glob.rpartition("/")[2]
        if is_read if name == "*" else _names_private_file([name]):
            folders.append(glob.partition("/*")[0] or "/")
    return folders


def _names_private_file(globs: list[str]) -> bool:
    return any(fnmatchcase(file, glob[:100]) for file in PRIVATE_FILES for glob in globs)


def _goes_down(call: Call, way: list[str]) -> bool:
    """Whether the command enters each of these folders."""
    depth = call.values("-maxdepth", "--max-depth")[:1]
    if depth and depth[0].isdigit() and int(depth[0][:9]) <= len(way):
        return False
    skipped = call.values("--exclude", "--exclude-dir")
    if any(fnmatchcase(name, glob[:100].lower()) for name in way for glob in skipped):
        return False
    shows_hidden = call.has("--hidden", "-.", "-uu", "-uuu", "--unrestricted")
    is_hidden = any(name.startswith(".") for name in way)
    return shows_hidden or not is_hidden or call.program.name not in ("rg", "ag")
