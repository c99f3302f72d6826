"""Prometheus metrics. No label holds anything that a caller wrote."""

from collections.abc import Iterable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import generate_latest

from yourcall.model.errors import Unavailable
from yourcall.model.events import Event
from yourcall.operating.reporting.watching import Ran
from yourcall.store import gauges
from yourcall.store.reader import Reader
from yourcall.store.store import Store

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self, store: Store) -> None:
        self._store, self._registry = store, CollectorRegistry()
        self._gauges: list[Metric] = []
        self._commands = Counter(
            "yourcall_commands",
            "Commands that this server ran, by outcome: ok, or the error's code.",
            ["command", "outcome"],
            registry=self._registry,
        )
        self._seconds = Histogram(
            "yourcall_command_seconds",
            "From taking a command to having its reply, the commit included.",
            ["command"],
            buckets=_BUCKETS,
            registry=self._registry,
        )
        self._events = Counter(
            "yourcall_events",
            "Events that any server committed since this one started.",
            ["event"],
            registry=self._registry,
        )
        ProcessCollector(registry=self._registry)
        self._registry.register(self)
        store.feed.listeners.append(self._count_events)

    def count(self, ran: Ran) -> None:
        self._commands.labels(ran.command, ran.outcome).inc()
        self._seconds.labels(ran.command).observe(ran.seconds)

    async def text(self) -> bytes:
        """It answers while the database is away, which is when it is wanted most."""
        try:
            await self._store.probe()
            found = await self._store.read(lambda reader: [*_open_work(reader)])
        except Unavailable:
            found = []
        up = GaugeMetricFamily("yourcall_database_up", "1 if it can be used.", float(bool(found)))
        self._gauges = [up, *found]
        return generate_latest(self._registry)

    def collect(self) -> Iterable[Metric]:
        return self._gauges

    def _count_events(self, events: list[Event]) -> None:
        for event in events:
            self._events.labels(event.name).inc()


def _open_work(reader: Reader) -> Iterator[Metric]:
    goals, requests = gauges.open_goals(reader), gauges.pending_requests(reader)
    by_status = GaugeMetricFamily("yourcall_goals_open", "Open goals.", labels=["status"])
    for status, count, _ in goals:
        by_status.add_metric([status], count)
    labels = ["type", "urgency"]
    pending = GaugeMetricFamily("yourcall_requests_pending", "Open requests.", labels=labels)
    for type_, urgency, count, *_ in requests:
        pending.add_metric([type_, urgency], count)
    oldest = min((asked_at for *_, asked_at in requests), default=reader.now)
    yield from (by_status, pending)
    for name, meaning, value in (
        ("actions_running", "Running actions of open goals.", sum(row[2] for row in goals)),
        ("requests_overdue", "Open requests past their deadline.", sum(r[3] for r in requests)),
        ("oldest_request_seconds", "Age of the oldest open request.", (reader.now - oldest) / 1000),
    ):
        yield GaugeMetricFamily(f"yourcall_{name}", meaning, float(value))
