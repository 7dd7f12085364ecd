"""How far a run's walks have got, and how long the rest will take."""

import time
from collections.abc import Hashable
from dataclasses import dataclass, field

from landscape_pipe.runtime.tasks import Report
from landscape_pipe.stopwatch import duration

FIRST_PAUSE, LONGEST_PAUSE = 5.0, 300.0  # seconds between lines


@dataclass
class _Part:
    rank: int
    done: dict[int | None, float] = field(default_factory=dict)
    """Of the part as it last told, under None, and of each unit of its current round."""
    total: float | None = None


@dataclass
class StageProgress:
    """Of one stage, in proposals and in seconds of tasks."""

    worked: float = 0.0
    tasks: int = 0
    seconds: float = 0.0
    kernel_seconds: float = 0.0
    parts: dict[Hashable, _Part] = field(default_factory=dict)

    def rank(self, part: Hashable) -> int:
        """The part's place, from 1, in the order in which parts began."""
        return self.parts.setdefault(part, _Part(len(self.parts) + 1)).rank

    def count(self, report: Report) -> None:
        """Enter any task."""
        self.worked, self.tasks = self.worked + report.worked, self.tasks + 1
        self.seconds += report.seconds
        self.kernel_seconds += report.kernel_seconds

    def advance(self, part: Hashable, unit: int | None, report: Report) -> None:
        """Enter what a task says of its whole part, or else of one unit in it."""
        own = self.parts[part]
        if unit is None:
            own.done, own.total = {}, report.total
        own.done[unit] = report.done

    def totals(self) -> tuple[float, float]:
        """Proposals done and expected. Parts that have not begun are taken to be like the others."""
        known = [(sum(p.done.values()), p.total) for p in list(self.parts.values()) if p.total is not None]
        expected = sum(max(own) for own in known) * len(self.parts) / max(len(known), 1)
        return sum(done for done, _ in known), expected


class Progress:
    """All stages share the workers, so only their sum has a meaningful time left."""

    def __init__(self) -> None:
        self.stages: list[StageProgress] = []
        self._begun: float | None = None
        self._told = 0.0

    def summary(self) -> str:
        """For the log."""
        names = ("tasks", "seconds", "kernel_seconds")
        tasks, seconds, kernels = (sum(getattr(stage, name) for stage in self.stages) for name in names)
        return f"{tasks} tasks took {seconds:.1f} s, of which {kernels:.1f} s in kernels"

    def line(self, workers: int) -> str | None:
        """For the user, if one is due. Proposals differ in cost, so the share is one of time."""
        now, walks = time.monotonic(), [stage for stage in self.stages if stage.worked]
        if not (walks and workers):
            return None
        if self._begun is None:
            self._begun = self._told = now
        if now - self._told < min(max(FIRST_PAUSE, (now - self._begun) / 5), LONGEST_PAUSE):
            return None
        self._told = now
        past = left = 0.0
        for stage in walks:
            (done, expected), cost = stage.totals(), stage.seconds / stage.worked
            past, left = past + done * cost, left + (expected - done) * cost
        return (
            f"Walking: {past / (past + left):.0%}, about {duration(left / workers)} left"
            if left > 0
            else None
        )
