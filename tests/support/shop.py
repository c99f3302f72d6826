"""An agent whose goals leave a little of everything in the database."""

from contextlib import suppress

from tests.support.codes import enrol
from yourcall import Pending, Rejected, action
from yourcall.testing import answer, approve, reject

SECRET = "the shop's deploy key"
paid = []


@action(intent="Pay {amount}", irreversible=True)
def pay(amount: int) -> str:
    paid.append(amount)
    return f"receipt {amount}"


@action
def look_up(text: str) -> str:
    return text.upper()


def try_to_pay(client, key, amount, run=None):
    """The receipt, or None if a person must answer first."""
    with suppress(Pending), client.goal(f"Pay {amount}", key=key, run=run, wait=0):
        return pay(amount)


def pay_approved(server, key, amount, run=None):
    assert try_to_pay(server.client(), key, amount, run) is None
    [request] = [r for r in server.person.inbox() if r["goal_title"] == f"Pay {amount}"]
    server.person.decide(request, approve())
    return request


def run_a_full_goal(server, folder, key="full"):
    """To its end. Returns its id."""
    (report := folder / "report.txt").write_text("All is well")
    key_given = {"credentials": {"KEY": SECRET}}
    server.person.will(answer("all"), key_given, approve(), reject("No"), {"decision": "accept"})
    with server.client().goal("月末结账", key=key, run="first", budget={"max_tokens": 900}) as goal:
        goal.plan(["books"])
        with goal.item("books"):
            look_up("a NUL \0, an emoji 🙂")
            goal.ask("How much?", options=["half", "all"])
            goal.escalate("missing_information", what_needed="The deploy key")
            pay(1)
            with suppress(Rejected):
                pay(2)
        goal.spend(tokens=10, cost_usd=0.1)
        goal.remember("The books balance")
        goal.recall()
        goal.hand_off(summary="Done", deliverables=[goal.attach(report)])
    return goal.id


def fill(server, folder):
    """A finished goal, one that waits for an answer, and one whose approval is unspent."""
    enrol(server, server.add_person("Ann", ["finance"]))
    full = run_a_full_goal(server, folder)
    pay_approved(server, "approved", 20)
    try_to_pay(server.client(), "waiting", 30)
    return full
