"""Ports for servers that are told where to listen, and that may restart there."""

import atexit
import random
import socket
from contextlib import ExitStack, suppress

# Below the range that the system hands to whoever binds port 0 or connects. A port from that range
# can go to another test before our server has started, and our calls would then reach a stranger.
_PORTS = range(20_000, 32_000)


def free_port():
    """A port that no other test gets, in this process or another, while this process lives."""
    for port in random.SystemRandom().sample(_PORTS, 100):
        with ExitStack() as stack, suppress(OSError):
            claim = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            claim.bind(("127.0.0.1", port))  # the UDP port of the same number is the lock
            socket.create_server(("127.0.0.1", port)).close()
            atexit.register(stack.pop_all().close)
            return port
    raise OSError(f"No port in {_PORTS} is free.")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
