import signal

import pytest

from tests.support.processes import kill, output
from tests.support.waiting import in_background, until
from yourcall import Conflict
from yourcall.testing import answer, approve

SHORT_LEASE = {"YOURCALL_LEASE_SECONDS": 2}


def all_requests(person):
    return person.api.get("/requests")["requests"]


def test_killed_before_an_answer_it_emails_once_and_asks_once(machine, payer, person):
    machine.serve()
    first = payer.start(ASK=1)
    question = person.next_request()
    kill(first)
    second = payer.start(ASK=1)
    person.decide(question, answer("yes"))
    person.decide(person.next_request(), approve())
    assert output(second) == "yes\nreceipt for 10"
    assert payer.effects == ["email", "pay 10"]
    assert [each["type"] for each in all_requests(person)] == ["approval_request", "clarification"]


def test_an_approval_given_while_it_is_dead_is_used_when_it_returns(machine, payer, person):
    machine.serve()
    first = payer.start()
    request = person.next_request()
    kill(first)
    person.decide(request, approve())
    assert output(payer.start()) == "receipt for 10"
    assert payer.effects == ["email", "pay 10"]
    assert len(all_requests(person)) == 1


@pytest.mark.parametrize("change", [{"AMOUNT": 1000}, {"VERSION": "2"}], ids=str)
def test_an_approval_does_not_cover_what_it_asks_after_a_restart(machine, payer, person, change):
    machine.serve()
    first = payer.start()
    request = person.next_request()
    kill(first)
    person.decide(request, approve())
    payer.start(**change)
    again = person.next_request()
    assert again["id"] != request["id"]
    assert again["arguments"]["amount"] == change.get("AMOUNT", 10)
    assert payer.effects == ["email"]


@pytest.mark.parametrize(
    ("point", "reply", "printed", "payments"),
    [
        ("paid", {"decision": "happened", "result": "from the bank"}, "from the bank", 1),
        ("start", {"decision": "retry"}, "receipt for 10", 1),
        ("start", {"decision": "stop"}, "cancelled", 0),
    ],
)
def test_killed_in_the_action_only_a_person_says_what_next(
    machine, payer, person, point, reply, printed, payments
):
    machine.serve(**SHORT_LEASE)
    first = payer.start(hold=point)
    person.decide(person.next_request(), approve())
    payer.reaches(point)
    kill(first)
    payer.release(point)
    before, second = payer.effects, payer.start()
    question = person.next_request()
    assert question["type"] == "outcome_unknown"
    assert payer.effects == before
    person.decide(question, reply)
    assert output(second) == printed
    assert payer.effects.count("pay 10") == payments


def test_killed_in_a_reversible_action_it_simply_runs_again(machine, payer, person):
    machine.serve(**SHORT_LEASE)
    first = payer.start(hold="email")
    payer.reaches("email")
    kill(first)
    payer.release("email")
    payer.start()
    assert person.next_request()["type"] == "approval_request"
    assert payer.effects == ["email"]


def test_killed_after_the_action_it_gets_the_stored_result(machine, payer, person):
    machine.serve()
    first = payer.start(hold="end")
    person.decide(person.next_request(), approve())
    payer.reaches("end")
    kill(first)
    payer.release("end")
    assert output(payer.start()) == "receipt for 10"
    assert payer.effects == ["email", "pay 10"]
    assert len(all_requests(person)) == 1
    assert output(payer.start()) == "goal_finished"


def test_a_payment_with_a_fresh_reference_is_shown_beside_the_earlier_one(machine, payer, person):
    machine.serve()
    first = payer.start(hold="end", RANDOM_REF=1)
    paid = person.decide(person.next_request(), approve())
    payer.reaches("end")
    kill(first)
    payer.start(RANDOM_REF=1)
    [concern] = person.next_request()["concerns"]
    assert (concern["kind"], concern["status"]) == ("similar", "completed")
    assert concern["arguments"] == paid["arguments"]
    assert payer.effects == ["email", "pay 10"]


def test_ctrl_c_in_the_action_counts_as_lost(machine, payer, person):
    machine.serve(YOURCALL_LEASE_SECONDS=600)
    agent = payer.start(hold="paid")
    person.decide(person.next_request(), approve())
    payer.reaches("paid")
    agent.send_signal(signal.SIGINT)
    assert person.next_request()["type"] == "outcome_unknown"


def test_frozen_past_its_lease_its_result_is_kept_and_the_question_withdrawn(
    machine, payer, person
):
    machine.serve(**SHORT_LEASE)
    agent = payer.start(hold="paid")
    person.decide(person.next_request(), approve())
    payer.reaches("paid")
    agent.send_signal(signal.SIGSTOP)
    question = person.next_request()
    payer.release("paid")
    agent.send_signal(signal.SIGCONT)
    assert output(agent) == "receipt for 10"
    assert person.api.get(f"/requests/{question['id']}")["status"] == "cancelled"
    assert person.api.get(f"/actions/{question['action_id']}")["result"] == "receipt for 10"


def test_twenty_approvals_and_two_copies_of_the_agent_make_one_payment(machine, payer, person):
    machine.serve()
    copies = [payer.start(), payer.start()]
    request = person.next_request()
    entered = f"/goals/{request['goal_id']}/status"
    until(lambda: "goal_entered" in str(person.api.get(entered)["recent_activity"]))
    tries = [in_background(person.decide, request, approve()) for _ in range(20)]
    losers = [each.exception() for each in tries if each.exception()]
    assert len(losers) == 19
    assert all(isinstance(e, Conflict) and e.details["winner"]["by"] == "admin" for e in losers)
    assert [output(copy) for copy in copies] == ["receipt for 10"] * 2
    assert payer.effects == ["email", "pay 10"]
