"""For your own tests: a real server in this process, a clock to advance and a scripted person."""

from yourcall.testing.person import Person, answer, approve, modify, reject
from yourcall.testing.server import Server

__all__ = ["Person", "Server", "answer", "approve", "modify", "reject"]
