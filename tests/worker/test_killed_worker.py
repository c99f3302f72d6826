import signal
from pathlib import Path

import pytest

from tests.support.processes import kill
from tests.support.waiting import until
from yourcall.testing import approve


class Service:
    def __init__(self, machine):
        self.machine, self.folder, self.person = machine, machine.folder, machine.person

    def start(self, name, hold=None, **env):
        if hold:
            (self.folder / f"{name}-hold-{hold}").touch()
        return self.machine.python(Path(__file__).with_name("replica.py"), NAME=name, **env)

    def reaches(self, name, point):
        until((self.folder / f"{name}-at-{point}").exists)

    def completes(self, request):
        status = f"/goals/{request['goal_id']}/status"
        until(lambda: self.person.api.get(status)["goal"]["status"] == "completed")
        return (self.folder / "effects").read_text().splitlines()


@pytest.fixture
def service(machine):
    machine.serve(YOURCALL_LEASE_SECONDS=2)
    return Service(machine)


def test_a_goal_approved_while_everything_was_down_is_entered_again(service, machine):
    first = service.start("a", CALL=1)
    service.reaches("a", "left")
    kill(first)
    request = service.person.decide(service.person.next_request(), approve())
    kill(machine.server)
    machine.serve()
    service.start("b")
    assert service.completes(request) == ["b refunds 10"]


@pytest.mark.parametrize("database_url", [None])
def test_a_replica_killed_before_it_could_let_go_loses_the_goal_to_another(service):
    first = service.start("a", hold="pending", CALL=1)
    service.start("b")
    service.reaches("a", "pending")
    kill(first)
    request = service.person.decide(service.person.next_request(), approve())
    assert service.completes(request) == ["b refunds 10"]


@pytest.mark.parametrize("database_url", [None])
def test_a_frozen_replica_cannot_start_what_was_approved_for_its_successor(service):
    stale = service.start("a", hold="entry", CALL=1)
    service.reaches("a", "entry")
    stale.send_signal(signal.SIGSTOP)
    successor = service.start("b")
    service.reaches("b", "pending")
    (service.folder / "b-hold-entry").touch()
    (service.folder / "b-at-entry").unlink()
    request = service.person.decide(service.person.next_request(), approve())
    service.reaches("b", "entry")

    (service.folder / "a-hold-entry").unlink()
    stale.send_signal(signal.SIGCONT)
    service.reaches("a", "left")
    assert service.person.api.get(f"/actions/{request['action_id']}")["status"] == "pending"
    kill(stale)
    (service.folder / "b-hold-entry").unlink()
    assert service.completes(request) == ["b refunds 10"]
    assert successor.poll() is None
