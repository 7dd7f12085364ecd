"""When a task should stop and save. The clock decides only where work is cut, never what it gives."""

import math
import threading
import time
from collections.abc import Iterator

# A stride is the work between two looks at the clock. Its length adapts until it takes between these times.
SHORTEST_STRIDE_SECONDS = 0.05
LONGEST_STRIDE_SECONDS = 0.5
MOST_GROWTH = 128  # of a stride, as a multiple of the first


class Deadline:
    """The moment at which a task should stop.

    Args:
        seconds: How long from now the task may work.
        cancelled: An event that, once it is set, makes the deadline pass at once.
    """

    def __init__(self, seconds: float = math.inf, cancelled: threading.Event | None = None) -> None:
        self._end = time.monotonic() + seconds
        self._cancelled = cancelled

    @property
    def passed(self) -> bool:
        """Whether it is time to stop."""
        if self._cancelled is not None and self._cancelled.is_set():
            return True
        return time.monotonic() >= self._end

    def strides(self, first: int = 1 << 17) -> Iterator[int]:
        """Cut a long walk into pieces that each take a fraction of a second.

        Args:
            first: The number of steps in the first piece.

        Yields:
            The number of steps to make next. There is at least one piece, and none after the deadline.
        """
        steps = first
        while True:
            begun = time.monotonic()
            yield steps
            if self.passed:
                return
            seconds = time.monotonic() - begun
            if seconds < SHORTEST_STRIDE_SECONDS:
                steps = min(2 * steps, MOST_GROWTH * first)
            elif seconds > LONGEST_STRIDE_SECONDS:
                steps = max(steps // 2, 1)


NEVER = Deadline()
"""For work that is to run to its end in one go."""
