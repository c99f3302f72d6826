"""An OpenTelemetry span for each command, sent over OTLP as the OTEL_ variables say."""

import os
import time

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode

from yourcall import __version__
from yourcall.operating.reporting.instrumentation import CommandRecord


class Spans:
    def __init__(self) -> None:
        name = os.environ.get("OTEL_SERVICE_NAME") or "yourcall"
        resource = Resource.create({"service.name": name, "service.version": __version__})
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("yourcall", __version__)

    def add(self, ran: CommandRecord) -> None:
        ended = time.time_ns()
        span = self._tracer.start_span(
            ran.command,
            kind=SpanKind.SERVER,
            attributes={f"yourcall.{name}": value for name, value in ran.facts().items()},
            start_time=ended - round(ran.seconds * 1e9),
        )
        if ran.error and ran.error.status >= 500:  # a refusal is the server working
            span.set_status(StatusCode.ERROR)
            span.set_attribute("error.type", ran.error.code)
        span.end(ended)

    def close(self) -> None:
        self._provider.shutdown()
