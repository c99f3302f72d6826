import subprocess
import sys

import pytest


@pytest.mark.parametrize("cause", ["Cannot use", "already running"])
def test_a_server_that_cannot_start_says_why(tmp_path, sqlite_server, monkeypatch, cause):
    (tmp_path / "file").touch()
    monkeypatch.setenv("YOURCALL_HOME", str(tmp_path / "file" / "home"))
    port = sqlite_server.url.rpartition(":")[2] if cause == "already running" else "0"
    command = [sys.executable, "-m", "yourcall", "serve", "--port", port]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ran.returncode == 1
    assert ran.stderr.startswith("Error: ") and cause in ran.stderr
