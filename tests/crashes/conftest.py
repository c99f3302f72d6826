from pathlib import Path

import pytest

from tests.support.waiting import until


class Payer:
    """Starts `payer.py`, and holds it at its points."""

    def __init__(self, machine):
        self._machine, self._folder = machine, machine.folder

    def start(self, hold=None, **env):
        if hold:
            (self._folder / f"hold-{hold}").touch()
        return self._machine.python(Path(__file__).with_name("payer.py"), **env)

    def reaches(self, point):
        until((self._folder / f"at-{point}").exists)

    def release(self, point):
        (self._folder / f"hold-{point}").unlink()

    @property
    def effects(self):
        file = self._folder / "effects"
        return file.read_text().splitlines() if file.exists() else []


@pytest.fixture
def payer(machine):
    return Payer(machine)


@pytest.fixture
def person(machine):
    return machine.person
