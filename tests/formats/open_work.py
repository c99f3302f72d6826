"""Open work of every kind, as release 0.1 stored it. `open_work.db.xz` was made by this:

git archive 1c0b866 src | tar -x -C OLD
PYTHONPATH=OLD/src python -c "from tests.formats.open_work import main; main()"
"""

import json
import lzma
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel

from tests.formats.remake import ADMIN_TOKEN
from tests.support.asking import one_of_each
from tests.support.stories import propose, start
from yourcall import Pending, Rejected, action
from yourcall.client.http import Api
from yourcall.store.database_copy import copy_file
from yourcall.testing import Server, approve, modify, reject

FOLDER = Path(__file__).parent
KEY = "sk-live-5b1d7e90"
done = []


class Crash(Exception):
    pass


class Order(BaseModel):
    number: int
    note: str | None = None


@action(irreversible=True)
def pay(order: Order, amount: Decimal, key: str = "") -> dict:
    done.append((order.number, amount, key))
    return {"receipt": order.number, "key": key}


@action(required_approvals=["finance", "admin"])
def wire(amount: float) -> None:
    done.append(amount)


@dataclass
class Shop:
    name: str

    @action(irreversible=True)
    def close(self) -> None:
        done.append(self.name)


def pay_with_key(number):
    def body(goal):
        given = goal.escalate("missing_information", what_needed="Keys", credentials=["KEY", "PIN"])
        return pay(Order(number=number), Decimal("91234.00"), given.credentials["KEY"])

    return body


def drop(goal):
    goal.escalate("approval_request", action="Drop the old table")
    done.append("dropped")


BODIES = {
    "waiting": lambda goal: pay(Order(number=1), Decimal(10)),
    "approved": lambda goal: pay(Order(number=2), Decimal(20)),
    "edited": lambda goal: pay(Order(number=3), Decimal(30)),
    "rejected": lambda goal: pay(Order(number=4), Decimal(40)),
    "half signed": lambda goal: wire(50),
    "method": lambda goal: Shop("north").close(),
    "waiting with a key": pay_with_key(5),
    "paid with a key": pay_with_key(6),
    "escalation waiting": drop,
    "escalation used": drop,
}


def enter(client, name):
    """One entry, which leaves its goal open. Gives what the body returned or raised."""
    outcome = None
    with suppress(Crash), client.goal(name, key=name, wait=0) as goal:
        try:
            outcome = BODIES[name](goal)
        except (Pending, Rejected) as error:
            outcome = error
        raise Crash
    return outcome


def fill(server):
    client, person = server.client(), server.person
    keys = {"credentials": {"KEY": KEY, "PIN": "1234"}}
    replies = {
        "approved": [approve()],
        "edited": [modify(amount="3")],
        "rejected": [reject("No")],
        "half signed": [approve()],
        "waiting with a key": [keys, None],
        "paid with a key": [keys, approve(), None],
        "escalation used": [approve(), None],
    }
    server.add_person("Ann", ["finance", "officer"])
    for name in BODIES:
        for reply in replies.get(name, [None]):
            waiting = enter(client, name)
            if reply:
                person.decide(waiting.request_id, reply)
    with Api(server.url, server.agent_token) as agent:
        requests = one_of_each(agent, person)
        goal_id = agent.post("/goals", title="Migrate")["goal_id"]
        migration = propose(agent, goal_id, "migrate", category="database_migration")
        person.decide(migration["request_id"], approve())
        start(agent, migration)
    return {
        "requests": requests,
        "migration": migration["id"],
        "inbox": person.inbox(),
        "agent_token": server.agent_token,
        "vault_key": (server.home / "vault.key").read_text().strip(),
        "now": server.clock.now(),
    }


def main():
    settings = {"admin_token": ADMIN_TOKEN, "public_url": "https://yourcall.test"}
    with tempfile.TemporaryDirectory() as scratch:
        with Server(home=(home := Path(scratch)), **settings) as server:
            facts = fill(server)
        copy_file(home / "yourcall.db", copy := home / "copy.db")
        (FOLDER / "open_work.db.xz").write_bytes(lzma.compress(copy.read_bytes()))
        (FOLDER / "open_work.json.xz").write_bytes(lzma.compress(json.dumps(facts).encode()))
