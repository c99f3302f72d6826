"""Kill this anywhere and run it again: it goes on from where it was, and refunds once."""

from dataclasses import dataclass

from yourcall import Client, action


@dataclass
class Order:
    total: float


@action(intent="Look up order {order_id}")
def load_order(order_id: int) -> Order:
    return Order(total=80)


@action(intent="Refund {amount} for order {order_id}", irreversible=True)
def refund(order_id: int, amount: float) -> str:
    return f"Refunded {amount}"


with Client() as client, client.goal("Refund order 4521", key="refund-4521") as goal:
    order = load_order(4521)
    share = goal.ask("Refund how much?", options=["half", "all"], default="half", urgency="low")
    print(refund(4521, order.total if share == "all" else order.total / 2))
