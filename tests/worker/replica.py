"""A replica of a service. With CALL set it takes the customer's message itself."""

import os
import threading
import time
from pathlib import Path

from yourcall import Pending, Worker, action, handler

NAME = os.environ["NAME"]


def point(name):
    Path(f"{NAME}-at-{name}").touch()
    while Path(f"{NAME}-hold-{name}").exists():
        time.sleep(0.01)


@action(irreversible=True)
def refund(amount: int) -> None:
    with Path("effects").open("a") as file:
        file.write(f"{NAME} refunds {amount}\n")


@handler
def support(goal, amount: int) -> None:
    point("entry")
    try:
        refund(amount)
    except Pending:
        point("pending")
        raise
    point("end")


with Worker(support) as worker:
    if os.environ.get("CALL"):
        try:
            worker.goal("Help Ann", key="ann", run="1").call(support, 10)
        except Pending:
            point("left")
    point("serving")
    threading.Event().wait()
