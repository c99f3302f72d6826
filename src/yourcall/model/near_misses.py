"""Whether what an operator wrote in a rule may have been meant for this, though it does not match.

A near miss only ever leads to a question.
"""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

_MIN_MISTYPED_LENGTH = 3
_ALTERNATIVES = re.compile(r"\s*[,|，]\s*")


def is_near_text(pattern: str, text: str) -> bool:
    """In another letter case, or read as a glob, a regular expression or a list."""
    folded = text.strip().casefold()
    return any(fnmatchcase(folded, glob) for glob in _as_globs(pattern.casefold()))


@lru_cache(256)
def _as_globs(pattern: str) -> list[str]:
    """Globs, since a regular expression could be made to backtrack by an agent's text."""
    if group := re.search(r"\(([^()]*\|[^()]*)\)", pattern[:200]):
        before = pattern[: group.start()]
        after = pattern[group.end() :]
        parts = [before + each + after for each in group[1].split("|")]
    else:
        parts = _ALTERNATIVES.split(pattern)
    globs = [pattern]
    for part in parts[:100]:
        part = re.sub(r"\.[*+]|%", "*", part.strip().removeprefix("^").removesuffix("$"))
        globs.append(part.replace("\\.", "."))
    return globs


@lru_cache(4096)
def is_near_name(written: str, name: str) -> bool:
    """Both are folded. Also with a prefix, other punctuation, or a slip of one letter."""
    if is_near_text(written, name) or name in written.split():
        return True
    own = _letters(written)
    bare = name.rpartition(".")[2]
    if own in (_letters(name), _letters(bare)) and "*" not in written:
        return True
    # `Orders.cancel` is another action than `Plans.cancel`, but `shop.refund` may be `refund`.
    if "." not in name and re.split(r"\.|:|/|__", written)[-1] == name:
        return True
    if re.split(r":|/|__", name)[-1] == written:
        return True
    return "*" not in written and _is_mistyped(own, _letters(bare))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def _is_mistyped(one: str, other: str) -> bool:
    """A changed letter is left out: `get_user` is not a slip for `set_user`."""
    shorter, longer = sorted((one, other), key=len)
    if len(shorter) < _MIN_MISTYPED_LENGTH or len(longer) - len(shorter) > 1:
        return False
    if len(shorter) < len(longer):
        return any(longer[:at] + longer[at + 1 :] == shorter for at in range(len(longer)))
    swapped = (one[:at] + one[at + 1] + one[at] + one[at + 2 :] for at in range(len(one) - 1))
    return other in swapped
