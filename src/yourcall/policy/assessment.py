"""Does this command, SQL or file change need a person?"""

from typing import Literal

from yourcall.model.errors import Invalid
from yourcall.policy import files
from yourcall.policy.findings import Report, Verdict, verdict
from yourcall.policy.shell.walk import read_shell
from yourcall.policy.site import Site
from yourcall.policy.sql import read_sql

Kind = Literal["shell", "sql", "file", "patch"]
MAX_SCRIPT_LENGTH = 2 * 2**20
_ANYWHERE = Site()


def assess(kind: Kind, text: str, content: str | None = None, replaces: str = "") -> Verdict:
    """Judge by the built-in rules alone. Nothing is run, and no file is opened.

    For a `file`, `text` is its path, and `content` is the text that takes the place of `replaces`.
    """
    if not isinstance(text, str):
        raise Invalid(f"`text` must be a string, not {type(text).__name__}.")
    report = Report(_ANYWHERE)
    if kind == "file":
        files.read_change(report, text, content, replaces)
    else:
        read(report, kind, text)
    return verdict(report.findings)


def read(report: Report, kind: str, text: str | list[str]) -> None:
    """A list is the words of a command, or else several texts."""
    texts = [text] if isinstance(text, str) else text
    if kind not in ("shell", "sql", "patch"):
        raise Invalid(f"`kind` must be shell, sql, file or patch, not {kind!r}.")
    if sum(map(len, texts)) > MAX_SCRIPT_LENGTH:
        report.add("too_long")
    elif kind == "shell":
        read_shell(report, text)
    elif kind == "sql":
        report.findings += (finding for each in texts for finding in read_sql(each))
    else:
        files.read_patch(report, "\n".join(texts))
