"""Whether a go-ahead is recent enough to act on.

While this process slept, a person may have said stop. So a reply that took long is asked for again.
"""

import math
import time

_FRESH_SECONDS = 1.0


class Freshness:
    def __init__(self) -> None:
        self._seconds = _FRESH_SECONDS
        self.start()

    def start(self) -> None:
        """Call this just before sending."""
        self._sent_at = _clocks()

    def is_fresh(self, at_most: float = math.inf) -> bool:
        age = max(now - then for now, then in zip(_clocks(), self._sent_at, strict=True))
        if age < min(self._seconds, at_most):
            return True
        self._seconds *= 2  # the server may just be slow
        return False


def _clocks() -> tuple[float, float]:
    """The monotonic clock stands still while a laptop sleeps, and the other can be set back."""
    return time.monotonic(), time.time()
