"""Turns what a person typed into a form's fields into values."""

import math
import operator
import re
import unicodedata
from collections.abc import Mapping
from copy import deepcopy
from datetime import date, datetime, time
from decimal import Decimal
from itertools import pairwise
from typing import Any

import msgspec

from yourcall.model.decimals import NUMBER
from yourcall.model.errors import Invalid
from yourcall.model.values import Json
from yourcall.story.forms import ABSENT, Field, Path, child

Typed = Mapping[str, str]  # by the field's name. A field that is not named keeps its text


class Unreadable(Invalid):
    """Says what is wrong with the first field. `errors` has that of each, by its name."""

    def __init__(self, errors: dict[str, Invalid]) -> None:
        first = next(iter(errors.values()))
        super().__init__(str(first), **first.details)
        self.errors = errors


def read(form: list[Field], typed: Typed, values: Json | None, *, partial: bool = False) -> Json:
    """`values` with what the person changed; without any, all that the form holds.

    With `partial`, a required field may be left empty.
    """
    edits = [each for each in form if is_changed([each], typed)]
    touched = {each.path[:length] for each in edits for length in range(1, len(each.path) + 1)}
    replaced = {each.path for each in edits if each.is_whole or each.control == "remove"}
    result = _Tree(values)
    errors = {}
    # A container comes before what is in it, and a row is removed after its own field is read.
    for each in sorted(form, key=lambda each: (len(each.path), each.control == "remove")):
        if any(each.path[:length] in replaced for length in range(len(each.path))):
            continue
        try:
            if each.is_whole and each.path in replaced:
                _require_one_edit(each, edits)
            if any(each is edit for edit in edits):
                result.put(each.path, _entered(each, newlines(typed[each.name])))
            elif each.control != "remove" and (each.group is None or each.group in touched):
                _keep(each, result, partial=partial)
        except Invalid as error:
            errors[each.name] = error
    if errors:
        raise Unreadable(errors)
    return result.finished()


def is_changed(form: list[Field], typed: Typed) -> bool:
    return any(
        (text := typed.get(each.name, each.text)) != each.text
        and newlines(text) != newlines(each.text).replace("\0", "\ufffd")  # as a browser sends it
        for each in form
    )


def newlines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


class _Tree:
    """JSON that is written by path. A list's entries keep their indexes until the end."""

    def __init__(self, values: Json | None) -> None:
        self._root = deepcopy(values or {})
        self._lists: list[list[Any]] = []

    def has(self, path: Path) -> bool:
        holder: Any = self._root
        for step in path:
            holder = child(holder, step)
        return holder is not ABSENT

    def put(self, path: Path, value: Any) -> None:
        """`ABSENT` leaves the place empty, but still makes the containers around it."""
        holder: Any = self._root
        for step, following in pairwise(path):
            kind = list if isinstance(following, int) else dict
            if not isinstance(child(holder, step), kind):
                self._set(holder, step, kind())
            holder = holder[step]
        self._set(holder, path[-1], deepcopy(value) if value is not ABSENT else value)

    def _set(self, holder: Any, step: str | int, value: Any) -> None:
        if isinstance(step, int):
            holder += [ABSENT] * (step + 1 - len(holder))
            self._lists.append(holder)
        if isinstance(step, int) or value is not ABSENT:
            holder[step] = value

    def finished(self) -> Json:
        for entries in self._lists:
            entries[:] = [each for each in entries if each is not ABSENT]
        return self._root


def _require_one_edit(whole: Field, edits: list[Field]) -> None:
    length = len(whole.path)
    if any(len(each.path) > length and each.path[:length] == whole.path for each in edits):
        raise _refusal(whole, "edited_twice", "was changed both as JSON and field by field")


def _keep(field: Field, result: _Tree, *, partial: bool) -> None:
    """For a field that the person left as it was."""
    if result.has(field.path):
        return
    value = field.value if field.value is not ABSENT else field.text or ABSENT
    if value is ABSENT and field.required and not (partial or field.is_whole):
        raise _refusal(field, "left_out", "must be filled in")
    result.put(field.path, value)


