import asyncio

import psutil
import pytest

from tests.support.processes import Machine, kill
from tests.support.waiting import until
from yourcall.agent import shell

WORKER = """
import asyncio
from yourcall.agent import shell
command = "sleep 200 & echo $$ $! > ids.new; mv ids.new ids; wait"
asyncio.run(shell.run(["bash", "-c", command], ".", shell.environment(), 200))
"""


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_command_and_its_children_end_with_a_worker_that_is_killed(tmp_path):
    with Machine(tmp_path) as machine:
        worker = machine.python("-c", WORKER)
        until((tmp_path / "ids").exists)
        started = [psutil.Process(int(id_)) for id_ in (tmp_path / "ids").read_text().split()]
        kill(worker)
        until(lambda: all(map(has_ended, started)))


@pytest.mark.parametrize(
    ("command", "seconds", "ran"),
    [
        ("cat; echo out; echo err >&2; exit 3", 60, shell.Ran(3, "out\nerr\n")),
        ("sleep 200 & echo left", 60, shell.Ran(0, "left\n")),
        ("sleep 200", 0.1, shell.Ran(None, "")),
    ],
)
def test_a_command_gets_no_input_and_gives_its_own_output(tmp_path, command, seconds, ran):
    run = shell.run(["bash", "-c", command], str(tmp_path), shell.environment(), seconds)
    assert asyncio.run(run) == ran
