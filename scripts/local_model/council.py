"""Serves a GGUF model, runs the example council on it, and approves the review."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from yourcall.testing import Server, approve

COUNCIL = Path(__file__).parents[2] / "examples/workflows/council.yaml"
QUESTION = "question=Should our bakery open on Sundays?"


@contextmanager
def serving(model: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["llama-server", "--jinja", "--model", model, "--host", "127.0.0.1"]
    command += ["--port", str(port), "--predict", "256", "--threads", "1", "--log-disable"]
    with subprocess.Popen(command) as process:
        try:
            while process.poll() is None:
                with suppress(httpx2.TransportError):
                    if httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        yield f"http://127.0.0.1:{port}/v1"
                        return
                time.sleep(0.2)
            sys.exit("llama-server did not start.")
        finally:
            process.kill()


def main(model: str) -> None:
    with serving(model) as url, Server() as server:
        env = {"YOURCALL_URL": server.url, "YOURCALL_TOKEN": server.agent_token}
        env |= {"YOURCALL_MODEL_URL": url, "YOURCALL_MODEL": "smollm2"}
        command = [sys.executable, "-m", "yourcall", "workflow", "run", str(COUNCIL), QUESTION]
        with subprocess.Popen(command, env=os.environ | env) as run:
            while run.poll() is None and not server.person.inbox():
                time.sleep(0.5)
            for review in server.person.inbox():
                print(json.dumps(review["votes"], indent=2), flush=True)
                status = server.person.api.get(f"/goals/{review['goal_id']}/status")
                print("Charged:", json.dumps(status["budget"]), flush=True)
                server.person.decide(review, approve())
        sys.exit(run.returncode)


if __name__ == "__main__":
    main(sys.argv[1])
