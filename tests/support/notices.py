"""A local HTTP server to stand in for others, and on it, a receiver of webhooks."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.waiting import until


@dataclass
class Call:
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


class StandIn:
    """`answer` gives a status, a JSON body and perhaps headers. `script` answers come first."""

    def __init__(self):
        self.calls, self.script, self.faults = [], [], []
        self.flowing, self.closing = threading.Event(), threading.Event()
        self.flowing.set()
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, wbufsize = "HTTP/1.1", -1

            def handle(self):
                with suppress(ConnectionError):
                    super().handle()

            def finish(self):
                with suppress(ConnectionError):
                    super().finish()

            def do_POST(self):
                url, size = urlsplit(self.path), int(self.headers["content-length"])
                headers = {name.lower(): value for name, value in self.headers.items()}
                call = Call(url.path, dict(parse_qsl(url.query)), headers, self.rfile.read(size))
                if len(call.body) < size:  # the sender was killed
                    raise ConnectionResetError
                status, body, *more = stand_in.serve(call)
                content = json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"content-length": len(content), **dict(*more)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *arguments):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.flowing.set()
        self._http.shutdown()
        self._http.server_close()
        assert self.faults == []

    def serve(self, call):
        self.calls.append(call)
        self.flowing.wait()
        if self.script:
            return self.script.pop(0)
        try:
            return self.answer(call)
        except (AssertionError, LookupError, WebhookVerificationError) as fault:
            self.faults.append(fault)
            return 400, {}


class Receiver(StandIn):
    """Takes only what the reference library verifies."""

    def __init__(self):
        super().__init__()
        self.secret, self.events = None, []

    def subscribe(self, person, account="me", **fields):
        """`person` is a `yourcall.testing.Person`."""
        path, url = f"/accounts/{account}/addresses", f"{self.url}/hook"
        self.address = person.api.post(path, channel="webhook", address=url, **fields)
        self.secret = self.address.get("secret") or fields["secret"]
        return self

    def answer(self, call):
        self.events.append(Webhook(self.secret).verify(call.body, call.headers))
        return 200, {}

    def told(self, kind=None):
        """The data of the notices so far, each with its `kind`."""
        found = [e["data"] | {"kind": e["type"].partition(".")[2]} for e in self.events.copy()]
        return [each for each in found if kind in (None, each["kind"])]

    def wait_for(self, kind, count=1):
        until(lambda: len(self.told(kind)) >= count)
        return self.told(kind)
