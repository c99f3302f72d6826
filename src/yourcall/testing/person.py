"""A person who answers through the real API, when told to or by a script."""

import threading
import time
from collections.abc import Callable
from typing import Any

from yourcall.client.http import Api
from yourcall.model.values import Json

Reply = Json | Callable[[Json], Json]
_POLL_SECONDS = 0.005


def approve(**fields: Any) -> Json:
    return {"decision": "approve", **fields}


def reject(reason: str | None = None) -> Json:
    return {"decision": "reject", "rationale": reason}


def modify(**arguments: Any) -> Json:
    return {"decision": "modify", "arguments": arguments}


def answer(value: Any, **fields: Any) -> Json:
    return {"answer": value, **fields}


class Person:
    def __init__(self, api: Api) -> None:
        self.api = api
        self.seen: list[Json] = []  # the requests that the script has answered
        self._script: threading.Thread | None = None
        self._failure: Exception | None = None
        self._leaving = threading.Event()

    def inbox(self) -> list[Json]:
        """The pending requests, most pressing first."""
        return list(self.api.get("/requests", status="pending", limit=1000)["requests"])

    def wait_for(self, count: int, timeout: float = 30) -> list[Json]:
        """The pending requests, once there are at least so many."""
        until = time.monotonic() + timeout
        while len(pending := self.inbox()) < count:
            if time.monotonic() > until or self._leaving.wait(_POLL_SECONDS):
                raise TimeoutError(f"Expected {count} pending request(s), and saw {len(pending)}.")
        return pending

    def next_request(self, timeout: float = 30) -> Json:
        return self.wait_for(1, timeout)[0]

    def decide(self, request: Json | str, reply: Json) -> Json:
        """Answer a request, given whole or by its id."""
        request_id = request if isinstance(request, str) else request["id"]
        decided: Json = self.api.post(f"/requests/{request_id}/decision", **reply)
        return decided

    def will(self, *replies: Reply) -> None:
        """Answer the next requests with these, in the background. A function gets the request.

        If a reply fails, its goal is cancelled, so that the test ends instead of hanging.
        """
        earlier = self._script

        def play() -> None:
            if earlier:
                earlier.join()
            request = None
            try:
                for reply in replies:
                    request = None
                    self.seen.append(request := self.next_request(float("inf")))
                    self.decide(request, reply(request) if callable(reply) else reply)
            except Exception as failure:
                self._failure = self._failure or failure
                if request:
                    self.api.post(f"/goals/{request['goal_id']}/control", action="cancel")

        self._script = threading.Thread(target=play, name="yourcall-person", daemon=True)
        self._script.start()

    def leave(self) -> None:
        """Raise if the script failed, or had replies that no request called for."""
        self._leaving.set()
        if self._script:
            self._script.join()
        self.api.close()
        if self._failure:
            raise AssertionError(f"The person's script failed: {self._failure}") from self._failure
