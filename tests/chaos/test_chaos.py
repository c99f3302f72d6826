import subprocess
import sys

import pytest

from tests.support.manual import ROOT


@pytest.mark.timeout(400)
@pytest.mark.parametrize("database", [["--restarts=1"], ["--sqlite"]], ids=["postgres", "sqlite"])
def test_a_small_storm(database):
    command = [sys.executable, "-m", "tests.chaos", "--goals=1200", "--kills=6", "--minutes=5"]
    ran = subprocess.run([*command, *database], cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "blows to workers: 2" in ran.stdout
