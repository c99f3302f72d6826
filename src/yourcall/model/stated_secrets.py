"""Finds passwords in prose, such as what people write to an agent, which is stored and shown."""

import re
from collections.abc import Iterator

from yourcall.model import secret_patterns
from yourcall.model.errors import Invalid

_NEAR = 80  # characters
_MENTION = re.compile(
    r"(?<![a-z])(?:pass(?:word|wd|code|phrase)|pwd?|pin|(?:log|sign) ?in (?:with|as))(?![a-z_])"
    r"|密码|密碼|口令|(?P<account>(?<![a-z])(?:login|credentials)\W{0,2}[:：])",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"[!#-&(-9;-_a-~]{6,200}")  # printable ASCII, but for quotes and a colon
# What stands between the mention and a value that is given as the password.
_GIVES = re.compile(
    r"(?:'s| is(?: now)?| was| to|[\s*]*[-:=：]|[是为：]{1,2}|改[成为]了?)?[\s*:：`'\"“]*",
    re.IGNORECASE,
)
_QUOTED_PHRASE = re.compile(r""" is ["“]((?:[a-z]+ ){2,}[a-z]+)["”]""")
_AFTER_A_WORD = ".,*|)"
_IS_SOMETHING_ELSE = re.compile(
    r"[${].*|.*[/(\[=].*|.*[a-z]{3}ed|[A-Z]+(?:-\d+[A-Z]?)+|[a-z]+(?:_[a-z]+)+\d"
)


def refuse(text: str, path: str) -> None:
    """Raises `Invalid` if the text of this field seems to hold a password or a key."""
    if is_in(text):
        raise Invalid(
            "This seems to hold a password or a key, which would be stored as text and shown to a "
            "model. Leave it out, and tell the agent to ask you for it as a credential.",
            why="secret_in_message",
            path=path,
        )


def is_in(text: str) -> bool:
    return any(each.is_likely for each in secret_patterns.find(text)) or any(passwords_in(text))


def passwords_in(text: str) -> Iterator[str]:
    """Those that a sentence or a table gives near a word such as "password"."""
    for mention in _MENTION.finditer(text):
        before = text[max(0, mention.start() - _NEAR) : mention.start()]
        after = text[mention.end() : mention.end() + _NEAR]
        link = _GIVES.match(after)
        given = (
            _TOKEN.match(after, link.end()) if link and link[0] and not mention["account"] else None
        )
        if phrase := _QUOTED_PHRASE.match(after):
            yield phrase[1]
        if given and _may_be_password(token := given[0].rstrip(_AFTER_A_WORD)):
            yield token
        near = (it.strip(_AFTER_A_WORD) for it in _TOKEN.findall(f"{before} {after}"))
        yield from filter(_is_like_a_password, near)


def _may_be_password(token: str) -> bool:
    """Where it is given as one, anything is but a word, a path, a name in code or a standard."""
    is_mixed = len(token) >= 8 and re.search(r"\d", token) and re.search("[A-Za-z]", token)
    return token.isdigit() or bool(is_mixed and not _IS_SOMETHING_ELSE.fullmatch(token))


def _is_like_a_password(token: str) -> bool:
    needed = ("[a-z]", "[A-Z]", r"\d", r"[!@#$%^&]|\d{3}")
    return _may_be_password(token) and all(re.search(each, token) for each in needed)
