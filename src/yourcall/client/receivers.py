"""What an action's body changes in its own object, which a replay must change too.

The object is part of what identifies a call. Left as it was, it would make each later call look
new, and so run again.
"""

from typing import Any

from yourcall.client import type_notes
from yourcall.client.signature import codec_of, shown
from yourcall.model.errors import Invalid
from yourcall.model.values import Json


def state_of(receiver: Any) -> Any:
    """Its JSON. None for a plain function, and for an object that has none."""
    try:
        return None if receiver is None else shown(receiver)
    except Invalid:
        return None


def replay_change(receiver: Any, change: Json) -> None:
    """Set the fields that differ between the states `before` and `after`."""
    if state_of(receiver) == change["after"]:
        return
    if hasattr(receiver, "__yourcall__") or not type_notes.has_fields(receiver):
        raise Invalid(
            "It changed what its object's `__yourcall__()` returns, and a replay cannot. "
            "Return only what never changes, such as a name."
        )
    kind: type = type(receiver)
    codec = codec_of(kind)
    _changed(receiver, codec.load(change["before"]), codec.load(change["after"]))


def _changed(present: Any, before: Any, after: Any) -> Any:
    """`present` with that change, made in place where it can be, since others may share it."""
    if before == after:
        return present
    if not (type(present) is type(before) is type(after)):
        return after
    if type_notes.has_fields(present):
        own = type_notes.fields_of(present)
        old = type_notes.fields_of(before)
        for name, value in type_notes.fields_of(after).items():
            object.__setattr__(present, name, _changed(own.get(name), old.get(name), value))
        return present
    if isinstance(present, list):
        present[:] = [*present, *after[len(before) :]] if after[: len(before)] == before else after
        return present
    if isinstance(present, dict):
        after = {key: _changed(present.get(key), before.get(key), it) for key, it in after.items()}
    if isinstance(present, dict | set):
        present.clear()
        present.update(after)
        return present
    return after
