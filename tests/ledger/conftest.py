import pytest

from yourcall.ledger import transitions


@pytest.fixture
def queued(monkeypatch):
    """What the ledger has put in the outbox, in order, whatever delivery then makes of it."""
    seen, tell = {}, transitions.enqueue_notification

    def noting(tx, goal, kind, audience, urgency, request=None, **more):
        fields = {"kind": kind, "audience": audience, "urgency": urgency}
        seen[tx.last_event, kind] = fields | {"request_id": request and request.id} | more
        tell(tx, goal, kind, audience, urgency, request, **more)

    monkeypatch.setattr(transitions, "enqueue_notification", noting)
    return lambda *kinds: [each for each in seen.values() if not kinds or each["kind"] in kinds]
