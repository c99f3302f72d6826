import subprocess
import sys

import pytest

from tests.chaos.verdict import judge
from tests.support import shop
from tests.support.manual import ROOT


@pytest.mark.timeout(400)
@pytest.mark.parametrize("database", [["--restarts=1"], ["--sqlite"]], ids=["postgres", "sqlite"])
def test_a_small_storm(database):
    command = [sys.executable, "-m", "tests.chaos", "--goals=1200", "--kills=6", "--minutes=5"]
    ran = subprocess.run([*command, *database], cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "blows to workers: 2" in ran.stdout


def test_the_verdict_names_each_kind_of_fault(sqlite_server, tmp_path):
    server = sqlite_server
    request_id = shop.pay_approved(server, "0", 100)["id"]
    shop.try_to_pay(server.client(), "0", 100)
    shop.try_to_pay(server.client(), "1", 30)
    (journal := tmp_path / "journal").write_text(
        f"word 0 100 {request_id} plain\neffect 0 100 first\neffect 0 100 second\n"
        "effect 1 30 third\nreceipt 0 unknown\ngap 7 9\n"
    )
    _, faults = server.run(server.ledger.store.read(lambda disk: judge(journal, disk, 2)))
    assert {what: set(goals) for what, goals in faults.items() if goals} == {
        "repeated without a person's word": {0},
        "ran unapproved": {1},
        "acknowledged and lost": {0},
        "missed by the stream": {7},
        "left hanging": {1},
    }