def _entered(field: Field, text: str) -> Any:
    if field.control == "remove":
        return ABSENT
    is_free = field.control in ("line", "text", "secret") and field.format in ("", "any")
    if text.strip() or (is_free and text and not field.required):
        return _parsed(field, text)
    if field.empty is not ABSENT and not field.required:
        return field.empty
    if field.nullable:
        return None
    if is_free and not field.required:
        return ""
    if field.value is ABSENT and not field.required:
        return ABSENT
    raise _refusal(field, "left_out", "must be filled in")


def _parsed(field: Field, text: str) -> Any:
    if field.control == "secret":
        # The box hides that Enter was pressed after a password. A key file keeps its last break.
        return text if "\n" in text.rstrip("\n") else text.rstrip("\n")
    if field.control == "choice":
        return _chosen(field, text)
    if field.control == "number" or field.format == "decimal":
        return _number(field, text)
    if field.format in ("date", "date-time", "time"):
        return _moment(field, text)
    if field.item:
        is_json = field.item.control == "number" and text.lstrip().startswith("[")
        lines = (line for line in text.split("\n") if line.strip())
        return _json(field, text) if is_json else [_parsed(field.item, line) for line in lines]
    if field.control == "json":
        return _json(field, text)
    if field.format == "any":
        try:
            return _json(field, text)
        except Invalid:
            return text
    return _with_endings_of(field.text, text) if "\r\n" in field.text else text


def _with_endings_of(original: str, edited: str) -> str:
    """A browser sends one kind of line ending, and a text may have two, as a script with a CSV.

    A line that was there keeps its own. Any other gets that of the line at its place.
    """
    old = [
        (line.removesuffix("\r"), "\r\n" if line.endswith("\r") else "\n")
        for line in original.split("\n")[:-1]
    ]
    own = dict(old)
    *lines, last = edited.split("\n")
    endings = (own.get(line) or old[min(at, len(old) - 1)][1] for at, line in enumerate(lines))
    return "".join(map(operator.add, lines, endings)) + last


def _chosen(field: Field, text: str) -> Any:
    bare = text.strip().casefold()
    exact = [each for each in field.choices if each.typed == text]
    near = [it for it in field.choices if bare in (it.typed.casefold(), it.shown.casefold())]
    if exact or near:
        return (exact or near)[0].meant
    listed = ", ".join(each.typed for each in field.choices)
    raise _refusal(field, "not_choice", f"must be one of {listed}")


def _number(field: Field, text: str) -> Any:
    """A decimal stays text, so that none of its digits is lost."""
    bare = _half_width(text)
    if not NUMBER.fullmatch(bare):
        raise _refusal(field, "not_number", "must be a number such as 1234.5, with no commas")
    if field.format == "decimal":
        return bare
    number = int(bare) if bare.lstrip("+-").isdigit() else float(bare)
    if not (math.isfinite(number) and Decimal(repr(number)) == Decimal(bare)):
        raise _refusal(field, "too_many_digits", "has more digits than a number here can hold")
    return field.value if number == field.value else number


def _moment(field: Field, text: str) -> str:
    bare = _half_width(text)
    try:
        if field.format == "date":
            return date.fromisoformat(bare).isoformat()
        if field.format == "time":
            return time.fromisoformat(bare).isoformat()
        moment = datetime.fromisoformat(bare)
        spelt = moment.replace(tzinfo=moment.tzinfo or field.zone).isoformat()
    except ValueError:
        why = f"not_{field.format.replace('-', '_')}"
        raise _refusal(field, why, f"must be a {field.format} in ISO 8601") from None
    return spelt.replace("+00:00", "Z")


def _half_width(text: str) -> str:
    """A Chinese keyboard types full-width digits. Other look-alikes, such as ², stay refused."""
    wide = re.compile("[\uff01-\uff5e]")
    return wide.sub(
        lambda found: unicodedata.normalize("NFKC", found[0]), text.strip().replace("。", ".")
    )


def _json(field: Field, text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        raise _refusal(field, "not_json", "must be valid JSON") from None


def _refusal(field: Field, why: str, said: str) -> Invalid:
    return Invalid(f"{field.name} {said}.", why=why, field=field.label)
