"""Keeps a secret that an agent wrote into a command or a file out of the ledger.

It becomes one of the goal's credentials. So it is sealed in the vault and masked in all that the
goal records, while policy, approvals and the call itself still get the true value.
"""

import json
import re
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Any

from yourcall.ledger.secrets.credentials import store_credentials
from yourcall.model import secret_patterns, stated_secrets
from yourcall.model.actions import Action, Meaning
from yourcall.model.conditions import values_at
from yourcall.model.errors import TooLarge, VaultLocked
from yourcall.model.goals import Goal
from yourcall.model.masks import map_strings, masked_ids
from yourcall.model.secret_files import is_secret_file
from yourcall.model.values import Json
from yourcall.store.transaction import Transaction
from yourcall.store.writer import NeedsPrecompute

_MODEL_TURN = "model.turn"
_MAX_SEPARATE = 50  # in one goal. Further ones are sealed together, since each is searched for
_MAX_AT_ONCE = 2000
_MAX_TOGETHER = 500
_MIN_LINE_LENGTH = 8  # a shorter line of a credential is not masked by itself
_MAX_INLINE_LENGTH = 2**16
_MAX_CACHED = 256
_LABELS = ("name", "key", "label", "element", "selector")
_PROSE_FILES = (".md", ".txt", ".rst")
_KIND_OF_CONTROL = re.compile(r"(?i) (?:field|input|(?:text ?)?box)$")
_LABELLED = ("value", "text")
_WORD = re.compile(r"""[^\s"'`<>|;&,:=()\\]+""")
_SUBSTITUTION = re.compile(r"\bs([/|#])(.{0,200}?)\1(.{0,500}?)\1")
_searched: OrderedDict[bytes, list[secret_patterns.Secret]] = OrderedDict()  # positions, not values


def seal(tx: Transaction, goal: Goal, value: object) -> None:
    """Seal the secrets in a JSON value that the goal does not know yet."""
    _seal(tx, goal, _secrets_in(value))


def seal_prose(tx: Transaction, goal: Goal, value: object) -> None:
    """As `seal`, for what an agent says, where a sentence may give a password."""
    _seal(tx, goal, _stated_in(value) | _secrets_in(value))


def seal_named(tx: Transaction, goal: Goal, secrets: list[str]) -> None:
    """Those that the agent itself says are secret."""
    if secrets:
        _seal(tx, goal, dict.fromkeys(secrets, "secret"))


def seal_call(
    tx: Transaction, goal: Goal, arguments: Json, judged_by: dict[str, Meaning], why: str | None
) -> None:
    found = _secrets_by_place(arguments, judged_by) | dict(_secrets_by_name(arguments))
    _seal(tx, goal, _stated_in(why) | found | _secrets_in([arguments, why]))


def seal_outcome(
    tx: Transaction, goal: Goal, action: Action, result: Any, error: str | None
) -> None:
    """An outcome is recorded whatever it holds, and even if the vault is locked."""
    if error:
        with suppress(VaultLocked, TooLarge):
            seal(tx, goal, error)
    if action.name == _MODEL_TURN:  # it is recorded before the commands in it are proposed
        with suppress(LookupError, TypeError, AttributeError, ValueError, VaultLocked, TooLarge):
            calls = [part.get("args") for part in result["messages"][-1]["parts"]]
            seal(tx, goal, [json.loads(it) if isinstance(it, str) else it for it in calls])


def _seal(tx: Transaction, goal: Goal, found: dict[str, str]) -> None:
    if len(found) > _MAX_AT_ONCE:
        raise TooLarge(
            f"It holds {len(found)} secrets, and at most {_MAX_AT_ONCE} can be kept out of the "
            "record. Pass a reference to the data instead."
        )
    new = [secret for secret in found if not _is_known(tx, goal, secret)]
    if not new or goal.has_ended:
        return
    room = max(1, _MAX_SEPARATE - len(goal.secret_ids or ()))
    together = [each for each in new[room:] if len(each) >= _MIN_LINE_LENGTH and "\n" not in each]
    for secret in sorted(set(new).difference(together)):
        store_credentials(tx, goal, {found[secret]: secret})
    for start in range(0, len(together), _MAX_TOGETHER):
        store_credentials(tx, goal, {"secrets": "\n".join(together[start : start + _MAX_TOGETHER])})


