"""Is this the same error again? What changes from one run to the next is left out of the answer.

Each line loses its folders, then its times and made-up ids, then the numbers that place or count
something. Of the numbers left, codes, ports, versions, compared values and small integers stay.
"""

import re
from functools import lru_cache
from hashlib import sha256

# An error is told at the start or at the end of its output, so the middle of a long one is skipped.
_LINES_AT_EACH_END = 200
_MAX_LINE_LENGTH = 1000


def _masks(*pairs: tuple[str, str]) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern), mask) for pattern, mask in pairs]


_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_PROGRESS = re.compile(
    r"(?:Compiling|Checking|Download(?:ing|ed)|Collecting|Fetching|Updating|Blocking|Locking"
    r"|Using cached|Requirement already satisfied:|go: downloading|rootdir:|cachedir:|cwd:) "
    r"|\[Previous line repeated|\.\.\. \d+ (?:more|common frames|levels)|.*\d% ?[|\[]"
    r"|\S+ (?:Entering|Leaving) directory|npm \S+ (?:path|cwd) |\d+ actionable tasks?:"
)

_STEP = r"[\w.@+~%=-]+"
_PATH = re.compile(
    rf"""(?<!\w)[A-Za-z]:(?:\\+{_STEP}(?:(?:\ [\w()]+){{1,3}}(?=\\))?)+
      | (?<=["'])(?:/{_STEP}(?:(?:\ \w+){{1,3}}(?=/))?)+/?(?=["'])
      | (?:file://|(?<![\w/.~-])(?!//)(?:~|[A-Za-z]:|\.\.)?)(?:[/\\]+{_STEP})+/?""",
    re.VERBOSE,
)
_TEMPORARY_FOLDERS = {"tmp", "temp", "Temp", "T"}
_PACKAGE_FOLDERS = {"node_modules", "site-packages", "dist-packages"}
_RANDOM_STEM = re.compile(r"^(?:[^.]*[\dA-Z_][^.]*|cc[a-z]{6})")  # the second is a C compiler's

_LONG_WORD = re.compile(r"(?<![^\W_])(?:[A-Za-z\d+/]{30,}+==?|[A-Za-z\d]{10,}+(?![^\W_]))")
_SYLLABLES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_READABLE = re.compile(r"(?i)(?=.*[aeiouy])(?!.*(?:[^aeiouy]{5}|q[^ul]))[a-z]{3,}")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_ZONE = r"(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d\b)?"
_UNIT = (
    r"(?:[nuµμm]?s|m?secs?|(?:milli|micro|nano)?seconds?|mins?|minutes?|hours?|[mh]"
    r"|[kKMGT]i?[Bb](?:/s)?|[KMG]i|bytes|[a-z]+/s|%)"
)
_COUNTER = (
    r"lines?|ln|lineno|col(?:umn)?|char(?:acter)?|pos(?:ition)?|offset|row|p?pid|tid|process|thread"
    r"|goroutine|worker|attempts?|retry|retries|try|seed|transaction|txn|job|task|id|elapsed|took"
    r"|duration|latency|time|timestamp|ms|pool|exec|session|conn(?:ection)?|fd|run|build|request"
    r"|step|epoch|iteration|batch|used|requested|ran|pytest|checked|executor|f?nr|retrying"
    r"|revision|counter is at|allocations|partition|shard|consumer|replica|sequence|uptime|age"
    r"|kill|all \(index|ip"
)
_ENDING = r"\.(?!exit|items?|args|get)(?:[a-z][a-z\d]{0,9}|[A-Z])"  # of a file's name
_COUNT = r"[\s:=#\"'_()-]{1,3}\d+(?:(?:[.,/:-]| of )\d+)*"

