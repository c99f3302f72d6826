"""Reads SQL of any common dialect, by its tokens: no one grammar takes them all.

Statements need no `;` between them in T-SQL, and nest in blocks and common table expressions. So
each keyword that can begin a risky statement is looked at wherever it stands.
"""

import re
from collections.abc import Iterator
from functools import cache

from yourcall.policy.findings import Finding
from yourcall.policy.rulebook import book

_TOKEN = r"""
    (?P<comment>{comment})
  | (?P<word>[@\#:]*[^\W\d][\w$\#]*|\d+)
  | (?P<string>'(?:[^'{escape}]|''{escaped})*+')
  | (?P<name>"(?:[^"{escape}]{escaped})*+"|`[^`]*+`|\[[\w .$\#-]{{1,128}}\])
  | (?P<dollars>\$(?:[A-Za-z_]\w{{0,60}})?\$)
  | (?P<unclosed>['"`]|/\*(?!!))
  | \S
"""
# Whether `\` escapes a quote, and what begins a comment, depend on the dialect.
_STANDARD, _MYSQL = (
    re.compile(_TOKEN.format(comment=comment, escape=escape, escaped=escaped), re.VERBOSE | re.S)
    for comment, escape, escaped in (
        (r"--[^\n\r]*|/\*(?!!).*?\*/", "", ""),
        (r"(?:--\s|\#\s)[^\n]*|/\*!\d*|/\*.*?\*/", r"\\", r"|\\."),
    )
)
_DIALECT_MATTERS = re.compile(r"""\\['"]|\#\s|/\*!""")
_BARE = re.compile(r"(?P<word>[@#]*\w+)|[;(),.=]")
_CHANGES_ROWS = re.compile(
    r"(?i)(?:^|[;)\n])[ \t(]{0,80}(?:(?:insert|replace|merge)\s{1,9}(?:\w{1,9}\s){0,2}into"
    r"|update\s{1,9}\S{1,200}\s{1,80}(?:\w{1,40}\s){0,2}set|delete\s{1,9}from|load\s{1,9}data"
    r"|\\?copy\s{1,9}[\w.\"]{1,200} ?(?:\([^()]{0,500}\) ?)?from|call(?=\s{1,9}[\w.]{1,200} ?\())\s"
)
_STRING = "'"
_LOOKAHEAD = 16
_DEEPEST = 4
_RUNS_TEXT = {
    "EXEC",
    "EXECUTE",
    "IMMEDIATE",
    "SP_EXECUTESQL",
    "PREPARE",
    "DO",
    "DBLINK_EXEC",
    "GEXEC",
}
_ROUTINES = {"FUNCTION", "PROCEDURE", "PROC", "TRIGGER"}
_DISCARDS = (["DROP", "TABLE"], ["DROP", "TABLE", "IF", "EXISTS"], ["TRUNCATE"], ["DELETE", "FROM"])
_ENDS_UPDATE = {";", "SELECT", "UPDATE", "DELETE", "INSERT", "GO", "END"}


@cache
def _rules(first: bool) -> dict[str, list[tuple[re.Pattern[str], str]]]:
    """By the keyword with which they begin. Each is matched against tokens joined by spaces."""
    found: dict[str, list[tuple[re.Pattern[str], str]]] = {}
    for rule in book("sql")["rule"]:
        for text in rule["match"] if first or "first" not in rule else ():
            keywords, _, rest = text.partition(" ")
            for name, words in book("sql")["terms"].items():
                rest = rest.replace(f"<{name}>", f"(?:{'|'.join(words.split())})")
            pattern = re.compile(f"(?:{rest})(?:(?<![^ ])|(?![^ ]))")  # it ends between tokens
            for keyword in keywords.split("|"):
                found.setdefault(keyword, []).append((pattern, rule["reason"]))
    return found


def read_sql(text: str, depth: int = 0) -> list[Finding]:
    text = text.removeprefix("\ufeff")
    dialects = (_STANDARD, _MYSQL) if _DIALECT_MATTERS.search(text) else (_STANDARD,)
    readings = [tokens for dialect in dialects if (tokens := _tokens(text, dialect)) is not None]
    if not readings or depth > _DEEPEST:  # nothing in it can be trusted to be only a string
        readings = [[found[0] for found in _BARE.finditer(text)]]
    findings: list[Finding] = []
    for tokens in readings:
        runs_text = not _RUNS_TEXT.isdisjoint(token[:20].upper() for token in tokens)
        start = 0
        temporary = set[str]()
        for end in [
            *(at for at, token in enumerate(tokens) if token in (";", "GO", "go")),
            len(tokens),
        ]:
            findings += _statement(tokens[start:end], depth, runs_text, temporary)
            start = end + 1
    return findings


def changes_rows(text: str) -> bool:
    """Whether it inserts, updates or deletes, however few rows."""
    return bool(_CHANGES_ROWS.search(text))


