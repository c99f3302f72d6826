"""How long policy takes: one command, a plain action, and scripts of up to 1 MB."""

import argparse
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from yourcall.client.http import Api
from yourcall.model.actions import Definition
from yourcall.policy import assess
from yourcall.policy.gate import judge
from yourcall.settings.server import Settings
from yourcall.testing import Server

CASES = Path(__file__).parents[1] / "tests" / "policy" / "cases"
SCRIPTS = {
    "shell": """
cd "$ROOT/services/api{n}" && git pull --ff-only
if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
cat > notes{n}.txt <<'NOTE'
Never run rm -rf here.
NOTE
for name in $(ls reports); do gzip -k "reports/$name" 2>&1 | tee -a log{n}; done
sudo -u app psql -c "SELECT count(*) FROM orders WHERE shop = {n}"
kubectl -n shop{n} rollout status deploy/api
""",
    "sql": """
INSERT INTO notes (id, body) VALUES ({n}, 'Do not drop table notes');
UPDATE notes SET seen = true WHERE id = {n};  -- one row
""",
}
ENDINGS = {"shell": "rm -rf photos", "sql": "DROP TABLE notes"}


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def commands(kind: str) -> list[str]:
    files = CASES.glob(f"{kind}-*.txt")
    lines = (line for file in files for line in file.read_text("utf-8").splitlines())
    return [line.replace("⏎", "\n") for line in lines if not line.startswith(("# ", "["))]


def script(kind: str, size: int) -> str:
    parts = (SCRIPTS[kind].format(n=f"{n:05}") for n in range(size // len(SCRIPTS[kind]) + 1))
    return "".join(parts) + ENDINGS[kind]


def beside_a_long_script(size: int) -> None:
    """What other calls notice while the server reads one."""
    with Server() as server, Api(server.url, server.agent_token) as api:
        goal_id = api.post("/goals", title="Run scripts")["goal_id"]

        def propose(text: str) -> float:
            began = time.perf_counter()
            fields = {"name": "run", "judged_by": {"text": "shell"}, "arguments": {"text": text}}
            with Api(server.url, server.agent_token) as own:
                own.post("/actions", goal_id=goal_id, **fields)
            return (time.perf_counter() - began) * 1e3

        text, others = script("shell", size).removesuffix(ENDINGS["shell"]), [propose("ls")]
        with ThreadPoolExecutor() as pool:
            long = pool.submit(propose, text)
            while not long.done():
                others.append(propose("ls"))
        name = f"script of {size // 1000} kB"
        print(f"proposing a {name}: {long.result():.0f} ms")
        print(f"other calls meanwhile, median: {statistics.median(others):.1f} ms")
        print(f"other calls meanwhile, slowest: {max(others):.0f} ms")
        print(f"proposing the {name} again: {propose(text):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    print(f"first command, loading the rules: {seconds(lambda: assess('shell', 'a')) * 1e3:.0f} ms")
    for kind in SCRIPTS:
        texts = islice(cycle(commands(kind)), 600 if quick else 6000)
        times = sorted(seconds(partial(assess, kind, text)) * 1e3 for text in texts)
        print(f"{kind}, median: {statistics.median(times):.3f} ms")
        print(f"{kind}, 99th percentile: {times[len(times) * 99 // 100]:.3f} ms")
        for size in (10_000, 100_000) if quick else (10_000, 100_000, 1_000_000):
            text = script(kind, size)
            began, verdict = time.process_time(), assess(kind, text)
            took = time.process_time() - began
            assert "delete_resources" in verdict.categories, "it must be read to its last line"
            print(f"{kind}, script of {size // 1000} kB: {took / len(text) * 1e6:.2f} ms/kB")
    plain = Settings(home=Path("home")), "a", "refund", Definition(irreversible=True), {"to": "ann"}
    took = seconds(lambda: [judge(*plain) for _ in range(20_000)])
    print(f"plain action: {took / 20_000 * 1e6:.1f} µs")
    beside_a_long_script(100_000 if quick else 1_000_000)


if __name__ == "__main__":
    main()
