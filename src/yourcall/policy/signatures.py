"""Is this the same error again? What changes from one run to the next is left out of the answer."""

import re
from hashlib import sha256

# An error is told at the start or at the end of its output, so the middle of a long one is skipped.
_LINES_AT_EACH_END = 200
_LONGEST_LINE = 1000

_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_PROGRESS = re.compile(
    r"(?:Compiling|Checking|Download(?:ing|ed)|Collecting|Fetching|Updating|Blocking|Locking"
    r"|Using cached|Requirement already satisfied:|go: downloading) |\[Previous line repeated"
    r"|\.\.\. \d+ (?:more|common frames)|.*\d% ?[|\[]"
)
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_UNIT = r"(?:[nuµm]?s|secs?|(?:milli|micro)?seconds?|mins?|minutes?|[mh]|[kKMGT]i?B(?:/s)?|bytes)"
_COUNTER = (
    r"lines?|ln|col(?:umn)?|char(?:acter)?|pos(?:ition)?|offset|row|pid|tid|process|thread"
    r"|goroutine|worker|attempt|retry|try|seed|transaction|job|id|elapsed|took|duration|time"
)
_ABSOLUTE_PATH = re.compile(r"(?:file://|(?<![\w/.:~-])(?:~|[A-Za-z]:)?)(?:[/\\]+[\w.@+~%=-]+)+/?")
_TEMPORARY_FOLDERS = {"tmp", "temp", "Temp", "T"}
_RANDOM_STEM = re.compile(r"^(?:[^.]*[\dA-Z][^.]*|cc[a-z]{6})")  # the second is a C compiler's

# A number after one of these says which error it is, however long it is.
_CODE = re.compile(
    r"((?i:\b(?:error|errno|code|status|sqlstate|msg|signal|hresult))\W{1,3}|\b[A-Z]{2,5}-)"
    r"(\d{1,6}|0x[0-9A-Fa-f]{1,8})\b(?![-:/.]\d)"
)
_VOLATILE = [
    (re.compile(pattern), mask)
    for pattern, mask in (
        (r"\b[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}\b", "#"),
        (r"\d{4}[-/]\d\d[-/]\d\d(?:[T_ ]\d\d[:_-]\d\d[:_-]\d\d(?:[.,_]\d+)?Z?)?", "#"),
        (rf"(?:\b[A-Z][a-z]{{2}},? )?(?:\d\d?[ /-]{_MONTH}[ /-]\d{{4}}|{_MONTH} +\d\d?\b)", "#"),
        (r"(?<![\d.])\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: ?[AP]M|Z| ?[+-]\d\d:?\d\d)?", "#"),
        (r"\b0x[0-9A-Fa-f]+\b|(?<=\w@)[0-9a-f]{5,8}\b|(?<===)\d+(?===)", "#"),
        (r"(?i)\b((?:request|trace|correlation|span|ray)[ _-]?id\W{1,4})[\w=+/-]+", r"\1#"),
        (r"\b(?:tmp|temp)[._-]?(?=[a-z]*[\dA-Z_])\w{6,12}\b|\btmp[a-z]{8}\b", "#"),
        (r"(?<![^\W_])(?=[a-f]*\d)[0-9a-f]{7,}(?![^\W_])", "#"),  # hashes
        (r"(?<![^\W_])(?=(?:[A-Za-z]*\d+){3})[A-Za-z\d]{14,}(?![^\W_])", "#"),  # made-up ids
        (r"(?<=#)-[a-z0-9]{5}\b", ""),  # the end of a pod's name
        (rf"(?<![\w.])(?:\d+(?:\.\d+)? ?{_UNIT})+(?!\w)", "#"),
        (rf"(?i)(?<![a-z])({_COUNTER})[\s:=#\"'_-]{{1,3}}\d+(?:[./:-]\d+)*", r"\1 #"),
        (r"(\.[A-Za-z]\w{0,9}|[>\])]|\bnode:[\w/]+|file|stdin|sh):\s?\d+(?:[:.-]\d+)*", r"\1:#"),
        (r"(\.[A-Za-z]\w{0,9}):?[(\[]\d+(?:, ?\d+)?[)\]]", r"\1:#"),
        (r"^(?:>|\d+ [|│] )? ?\d+ ?(?:[|│:]|(?= [+~-] ))|^\d+:\d+|\(\d+:\d+\)", "|"),  # margins
        (r"^\d+ (?=[A-Za-z_]+\b.*[;{(=])", "|"),
        (r"(?<=[\[(])\d{4,}(?=[\])])|(?<=\w\[)\d+(?=\]:)|^\[\d+\]|\b\d+#\d+|\b\d{5,}\b", "#"),
        (r"\b(?:10|172|192\.168)(?:\.\d{1,3}){2,3}\b", "#"),  # addresses that are handed out
        (r"\b\d+ (passed|passing|skipped|deselected|warnings?|total)\b", r"# \1"),
        (r"([=_~^*─━-])\1+", r"\1"),
    )
]


def error_signature(text: str) -> str:
    """A short id, equal for errors that differ only in paths, line numbers, times and the like."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) > 2 * _LINES_AT_EACH_END:
        del lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END]
    plain = {" ".join(_COLOUR.sub("", line[:_LONGEST_LINE]).split()) for line in lines}
    telling = {line for line in plain if not _PROGRESS.match(line)} or plain
    # Sorted, since the parts of a parallel job report in any order.
    lasting = "\n".join(sorted({_lasting(line) for line in telling}))
    return sha256(lasting.encode(errors="replace")).hexdigest()[:16]


def _lasting(line: str) -> str:
    line = _CODE.sub(r"\1code\2", _ABSOLUTE_PATH.sub(_file_name, line))
    for pattern, mask in _VOLATILE:
        line = pattern.sub(mask, line)
    return line


def _file_name(path: re.Match[str]) -> str:
    """Where a project lies changes between runs. Which file it was does not."""
    *folders, name = re.split(r"[/\\]+", path[0].rstrip("/"))
    if folders[-1] in _TEMPORARY_FOLDERS:
        return "/" + _RANDOM_STEM.sub("#", name, count=1)
    return f"/{folders[-1]}/#" if name.isdigit() else f"/{name}"
