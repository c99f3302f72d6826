import signal
import subprocess
import sys

from tests.support.processes import Machine, kill, output
from yourcall.testing import approve


def test_killed_while_a_request_waits_the_old_link_still_works(machine, payer, person):
    machine.serve()
    agent = payer.start()
    request = person.next_request()
    kill(machine.server)
    machine.serve()
    assert person.next_request() == request
    person.decide(request, approve())
    assert output(agent) == "receipt for 10"
    assert payer.effects == ["email", "pay 10"]


def test_killed_just_after_acknowledging_an_approval_it_keeps_it(machine, payer, person):
    machine.serve()
    agent = payer.start()
    request = person.next_request()
    agent.send_signal(signal.SIGSTOP)
    person.decide(request, approve())
    kill(machine.server)
    agent.send_signal(signal.SIGCONT)
    machine.serve()
    assert output(agent) == "receipt for 10"
    assert payer.effects == ["email", "pay 10"]


def test_killed_during_the_action_the_outcome_is_recorded_afterwards(machine, payer, person):
    machine.serve()
    agent = payer.start(hold="start")
    request = person.decide(person.next_request(), approve())
    payer.reaches("start")
    kill(machine.server)
    payer.release("start")
    payer.reaches("paid")
    machine.serve()
    assert output(agent) == "receipt for 10"
    assert person.api.get(f"/actions/{request['action_id']}")["status"] == "completed"
    assert len(person.api.get("/requests")["requests"]) == 1
    assert payer.effects == ["email", "pay 10"]


def test_killed_with_the_agent_during_the_action_a_person_is_asked(machine, payer, person):
    machine.serve(YOURCALL_LEASE_SECONDS=2)
    agent = payer.start(hold="paid")
    person.decide(person.next_request(), approve())
    payer.reaches("paid")
    kill(machine.server)
    kill(agent)
    payer.release("paid")
    machine.serve()
    payer.start()
    assert person.next_request()["type"] == "outcome_unknown"
    assert payer.effects == ["email", "pay 10"]


def test_killed_with_the_agent_after_the_action_nothing_is_repeated(machine, payer, person):
    machine.serve()
    agent = payer.start(hold="end")
    person.decide(person.next_request(), approve())
    payer.reaches("end")
    kill(machine.server)
    kill(agent)
    payer.release("end")
    machine.serve()
    assert output(payer.start()) == "receipt for 10"
    assert payer.effects == ["email", "pay 10"]


def test_a_second_server_on_one_sqlite_file_is_refused(tmp_path):
    with Machine(tmp_path) as machine:
        machine.serve()
        command = [sys.executable, "-m", "yourcall", "serve", "--port", "0"]
        second = subprocess.run(command, env=machine.env, capture_output=True, text=True)
        assert second.returncode == 1
        assert "Another server is already using" in second.stderr
        assert machine.person.inbox() == []
