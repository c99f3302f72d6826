"""Finds the programs that tests start. A missing one fails the test."""

import os
import shutil
import sys
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"
_UNPACKED = TOOLS / "root"
_PLACES = [
    (Path("/"), "usr/lib/postgresql/*/bin"),
    (Path("/"), "opt/homebrew/opt/postgresql*/bin"),
    (Path("/"), "usr/local/opt/postgresql*/bin"),
    (_UNPACKED, "usr/lib/postgresql/*/bin"),
    (_UNPACKED, "usr/lib/chromium"),
    (_UNPACKED, "usr/sbin"),
    (TOOLS, "*/bin"),
]


def find(name):
    folders = [str(folder) for root, pattern in _PLACES for folder in sorted(root.glob(pattern))]
    found = shutil.which(name) or shutil.which(name, path=os.pathsep.join(reversed(folders)))
    if found is None:
        raise FileNotFoundError(f"{name} is not installed. Run `make install`.")
    return Path(found).resolve()


def environment():
    """With the libraries that were unpacked beside the programs."""
    libraries = [*_UNPACKED.glob("**/lib/*-linux-gnu"), *_UNPACKED.glob("usr/lib/*/pulseaudio")]
    if not libraries:
        return dict(os.environ)
    return os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries))}


if __name__ == "__main__":
    print(find(sys.argv[1]))
