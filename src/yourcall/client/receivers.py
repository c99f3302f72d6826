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
    before = type_notes.fields_of(codec.load(change["before"]))
    for name, value in type_notes.fields_of(codec.load(change["after"])).items():
        if name not in before or value != before[name]:
            object.__setattr__(receiver, name, value)