_IDS = _masks(
    (r"\b[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}(?![^\W_])", "#"),
    (r"(?i)((?:request|trace|correlation|span|ray|host|op)[ _-]?id\W{1,4})[\w=+/:.-]+", r"\1#"),
    (r"\b(?:tmp|temp)[._-]?(?=[a-z]*[\dA-Z_])\w{6,12}\b|\btmp[a-z]{8}\b", "#"),
    (r"(?<=[a-z\d])-(?!https|xhtml|pgsql|html5)[b-df-hj-np-tv-xz24-9]{5}(?![^\W_])", "-#"),  # pods
    (r"([=_~^*─━.-])\1\1+", r"\1"),
)
_TIMES = _masks(
    (
        rf"\d{{4}}[-/.]\d\d[-/.]\d\d(?:[T_ -]\d\d[:_.-]\d\d(?:[:_.-]\d\d(?:[.,_]\d+)?)?{_ZONE})?",
        "#",
    ),
    (r"\b\d\d?/\d\d?/\d{2,4}\b|^[EWIF]\d{4}(?= \d)|(?<!\d)20\d{6}[T_-]\d{4,6}Z?", "#"),
    (rf"(?:\b[A-Z][a-z]{{2,8}},? )?(?:\d\d?[ /-]{_MONTH}[ /-]\d{{4}}:?|{_MONTH} \d\d?\b)", "#"),
    (rf"(?<![\d.])(?<![\w)]:)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?|\.\d+| [AP]M){_ZONE}", "#"),
    (r"\b(datetime|timedelta|struct_time|Timestamp)\([^()]{1,200}", r"\1(#"),
    # A process number, where logs put one.
    (
        r"(?<=# #)\d+|(?<=\w\[)\d+:\d+(?=\])|^(?:\[\w+\]|#) \d+(?: \d+)?(?= - #| abort| segm)",
        "#",
    ),
    (r"(?<=#)(?: [A-Z]{3,5})? \d{3,}(?= [^(A-Z])|(?<=[A-Z]) \d+(?= - \[)|\b\d+#\d+: \*\d+", " #"),
    (
        r"^# # \d+ (?=\w+\.\w+:)|(?<=\d): \d+ (?=Segm|Killed|Abort|Bus e|Floating|Termin|Illegal)",
        " ",
    ),
)
# A number after one of these says which error it is, however long it is.
_CODE = re.compile(
    r"(?:(?i:(?:error|errno|code|status|sqlstate|msg|signal|hresult))[^\w;,]{1,4}|\b[A-Z]{2,5}-)"
    r"(\d{1,10}|0x[0-9A-Fa-f]{1,8}|\d[\dA-Z]{4})\b(?![-:/.]\d)"
    r"|(?i:response|exit(?:ed)?|request(?=:| \())\W{1,3}(\d{1,3})\b(?![-:/.]\d| ?m?s\b)"
)
# So does a quoted name after one of these, however much it looks like an id.
_NAME = re.compile(
    r"(?i)(?:KeyError|name|attribute|property|reading|column|key|named|table|variable):? "
    r"""['"`‘]((?!tmp|temp)[a-z_]+(?:\d{1,3}[a-z_]*){1,2})['"`’]"""
)
_PLACES = _masks(
    (r"<\d+(?:\.\d+)+>|\b\d{7,}\.\d+", "#"),
    (r"\b0x[0-9A-Fa-f]+\b|(?<=\w@)[0-9a-f]{5,8}\b|^==\d+==|(?<=\$)\d+\b|(?<=\$Proxy)\d+", "#"),
    (r"(?<![^\W_])(?:(?=[a-f]*\d)[0-9a-f]{7,}|(?=[A-F]*\d)[0-9A-F]{8,})(?![^\W_])", "#"),  # hashes
    (
        r"(?<![\w.])(?!127\.|0\.)\d{1,3}(?:\.\d{1,3}){3}\b|\b(?:[\da-f]{1,4}::?){3,7}[\da-f]{1,4}\b",
        "#",
    ),
    (r"(?<=\(node:)\d+|^#\d+|\(x\d+ over|(?<=\w/)\d+(?![\w.])", "#"),
    (rf"(?<![\w.])(?:\d+(?:[.,]\d+)? ?{_UNIT} ?)+(?!\w)", "#"),
    (rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))((?i:{_COUNTER})){_COUNT}", r"\1 #"),
    (r"(?<=pid)\d+|(?<=\bgw)\d+|\(\d+/\d+\)|(?<=after )\d+(?= [a-z]+s\b)", "#"),
    (r'(?<=In\[)\d+|(?<=" \d{3} )\d+', "#"),  # a notebook's cell; a size in an access log
    (rf"({_ENDING}|[>\])]|\bnode:[\w/]+|file|stdin|sh):\s?\d+(?:[:.-]\d+)*", r"\1:#"),
    (rf"({_ENDING}):?[(\[]\d+(?:, ?\d+)*[)\]]", r"\1:#"),
    (r"(?<![^\s(])\d+:\d+(?:-\d+)?(?![\w.])", "#"),  # a line and a column
    (r"^(?:[>│] ?|\d+ [|│] )?[\d#]+ ?(?:[|│:]|(?= [+~-] ))|^-*> \d+", "|"),  # margins
    (r"^\d+ (?=[A-Za-z_]+\b.*[;{(=])", "|"),
    (r"(?<=\w\[)\d+(?=\]:)|(?<=' \()\d+(?=\))|(?<=FAILED at )\d+|(?<=\.)\d{5}(?![\w.])", "#"),
    (r"(^|[#\]] |# [A-Z]{3,5} )(?:\[ ?\d+(?:[./:][\d#]+)?\] ?)+", r"\1# "),  # `[pid]` in a log
    (
        r"\b\d+ (passed|passing|skipped|deselected|warnings?|total|attempts|retries|tries)\b",
        r"# \1",
    ),
)
_COMPARES = re.compile(r"(?i)assert|expect|\bwant|\bgot\b|actual|received|left:|right:|KeyError")
_HUGE = re.compile(r"(?<![\w.])(?:\d{7,}(?:\.\d+)?|\d+\.\d{5,})\b")
_LARGE = re.compile(
    r"(?<![\w.])(?:(?<![@^<>~])(?<![<>=~]=)(?<!ersion )\d+\.\d+(?!\.?\d)"
    r"|(?!27017|11211|26257)\d{5,}"
    r"|(?<![:#])(?<!['\"], )(?<![Pp]ort )(?<!port[=:] )(?<!port=)\d{4})\b"
)
_RUN_OF_MASKS = re.compile(r"#(?:[ .:#-]*#)?")


