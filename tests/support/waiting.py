"""Waiting for what happens in another thread or process."""

import contextvars
import threading
import time
from concurrent.futures import Future


def until(check, timeout=60):
    """The first true value of `check`. The timeout only keeps a broken test from hanging."""
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, f"Gave up waiting for {check}."
        time.sleep(0.01)
    return value


def in_background(function, *args, **kwargs):
    """A future for the call, made on a thread in the caller's goal."""
    future = Future()

    def run():
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return future
