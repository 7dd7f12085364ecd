"""When a task should stop and save. The clock decides only where work is cut, never what it gives."""

import math
import threading
import time
from collections.abc import Iterator


class Deadline:
    """Passes after `seconds`, or as soon as `cancelled` is set."""

    def __init__(self, seconds: float = math.inf, cancelled: threading.Event | None = None) -> None:
        self._end, self._cancelled = time.monotonic() + seconds, cancelled

    @property
    def passed(self) -> bool:
        """Whether it is time to stop."""
        return time.monotonic() >= self._end or bool(self._cancelled and self._cancelled.is_set())

    def strides(self, first: int = 1 << 17) -> Iterator[int]:
        """Numbers of steps that each take a fraction of a second: one at least, then until it has passed."""
        steps = first
        while True:
            begun = time.monotonic()
            yield steps
            if self.passed:
                return
            if (taken := time.monotonic() - begun) < 0.05:
                steps = min(2 * steps, 128 * first)
            elif taken > 0.5:
                steps = max(steps // 2, 1)


NEVER = Deadline()
