import asyncio

import pytest

from yourcall import Invalid, YourCallError
from yourcall.model.goals import FinishedRun


@pytest.mark.logs_errors
def test_a_failing_command_spoils_nothing_else_in_its_batch(server, goal_id):
    def keeps(name):
        return lambda tx: tx.insert(FinishedRun(id=name, goal_id=goal_id)).id

    def refuses(tx):
        tx.insert(FinishedRun(id="refused", goal_id=goal_id))
        raise Invalid("No.")

    def has_a_bug(tx):
        tx.insert(FinishedRun(id="buggy", goal_id=goal_id))
        raise ZeroDivisionError

    def breaks_a_constraint(tx):
        tx.insert(FinishedRun(id="orphan", goal_id="nowhere"))

    store, batch = server.ledger.store, [keeps("a"), refuses, has_a_bug, breaks_a_constraint]

    async def together():
        return await asyncio.gather(*map(store.write, [*batch, keeps("b")]), return_exceptions=True)

    outcomes = server.run(together())
    assert [*map(type, outcomes)] == [str, Invalid, YourCallError, YourCallError, str]
    stored = server.run(store.read(lambda reader: reader.select(FinishedRun, "ORDER BY id")))
    assert [row.id for row in stored] == ["a", "b"]


def test_commands_that_are_queued_together_share_one_commit(server, goal_id):
    store = server.ledger.store

    async def revisions():
        def read(reader):
            return reader.rows("SELECT revision FROM head")[0][0]

        before = await store.read(read)
        rows = [FinishedRun(id=str(number), goal_id=goal_id) for number in range(50)]
        await asyncio.gather(*(store.write(lambda tx, row=row: tx.insert(row)) for row in rows))
        return await store.read(read) - before

    assert server.run(revisions()) < 5
