"""An agent that stops wherever a `hold-POINT` file says, so as to be killed there."""

import os
import time
import uuid
from pathlib import Path

from yourcall import Client, YourCallError, action


def point(name):
    Path(f"at-{name}").touch()
    while Path(f"hold-{name}").exists():
        time.sleep(0.01)


def effect(line):
    with Path("effects").open("a") as file:
        file.write(line + "\n")


@action
def email() -> None:
    point("email")
    effect("email")


@action(intent="Pay {amount}", irreversible=True, version=os.environ.get("VERSION"))
def pay(amount: int, ref: str) -> str:
    point("start")
    effect(f"pay {amount}")
    point("paid")
    return f"receipt for {amount}"


try:
    with Client() as client, client.goal("Pay the bill", key="bill") as goal:
        email()
        if os.environ.get("ASK"):
            print(goal.ask("Go on?", options=["yes", "no"]))
        ref = str(uuid.uuid4()) if os.environ.get("RANDOM_REF") else "bill"
        print(pay(int(os.environ.get("AMOUNT", "10")), ref))
        point("end")
except YourCallError as error:
    print(error.code)
