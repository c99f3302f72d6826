"""The files that unpacking an archive would overwrite, of those that no undo point holds."""

import os
from collections.abc import Iterator
from typing import Any

from yourcall.evidence.places import Places


def unpacked(places: Places, key: str) -> dict[str, Any]:
    """The key is an archive and a folder, on two lines. One that cannot be listed may hold any."""
    archive, _, folder = key.partition("\n")
    below = os.path.join(places.absolute(folder) or places.directory, "")
    unsaved = (path for path, reason in (places.unsaved or {}).items() if reason)
    at_stake = [path for path in unsaved if path.startswith(below) and os.path.isfile(path)]
    sources = places.existing(archive)
    if not (at_stake := [path for path in at_stake if path not in sources]):
        return {}
    import tarfile
    import zipfile
    import zlib

    from yourcall.evidence.losses import loss_of

    def members() -> Iterator[str]:
        for source in sources:
            if zipfile.is_zipfile(source):
                with zipfile.ZipFile(source) as zipped:
                    yield from zipped.namelist()
            else:
                with tarfile.open(source) as tarred:
                    yield from (member.name for member in tarred)

    names = set()
    try:
        for member in members():
            names.add(os.path.basename(member))  # its folders may be stripped
            if places.is_late:
                return loss_of(places, at_stake)
    except tarfile.ReadError:  # it is no archive, or else one that only `tar` itself can read
        return loss_of(places, at_stake if archive.endswith((".zst", ".lz4", ".Z")) else [])
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error):
        return loss_of(places, at_stake)
    hit = [path for path in at_stake if os.path.basename(path) in names or not sources]
    return loss_of(places, hit)
