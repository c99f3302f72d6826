"""What losing a file or a folder would cost."""

import re

from yourcall.policy.findings import Report
from yourcall.policy.rulebook import names
from yourcall.policy.site import resolve

_TEMPORARY = re.compile(
    r"(?:(?:/private)?(?:/var)?/tmp|/dev/shm|(?:/private)?/var/folders|/var/cache|/var/lib/apt/lists"
    r"|\$\{?(?:TMPDIR|TMP|TEMP|RUNNER_TEMP)\b[^/]*|%TE?MP%)/."
)
_SYSTEM = re.compile(r"/(?:bin|boot|data|etc|lib\w*|mnt|opt|sbin|srv|usr|var)(?:/|$)")
_NO_PROJECT = re.compile(
    r"^/(?:boot|dev|etc|lib\w*|s?bin|usr/(?:s?bin|lib))(?:/|$)|^/(?:data|mnt|opt|srv|usr|var)?/?$"
    r"|^/var/lib/(?:mysql|postgresql|mongo|redis)|/\.(?:aws|gnupg|kube|ssh)(?:/|$)"
)
_DISK = re.compile(r"/dev/(?!null|zero|std|fd/|tty|pts/|shm/|u?random|tcp/|udp/|console|kmsg|full)")


def within_project(report: Report, path: str) -> str:
    """Relative to the working directory: a project that lies under /tmp is still a project."""
    if _NO_PROJECT.search(report.directory):
        return resolve(report.directory, path)
    if report.directory.rstrip("/") == path:
        return "."
    return path.removeprefix(report.directory.rstrip("/") + "/") if report.directory else path


def is_regenerable(path: str) -> bool:
    """Build output, caches, installed packages and temporary files."""
    *folders, name = steps = path.lower().rstrip("/").split("/")
    if ".." in steps[1:] and path.startswith(("~", "$")):
        return False
    if _TEMPORARY.match(path) or names("paths", "scratch_files")(name):
        return True
    if any(map(names("paths", "caches"), steps)):
        return True
    if (
        "src" in folders[-1:]
        or _SYSTEM.match(path)
        or (path.startswith(("/", "~", "$HOME")) and len(steps) < 3)
    ):
        return False
    is_output = names("paths", "outputs")
    last = folders[-1] if folders and name == "*" else name
    return bool(is_output(last) or is_output(steps[0]) or names("paths", "top_outputs")(steps[0]))


def is_precious(path: str) -> bool:
    """A single file that is worth asking about: a database, a key, a part of the system."""
    name = path.lower().rpartition("/")[2]
    is_system = _SYSTEM.match(path) and not name.endswith((".pid", ".lock", ".sock"))
    return bool(is_system or names("paths", "precious")(name)) and not is_regenerable(path)


def is_disk(path: str) -> bool:
    return bool(_DISK.match(path))


def touch(report: Report, path: str) -> None:
    """The built-in rule on yourcall's home folder."""
    if report.site.is_home(resolve(report.directory, path)):
        report.add("own_home", path)
