"""What a command, or a script that it starts, does with its standard input."""

import re
from typing import Literal

from yourcall.model.evidence import Evidence
from yourcall.policy.findings import Report
from yourcall.policy.lookup import Lookup
from yourcall.policy.shell.calls import Call
from yourcall.policy.shell.effects import DOWNLOADED
from yourcall.policy.shell.walk import read_shell
from yourcall.policy.site import Site

_GIVE_STATEMENTS = ("-c", "-e", "-f", "--command", "--execute", "--eval", "--file", "--version")
_NAMES_INPUT = re.compile(r"(?i)stdin\b|\b(?:file)?input\(|/dev/fd/0")
_TAKE_A_PATTERN = ("grep", "sed", "awk", "jq")


def use_of_input(command: str, evidence: Evidence | None = None) -> Literal["runs", "reads"] | None:
    """A database client says so by its words. Any other runs it if policy objects to a download."""
    piped = _read(f"curl example.org | {command}", evidence)
    given = [it for it in piped.calls if it.stdin == DOWNLOADED]
    if clients := [it for it in given if it.program.kind in ("sql", "lines", "code")]:
        if not all(map(_has_statements, clients)):
            return "runs"
    elif any(it.program.kind == "xargs" for it in given):
        return "runs"
    reasons = [it.reason for it in piped.findings]
    if reasons.count("runs_download") > _downloads_run(command, evidence):
        return "runs"
    texts = [command, *(script.text for script in piped.lookup.evidence.scripts.values())]
    return "reads" if any(map(_reads, given)) or any(map(_NAMES_INPUT.search, texts)) else None


def runs_pipe(command: str, path: str) -> bool:
    """Whether it runs what a shell has put at this path for `<(…)`."""
    given = _read(command.replace(path, "<(curl example.org)"), None)
    findings = [*given.findings, *_read(command, None).findings]
    return any(it.reason == "runs_download" or it.what == path for it in findings)


def _read(script: str, evidence: Evidence | None) -> Report:
    report = Report(Site(), lookup=Lookup(evidence))
    read_shell(report, script)
    return report


def _downloads_run(command: str, evidence: Evidence | None) -> int:
    return sum(it.reason == "runs_download" for it in _read(command, evidence).findings)


def _has_statements(client: Call) -> bool:
    if "-" in client.words or any("/dev/stdin" in word for word in client.words):
        return False
    is_operand = any(" " in it and "=" not in it.partition(" ")[0] for it in client.operands)
    is_operand |= client.program.kind == "lines" and bool(client.operands)
    return is_operand or client.has(*_GIVE_STATEMENTS)


def _reads(call: Call) -> bool:
    name = call.program.name
    if name == "read" and call.has("-u"):  # from another descriptor
        return False
    if name in ("read", "mapfile", "readarray", "tee", "tr") or {"-", "@-"} & {*call.words}:
        return True
    files = call.operands[1:] if name in _TAKE_A_PATTERN else call.operands
    return not files and (call.program.kind == "filter" or name in _TAKE_A_PATTERN)
