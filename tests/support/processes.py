"""Servers and agents as real processes, which can be killed."""

import os
import subprocess
import sys
from contextlib import ExitStack

from tests.support.ports import free_port, is_listening
from tests.support.waiting import until
from yourcall.client.http import Api
from yourcall.testing import Person

ADMIN_TOKEN = "the-admin-token-of-a-test"


class Machine:
    """One home folder, and the processes that use it. They all end with the `with` block."""

    def __init__(self, folder, database_url=None):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = os.environ | {"YOURCALL_HOME": str(folder / "home"), "PYTHONUNBUFFERED": "1"}
        self._server_env = {"YOURCALL_ADMIN_TOKEN": ADMIN_TOKEN}
        self._server_env["YOURCALL_DATABASE_URL"] = database_url or ""
        self._stack = ExitStack()
        self.person = Person(self._stack.enter_context(Api(self.url, ADMIN_TOKEN)))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def python(self, *arguments, **env):
        """Start Python, with its output in a pipe."""
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env=self.env | {name: str(value) for name, value in env.items()},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def serve(self, **env):
        """Start the server, and return once it listens. Later starts keep these variables."""
        self._server_env |= env
        self.server = self.python(
            "-m", "yourcall", "serve", "--port", self.port, **self._server_env
        )
        until(lambda: self.server.poll() is not None or is_listening(self.port))
        assert self.server.poll() is None
        return self.server


def kill(process):
    process.kill()
    process.wait()


def output(process):
    """What it printed, once it has ended well."""
    printed = process.communicate(timeout=60)[0]
    assert process.returncode == 0, printed
    return printed.strip()
