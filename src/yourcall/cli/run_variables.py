"""The environment variables that decide what a command does, as far as they may be shown."""

import hmac
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from yourcall.model.secret_patterns import find, is_opaque, is_secret_name
from yourcall.settings.paths import find_server

_MAX_SCRIPT_SIZE = 100_000
_MAX_VALUE_LENGTH = 1000
_VARIABLE = re.compile(r"""(?:\$\{?|\benv(?:iron)?(?:\.get\(|\[|\.)["']?|getenv\(["'])(\w+)""")
# These describe the machine or the job's attempt, and not what the command acts on.
_AMBIENT = re.compile(
    r"_|HOME|PATH|(OLD)?PWD|USER|SHELL|SHLVL|TERM|TMPDIR|LANG|HOSTNAME|(YOURCALL|RUNNER|SSH|XDG)_\w+"
    r"|(GITHUB|CI|BUILD)_(?!\w*(REF|REF_NAME|SHA|TAG|BRANCH|ENVIRONMENT_NAME|REPOSITORY)$)\w+"
)
_MAY_NAME_A_SECRET = re.compile(
    r"(?i)pw|pass|key|hook|pin\b|salt|dsn|priv|sig\b|cookie|session|cred|login|auth"
)
# A word of letters and digits that is no version, or an address with more than a host.
_MAY_BE_A_SECRET = re.compile(r"[A-Za-z]{2}\d|\d[A-Za-z]{2}|[A-Za-z][!#$%&*?]|://[^/]*(?:@|/.)")
_NAME_AND_PASSWORD = re.compile(r"[\w.@-]+:(?!//|\d+$).+")
_NAMES_AN_IMAGE = re.compile(r"(?i)image|img|tag|ref")
_HOST = re.compile(r"\w+://(?:\S*@)?([\w.-]+)(?::\d+)?(?:/[^@]*)?")


def used_by(argv: tuple[str, ...], text: str, scripts: list[str]) -> tuple[list[str], list[str]]:
    """Assignments for the values that can be shown, and a fingerprint of each other one.

    Code has too many ways to read a variable, so any that `scripts` mention by name counts.
    """
    texts = [text]
    for word in re.findall(r"[\w./~-]{1,300}", " ".join(argv))[:50]:
        with suppress(OSError):
            if Path(word).is_file() and Path(word).stat().st_size <= _MAX_SCRIPT_SIZE:
                texts.append(Path(word).read_text(errors="replace"))
    shown, withheld = [], []
    code = "\n".join(scripts)
    if "BaseSettings" in code:  # Pydantic's, which reads `STAGE` into the field `stage`
        code += code.upper()
    used = {*_VARIABLE.findall("\n".join(texts)), *re.findall(r"\w+", code)}
    for name in sorted(os.environ.keys() & used):
        value = os.environ[name]
        if _AMBIENT.fullmatch(name) or _is_credential(name):
            continue
        if _may_be_secret(name, value):
            host = _HOST.fullmatch(value)
            withheld.append(
                " ".join([name, *([f"at {host[1]}"] if host else []), fingerprint(value)])
            )
        else:
            shown.append(f"{name}={shlex.quote(value)}")
    return shown, withheld


def fingerprint(value: str) -> str:
    """Keyed by the agent's token, so that nobody can try out passwords against the record."""
    key = (find_server()[1] or "").encode()
    return f"({hmac.new(key, os.fsencode(value), 'sha256').hexdigest()[:10]})"


def _is_credential(name: str) -> bool:
    """It may be renewed between two calls. `S3_KEY` may as well name a file."""
    return is_secret_name(name.lower())


def _may_be_secret(name: str, value: str) -> bool:
    if len(value) > _MAX_VALUE_LENGTH or _MAY_NAME_A_SECRET.search(name) or is_secret_name(name):
        return True
    is_file = os.path.lexists(value)
    if _NAME_AND_PASSWORD.fullmatch(value) and not _NAMES_AN_IMAGE.search(name):
        return True
    looks_it = _MAY_BE_A_SECRET.search(value) or is_opaque(value) or find(f"{name}={value}")
    return bool(looks_it) and not is_file
