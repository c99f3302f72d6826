"""A throwaway PostgreSQL cluster."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support import programs
from tests.support.ports import free_port


class Cluster:
    def __init__(self, *, durable=False):
        self.port, self._durable = free_port(), durable
        self.url = f"postgresql://bench@127.0.0.1:{self.port}"
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="yourcall-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--username=bench", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self._folder)

    @property
    def pid(self):
        return int((self._folder / "data/postmaster.pid").read_text().split()[0])

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' {'' if self._durable else '-F'}"
        self._run("pg_ctl", "start", "--wait", f"--log={self._folder}/log", f"--options={options}")

    def stop(self):
        """As in a crash: the next start must recover."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        """The URL of an empty schema, which is far quicker to make than a database."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as db:
            db.execute(f"CREATE SCHEMA {name}")
        return f"{self.url}/postgres?options=-csearch_path%3D{name}"

    def _run(self, program, *arguments):
        subprocess.run(
            [
                programs.find("initdb").with_name(program),
                f"--pgdata={self._folder}/data",
                *arguments,
            ],
            user=self._user,
            cwd=self._folder,
            env=programs.environment() | {"LC_ALL": "C"},
            check=True,
            stdout=subprocess.DEVNULL,
        )
