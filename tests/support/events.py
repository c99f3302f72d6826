import json

from yourcall.store import events


def recorded(server, goal_id=None):
    """Every event, or a goal's, as (name, data)."""
    found = server.run(server.ledger.store.read(lambda reader: events.after(reader, 0, 10**6)))
    return [(each.name, json.loads(each.data)) for each in found if goal_id in (None, each.goal_id)]


def names_of(server, goal_id=None):
    return [name for name, _ in recorded(server, goal_id)]
