"""yourcall beside LangGraph, DBOS and Temporal, which are installed into .tools/peers."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.measuring import options
from tests.support import programs
from tests.support.postgres import Cluster

ROOT = Path(__file__).parents[1]
PEERS, PYTHON = ROOT / "benchmarks/peers", ROOT / ".tools/peers/bin/python"


def main():
    given, uv = options(__doc__), [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run(
        [*uv, "venv", "--allow-existing", "--python", sys.executable, PYTHON.parents[1]], check=True
    )
    wanted = ["--requirement", PEERS / "requirements.txt", "--editable", ROOT]
    subprocess.run([*uv, "pip", "install", "--python", PYTHON, *wanted], check=True)
    folders = [str(programs.find(name).parent) for name in ("temporal", "initdb")]
    env = os.environ | {"PATH": os.pathsep.join([*folders, os.environ["PATH"]])}
    compare = [PYTHON, PEERS / "compare.py", *["--quick", "--rounds", "1"] * given.quick]
    quiet = {"check": True, "stderr": subprocess.DEVNULL}  # the SDK prints a line for every wait
    if not given.postgres:
        subprocess.run(compare, env=env, **quiet)
        return
    with Cluster(durable=True) as cluster:
        env["PEERBENCH_PG"] = cluster.url
        subprocess.run([*compare, "--backend", "postgres"], env=env, **quiet)


if __name__ == "__main__":
    main()
