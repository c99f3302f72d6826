"""The outside world: one file, to which every process appends what it did or was told.

A line is its kind, the number of its goal, and whatever else. It is one write to a file that is
open for appending, so a kill cannot tear it, and the lines are in the order in which they happened.
"""

import os


class Journal:
    def __init__(self, path, *kinds):
        """It reads only these kinds of line."""
        self._out = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._in, self._rest = os.open(path, os.O_RDONLY), b""
        self._prefixes = tuple(f"{kind} ".encode() for kind in kinds)
        self._lines = {kind: {} for kind in kinds}

    def write(self, kind, number, *rest):
        os.write(self._out, " ".join(map(str, [kind, number, *rest])).encode() + b"\n")

    def read(self, kind):
        """By goal, the rest of its latest line of this kind."""
        while chunk := os.read(self._in, 2**20):
            *whole, self._rest = (self._rest + chunk).split(b"\n")
            for line in whole:
                if line.startswith(self._prefixes):
                    name, number, *rest = line.decode().split()
                    self._lines[name][int(number)] = rest
        return self._lines[kind]