def error_signature(text: str) -> str:
    """A short id, equal for errors that differ only in paths, line numbers, times and the like."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) > 2 * _LINES_AT_EACH_END:
        del lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END]
    plain = {" ".join(_COLOUR.sub("", line[:_MAX_LINE_LENGTH]).split()) for line in lines}
    telling = {line for line in plain if not _PROGRESS.match(line)} or plain
    # Sorted, since the parts of a parallel job report in any order.
    lasting = "\n".join(sorted({_lasting(line) for line in telling}))
    return sha256(lasting.encode(errors="replace")).hexdigest()[:16]


@lru_cache(maxsize=2048)  # an error that comes again has mostly the same lines
def _lasting(line: str) -> str:
    line = _masked(_PATH.sub(_file_name, line), _IDS)
    if not re.search(r"\d", line):
        return _RUN_OF_MASKS.sub("#", _LONG_WORD.sub(_unless_made_up, line))
    line = _masked(line, _TIMES)
    kept = [*map("".join, _CODE.findall(line)), *_NAME.findall(line)]
    line = _masked(_LONG_WORD.sub(_unless_made_up, line), _PLACES)
    line = (_HUGE if _COMPARES.search(line) else _LARGE).sub("#", line)
    return " ".join([_RUN_OF_MASKS.sub("#", line), *kept])


def _masked(line: str, masks: list[tuple[re.Pattern[str], str]]) -> str:
    for pattern, mask in masks:
        line = pattern.sub(mask, line)
    return line


def _unless_made_up(found: re.Match[str]) -> str:
    """Keep a word that looks like a name. A generated id splits into many short pieces."""
    word = found[0]
    pieces = _SYLLABLES.findall(word)
    readable = [len(piece) for piece in pieces if _READABLE.fullmatch(piece)]
    scraps = len(pieces) - len(readable)
    in_words = sum(length for length in readable if length > 3) / len(word)
    return "#" if scraps >= 3 and in_words < (0.5 if scraps == 3 else 0.7) else word


def _file_name(path: re.Match[str]) -> str:
    """Where a project lies changes between runs. Which file it was, of which package, does not."""
    *folders, name = re.split(r"[/\\]+", path[0].rstrip("/"))
    if folders[-1] in _TEMPORARY_FOLDERS:
        return "/" + _RANDOM_STEM.sub("#", re.sub(r"^(pip-[a-z-]+-).*", r"\1", name), count=1)
    inside = [at + 1 for at, folder in enumerate(folders[:-1]) if folder in _PACKAGE_FOLDERS]
    if inside:
        return f"/{folders[inside[-1]]}/{name}"
    return f"/{folders[-1]}/#" if name.isdigit() else f"/{name}"
