"""Prometheus metrics. No label holds anything that a caller wrote."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.exposition import generate_latest

from yourcall.model.errors import Unavailable
from yourcall.operating.reporting.instrumentation import CommandRecord
from yourcall.store import gauges
from yourcall.store.reader import Reader
from yourcall.store.store import Store

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)


class Metrics:
    """Counts in plain dicts, on the event loop. The library's own counters lock, at every call."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._registry = CollectorRegistry()
        self._gauges: list[Metric] = []
        self._events = Counter[str]()
        self._outcomes = Counter[tuple[str, str]]()
        self._buckets = defaultdict[str, list[int]](lambda: [0] * (len(_BUCKETS) + 1))
        self._seconds = defaultdict[str, float](float)
        ProcessCollector(registry=self._registry)
        self._registry.register(self)
        store.feed.listeners.append(lambda events: self._events.update(e.name for e in events))

    def count(self, ran: CommandRecord) -> None:
        self._outcomes[ran.command, ran.outcome] += 1
        self._buckets[ran.command][bisect_left(_BUCKETS, ran.seconds)] += 1
        self._seconds[ran.command] += ran.seconds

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

    def collect(self) -> Iterator[Metric]:
        events = CounterMetricFamily("yourcall_events", "Events committed.", labels=["event"])
        for name, count in self._events.items():
            events.add_metric([name], count)
        labels = ["command", "outcome"]
        commands = CounterMetricFamily("yourcall_commands", "Commands run here.", labels=labels)
        for values, count in self._outcomes.items():
            commands.add_metric(values, count)
        meaning = "From taking a command to its reply."
        took = HistogramMetricFamily("yourcall_command_seconds", meaning, labels=["command"])
        for name, counts in self._buckets.items():
            buckets = zip([*map(str, _BUCKETS), "+Inf"], accumulate(counts), strict=True)
            took.add_metric([name], [*buckets], self._seconds[name])
        yield from (*self._gauges, events, commands, took)


def _open_work(reader: Reader) -> Iterator[Metric]:
    goals = gauges.open_goals(reader)
    requests = gauges.pending_requests(reader)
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
