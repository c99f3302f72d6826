"""When a file came to exist. Moving it keeps that time, and no program can set it."""

import ctypes
import os
import struct

# From statx(2), which `os` does not offer.
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX = struct.Struct("=I76xqI164x")  # the mask, and the seconds and nanoseconds of `stx_btime`
_statx = getattr(ctypes.CDLL(None), "statx", None) if os.name == "posix" else None


def birth_time(path: bytes) -> int | None:
    """In nanoseconds. None if the file is gone, or its file system does not record it."""
    if _statx is None:
        seconds = getattr(os.lstat(path), "st_birthtime", 0) if os.path.lexists(path) else 0
        return int(seconds * 1e9) or None
    result = ctypes.create_string_buffer(_STATX.size)
    if _statx(_AT_FDCWD, path, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result):
        return None
    mask, seconds, nanoseconds = _STATX.unpack(result.raw)
    return seconds * 10**9 + nanoseconds if mask & _STATX_BTIME else None
