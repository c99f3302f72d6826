"""The changes that a commit or a release would take along, and the secrets among them."""

import os
import zlib

from yourcall.evidence import texts
from yourcall.evidence.git import Git
from yourcall.evidence.places import Places, repository_of
from yourcall.model.secret_files import is_secret_file
from yourcall.policy import regenerable

_MAX_SECRET_FILES = 20
_MAX_NAMES = 200


def commits(places: Places, key: str) -> dict[str, object]:
    """The key is `staged PATH`, `changed PATH`, or `all PATH` for untracked files too.

    `sources PATH` is all but new logs and build output, and is not searched for secrets.
    """
    which, _, name = key.partition(" ")
    paths = places.existing(name)
    common = os.path.commonpath(paths) if paths else ""
    if not (top := common and repository_of(common)):
        return {}
    git = Git(top)
    untracked = "all" if which in ("all", "sources") else "no"
    status = {
        path: letters
        for path, letters in git.status(common, f"--untracked-files={untracked}").items()
        if (which != "staged" or letters[0] != " ")
        and not (which == "sources" and letters == "??" and _is_output(path, top))
        and any(path == each or path.startswith(each + os.sep) for each in paths)
    }
    if which == "staged" and status:
        content = git.diff("--cached", "--raw", "HEAD", "--", common)
    else:
        content = texts.checksum(filter(os.path.isfile, status))
    names = [*map(places.shown, status)]
    scanned = () if which == "sources" else places.in_time(iter(status), key)
    secrets = [places.shown(path) for path in scanned if _adds_secret(git, path, status[path])]
    return {
        "count": len(names),
        "names": names[:_MAX_NAMES],
        "checksum": f"{zlib.crc32(os.fsencode(repr((names, content)))):x}",
        "with_secrets": secrets[:_MAX_SECRET_FILES],
    }


def _is_output(path: str, top: str) -> bool:
    name = os.path.relpath(path, top).replace(os.sep, "/")
    is_cached = any(map(regenerable.is_cache, name.split("/")))
    return is_cached or regenerable.is_output(name, is_ignored=False)


def _adds_secret(git: Git, path: str, letters: str) -> bool:
    text = texts.text_of(path)
    if "D" in letters or ("\0" not in text[:200] and not texts.secret_names(path, text)):
        return False
    if letters[0] not in "?A":  # only what is new counts
        diff = git.diff("--unified=0", "HEAD", "--", path).split("\n")
        text = "\n".join(line[1:] for line in diff if line.startswith("+"))
    return is_secret_file(path) if "\0" in text[:200] else bool(texts.secret_names(path, text))