def _stated_in(value: object) -> dict[str, str]:
    texts: list[str] = []
    map_strings(value, texts.append)
    text = "\n".join(texts)[:_MAX_INLINE_LENGTH]
    return dict.fromkeys(stated_secrets.passwords_in(text), "password")


def _secrets_by_place(arguments: Json, judged_by: dict[str, Meaning]) -> dict[str, str]:
    """Those with no name beside them: in a file of secrets, or in an edit of just one value."""

    def texts(*meanings: Meaning) -> list[str]:
        names = (name for name, meaning in judged_by.items() if meaning in meanings)
        paths = ((name,) if name in arguments else tuple(name.split(".")) for name in names)
        values = (value for path in paths for value in values_at(arguments, path))
        return [value[:_MAX_INLINE_LENGTH] for value in values if isinstance(value, str)]

    found: dict[str, str] = {}
    if any(path.lower().endswith(_PROSE_FILES) for path in texts("path")):
        found |= _stated_in(texts("content", "replaces"))
    is_for_secrets = any(map(is_secret_file, texts("path")))
    for text in texts("content", "replaces"):
        if is_for_secrets:
            found |= secret_patterns.settings_in(text)
        elif secret_patterns.is_opaque(value := secret_patterns.bare(text)):  # an edit of one value
            found[value] = "secret"
    for text in texts("shell"):
        words = _WORD.findall(text)
        may_write = ">" in text or "tee" in words
        values = words if may_write and any(map(is_secret_file, words)) else []
        if "sed" in words or "perl" in words:
            values = [*values, *(it for _, *sides in _SUBSTITUTION.findall(text) for it in sides)]
        values = [secret_patterns.bare(each).rpartition("=")[2] for each in values]
        found |= dict.fromkeys(filter(secret_patterns.is_opaque, values), "secret")
    return found


def _secrets_by_name(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each with its name, as in `{"api_key": …}` or `{"name": "Password", "value": …}`."""
    if isinstance(value, dict):
        labels = (it for key in _LABELS if isinstance(it := value.get(key), str))
        plain = (_KIND_OF_CONTROL.sub("", it[-100:]) for it in labels)
        label = next(filter(secret_patterns.is_secret_name, plain), None)
        for key, item in value.items():
            yield from _secrets_by_name(item, label if label and key in _LABELLED else key)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_by_name(item, name)
    elif isinstance(value, str) and secret_patterns.is_secret_value(name, value):
        yield value, name


def _secrets_in(value: object) -> dict[str, str]:
    """Their names, by value. A long text is searched off the writer, and the command runs again."""
    texts: list[str] = []
    map_strings(value, texts.append)
    text = "\n;".join(texts)  # which no secret spans
    if len(text) <= _MAX_INLINE_LENGTH:
        found = secret_patterns.find(text)
    elif (key := sha256(text.encode(errors="replace")).digest()) in _searched:
        found = _searched[key]
    else:
        raise NeedsPrecompute(partial(_search, key, text))
    return {text[each.start : each.end]: each.name for each in found}


def _search(key: bytes, text: str) -> None:
    _searched[key] = secret_patterns.find(text)
    if len(_searched) > _MAX_CACHED:
        _searched.popitem(last=False)


def _is_known(tx: Transaction, goal: Goal, secret: str) -> bool:
    """A known secret may be only a part of this one."""
    masked = tx.mask(goal, secret)
    return (
        bool(masked_ids(masked)) and masked.startswith("«") and masked.index("»") == len(masked) - 1
    )
