"""A Temporal workflow whose refund waits for a person. First run `temporal server start-dev`.

Kill this while it waits and run it again: it goes on with the same workflow.
"""

import asyncio
import os
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.worker import Worker

from yourcall import action
from yourcall.integrations.temporal import YourCall, goal

MINUTE = timedelta(minutes=1)


@activity.defn
@action(intent="Refund {amount} for order {order_id}", irreversible=True)
async def refund(order_id: int, amount: float) -> str:
    print(f"Paying back {amount}")
    return f"Refunded {amount}"


@workflow.defn
class Refund:
    @workflow.run
    async def run(self, order_id: int) -> str:
        async with goal(f"Refund order {order_id}"):
            args = [order_id, 40.0]
            return await workflow.execute_activity(refund, args=args, start_to_close_timeout=MINUTE)


async def main() -> None:
    client = await Client.connect(os.environ.get("TEMPORAL_ADDRESS", "localhost:7233"))
    async with Worker(
        client, task_queue="shop", workflows=[Refund], activities=[refund], plugins=[YourCall()]
    ):
        reply = await client.execute_workflow(
            Refund.run,
            4521,
            id="refund-4521",
            task_queue="shop",
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )
    print(reply)


if __name__ == "__main__":
    asyncio.run(main())
