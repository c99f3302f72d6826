import json
import logging
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import shop
from tests.support.manual import ROOT
from yourcall import NotFound
from yourcall.operating.reporting.logs import Formatter
from yourcall.settings.server import build
from yourcall.testing import Server

TOKEN = "only-for-the-metrics"


def scrape(server, token=TOKEN):
    headers = {"authorization": f"Bearer {token}"}
    return httpx2.get(
        f"{server.url}/metrics", headers=headers, trust_env=False, verify=False, timeout=60
    )


def test_metrics_count_what_is_open_and_what_ran(start_server):
    server = start_server(metrics_token=TOKEN)
    shop.try_to_pay(server.client(), "rent", 20)
    server.advance(5 * 3600)
    with pytest.raises(NotFound):
        server.person.api.get("/requests/none")
    families = [*text_string_to_metric_families(scrape(server).text)]
    found = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert found["yourcall_requests_pending", "approval_request", "medium"] == 1
    assert found["yourcall_requests_overdue",] == found["yourcall_database_up",] == 1
    assert found["yourcall_oldest_request_seconds",] >= 5 * 3600
    assert found["yourcall_goals_open", "active"] == 1
    assert found["yourcall_events_total", "human_interaction_required"] == 1
    assert found["yourcall_commands_total", "propose_action", "ok"] == 1
    assert found["yourcall_commands_total", "get_request", "not_found"] == 1
    assert found["yourcall_command_seconds_count", "open_goal"] == 1
    manual = (ROOT / "docs/operating.md").read_text()
    ours = [f.name for f in families if f.name.startswith("yourcall")]
    assert [name for name in ours if name not in manual] == []
    assert {scrape(server, token).status_code for token in (server.admin_token, "x")} == {401}


def test_what_is_off_is_not_even_loaded():
    code = """
import sys
from yourcall.testing import Server
with Server() as server:
    assert server.ledger.watch is None
assert not {"prometheus_client", "opentelemetry"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture
def collector(monkeypatch):
    """Takes OTLP over HTTP, and keeps the bodies."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        monkeypatch.setenv(
            "OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{listening.server_port}"
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        yield bodies
        listening.shutdown()


def test_spans_metrics_and_the_log_hold_ids_and_no_secret(collector, caplog, tmp_path):
    caplog.set_level(logging.DEBUG, "yourcall")
    with Server(tracing=True, log_level="debug", metrics_token=TOKEN) as server:
        goal_id = shop.run_a_full_goal(server, tmp_path)
        link = server.person.api.post("/accounts/admin/links", kind="signin")["url"]
        httpx2.post(link, trust_env=False, verify=False, timeout=60)
        with pytest.raises(NotFound):
            server.person.api.get(f"/requests/{server.agent_token}")
        metrics = scrape(server).text
    spans = [
        (span.name, {each.key: each.value.string_value for each in span.attributes})
        for body in collector
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]
    proposal = dict(spans)["propose_action"]
    assert (proposal["yourcall.goal_id"], proposal["yourcall.caller"]) == (goal_id, "local")
    lines = [(r.getMessage(), r.fields) for r in caplog.records if r.name == "yourcall.commands"]
    assert [name for name, _ in lines] == [name for name, _ in spans]
    for secret in (shop.SECRET, "yc_", "月末结账", "receipt"):
        assert secret not in repr([spans, lines, metrics])


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_line_of_the_log_is_masked_and_cannot_be_forged(tmp_path, log_format):
    settings = build(tmp_path, {"log_format": log_format, "admin_token": "chosen by the admin"})
    text = f"/welcome/yc_{'a' * 43} postgresql://ann:hunter2@db chosen by the admin\nERROR \x1b[2J"
    record = logging.LogRecord("uvicorn", logging.ERROR, "", 0, text, (), None)
    line = Formatter(settings).format(record)
    assert line.count("[hidden]") == 3
    assert line.isprintable()
    if log_format == "json":
        assert json.loads(line).keys() == {"time", "level", "logger", "message"}