def _tokens(text: str, dialect: re.Pattern[str]) -> list[str] | None:
    """A string begins with `'` and a quoted name with `"`.

    None if either is left open, or if comments nest, on which dialects differ.
    """
    tokens: list[str] = []
    at = 0
    while found := dialect.search(text, at):
        kind = found.lastgroup
        token = found[0]
        at = found.end()
        if kind == "dollars" and tokens[-1:] not in (["END"], ["DELIMITER"], ["end"]):
            end = text.find(token, at)
            if end < 0:
                return None
            tokens.append(_STRING + text[at:end])
            at = end + len(token)
        elif kind == "unclosed" or (kind == "comment" and token[0] == "/" and "/*" in token[2:]):
            return None
        elif kind == "string":
            tokens.append(token[:-1].replace("''", "'") or _STRING)
        elif kind == "name":
            tokens.append('"' + token[1:-1].replace(" ", "_"))
        elif kind != "comment":
            tokens.append(token)
    return tokens


def _statement(
    tokens: list[str], depth: int, runs_text: bool, temporary: set[str]
) -> Iterator[Finding]:
    """`temporary` holds the temporary tables that earlier statements have made."""
    words = [_STRING if token[0] == _STRING else token[:130].upper() for token in tokens]
    if not words or _is_only_shown(words):
        return
    if words[0] == "CREATE" and words[1:3] in (["TEMP", "TABLE"], ["TEMPORARY", "TABLE"]):
        temporary.update(words[3:4])
    elif words[0] in ("ROLLBACK", "COMMIT", "DISCARD", "\\"):  # any of which may end them
        temporary.clear()
    elif words[:-1] in _DISCARDS and words[-1] in temporary:
        if words[0] == "DROP":  # after which the name may mean a lasting table
            temporary.remove(words[-1])
        return
    is_routine = words[0] == "CREATE" and not _ROUTINES.isdisjoint(words[:6])
    opening = _rules(True)
    later = _rules(False)
    not_after = book("sql")["not_after"]
    for at, word in enumerate(words):
        rules = later if at else opening
        if "_" in word and word not in rules and _is_acting_function(words, at):
            yield Finding("sql_acts", tokens[at])
        if word not in rules or (at and "_" not in word and words[at - 1] in not_after):
            continue
        following = " ".join(words[at + 1 : at + _LOOKAHEAD]) + " "
        reason = next((reason for rest, reason in rules[word] if rest.match(following)), None)
        if reason in ("sql_deletes", "sql_updates") and word != "THEN" and _is_bounded(words, at):
            continue
        if reason and reason != "harmless":
            yield Finding(reason, _excerpt(tokens[at : at + 7]))
            if is_routine:  # its body does not run now
                return
    if not _RUNS_TEXT.isdisjoint(words) or (runs_text and "=" in words and "FROM" not in words):
        for token in tokens:
            if token[0] == _STRING and " " in token:
                yield from read_sql(token[1:], depth + 1)


def _is_acting_function(words: list[str], at: int) -> bool:
    """Only where a statement begins by calling it: elsewhere it may be a table with its columns."""
    if at not in (1, 3) or words[0] not in ("SELECT", "CALL", "PERFORM"):
        return False
    is_called = words[at + 1 : at + 2] == ["("]
    return is_called and bool(re.fullmatch(book("sql")["acting_functions"], words[at]))


def _is_only_shown(words: list[str]) -> bool:
    if words[0] in ("EXPLAIN", "DESCRIBE"):
        return "ANALYZE" not in words[:12] and "ANALYSE" not in words[:12]
    return words[0] == "HELP" or words[:2] in (["\\", "H"], ["\\", "HELP"])


def _is_bounded(words: list[str], start: int) -> bool:
    """An UPDATE is bounded by any real condition; a DELETE only by one that names single rows."""
    depth = 0
    condition: list[str] | None = None
    for at in range(start + 1, min(start + 2000, len(words))):
        word = words[at]
        depth += (word in ("(", "CASE")) - (word == ")" or (word == "END" and depth > 0))
        if depth < 0 or (depth == 0 and (word in _ENDS_UPDATE or word in ("RETURNING", "LIMIT"))):
            break
        if words[at - 1] == "FROM" and word[0] in "#@" and words[start + 1] in words[at : at + 3]:
            return True  # it is another name for a temporary table
        if word in ("USING", "JOIN") and words[start] == "DELETE":
            return False
        if condition is not None:
            condition.append(word)
        elif depth == 0 and (word == "WHERE" or (word == "ON" and words[start] == "UPDATE")):
            condition = []
    text = " ".join(condition or ())
    if not text or re.search(book("sql")["always_true"], text):
        return False
    is_single = "OR" not in (condition or ()) and re.search(book("sql")["single_rows"], text)
    return words[start] == "UPDATE" or bool(is_single)


def _excerpt(tokens: list[str]) -> str:
    """The statement's first words. A string may be a password, so it stops short of one."""
    shown: list[str] = []
    for token in tokens:
        if token[0] == _STRING or (shown and token.upper() in book("sql")["excerpt_ends"]):
            break
        shown.append(token.lstrip('"'))
    return " ".join(shown).replace(" . ", ".").rstrip(" .")
