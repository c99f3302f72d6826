"""Reading the CSV files that Chrome and Bitwarden export. No message repeats a cell."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, TypedDict

from yourcall.model.errors import Invalid, TooLarge
from yourcall.model.origins import typed_origin
from yourcall.model.values import convert
from yourcall.vault.contents import checked_totp
from yourcall.vault.entries import NewEntry

MAX_LOGINS = 20_000
_NEEDED = {"url", "username", "password"}
_LINES_ABOVE_HEADER = 10
Cause = Literal["not_a_login", "no_password", "no_site", "bad_totp", "too_long", "columns"]


class Remark(TypedDict):
    """Why a line was left out; or with `bad_totp`, why it has no one-time codes."""

    line: int
    cause: Cause


@dataclass
class Export:
    logins: list[NewEntry] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)


def read(content: bytes) -> Export:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid("The file is not in UTF-8. Export it again.", why="not_utf8") from None
    export = Export()
    for line, row in _rows(text):
        if cause := _take(row, export.logins) if row else "columns":
            export.remarks.append({"line": line, "cause": cause})
        if len(export.logins) + len(export.remarks) > MAX_LOGINS:
            message = f"One import takes at most {MAX_LOGINS} logins. Split the file."
            raise TooLarge(message, why="too_many_logins", most=MAX_LOGINS)
    return export


def _rows(text: str) -> Iterator[tuple[int, dict[str, str] | None]]:
    """Each with the line that it starts on. None is a row whose cells overrun the header."""
    lines = io.StringIO(text, newline="")
    above, delimiter, names, is_padded = _header(lines)
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=is_padded)
    line = above + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                fits = not any(cell.strip() for cell in cells[len(names) :])
                yield line, dict(zip(names, cells, strict=False)) if fits else None
            line = above + reader.line_num + 1
    except csv.Error as error:
        message = f"Line {line} is not valid CSV: {error}. Nothing was imported."
        raise Invalid(message, why="bad_csv", line=line) from None


def _header(lines: io.StringIO) -> tuple[int, str, list[str], bool]:
    """Last, whether a space follows each of its delimiters. Else a password may begin with one."""
    for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER), 1):
        for delimiter in ",;\t|":
            names = [_column(cell) for cell in line.split(delimiter)]
            if set(names) >= _NEEDED:
                return number, delimiter, names, line.count(f"{delimiter} ") == len(names) - 1
    raise Invalid(
        "This is not a CSV export of Chrome or Bitwarden: its first line must name the columns "
        "url, username and password, or login_uri, login_username and login_password.",
        why="not_an_export",
    )


def _column(cell: str) -> str:
    name = cell.strip().strip('"').strip().lower().replace(" ", "_").removeprefix("login_")
    return {"uri": "url", "collections": "folder"}.get(name, name)


def _take(row: dict[str, str], logins: list[NewEntry]) -> Cause | None:
    def cell(name: str) -> str:
        return row.get(name, "").strip()

    if cell("type").lower() not in ("", "login"):
        return "not_a_login"
    if not row.get("password"):
        return "no_password"
    if not (origins := _origins(cell("url"), several="type" in row)):
        return "no_site"
    cause: Cause | None = None
    try:
        totp = cell("totp") and checked_totp(cell("totp"))
    except Invalid:
        totp = ""
        cause = "bad_totp"
    login = {"username": cell("username"), "password": row["password"], "totp": totp}
    name, folder = (cell(each).replace("\0", "")[:200] for each in ("name", "folder"))
    labels = {"name": name or None, "tags": [folder] if folder else []}
    try:
        logins += [convert(login | labels | {"site": origin}, NewEntry) for origin in origins]
    except Invalid:
        return "too_long"
    return cause


def _origins(cell: str, *, several: bool) -> list[str]:
    """Bitwarden lists a login's addresses as a row of CSV within the cell."""
    addresses = next(csv.reader([" ".join(cell.split())])) if several and cell else [cell]
    # What follows a comma in one unquoted address is no further site.
    sites = [each for at, each in enumerate(addresses) if not at or "." in each or "://" in each]
    return [*dict.fromkeys(filter(None, map(typed_origin, sites)))]
