"""How far a run's walks have got, and how long the rest will take."""

import time
from dataclasses import dataclass, field
from typing import Any

from landscape_pipe.execution.tasks import Outcome

FIRST_PAUSE, LONGEST_PAUSE = 5.0, 300.0  # seconds between lines


@dataclass
class Stage:
    parts: int = 0
    worked: float = 0.0
    tasks: int = 0
    seconds: float = 0.0
    kernel_seconds: float = 0.0
    known: dict[Any, tuple[float, float]] = field(default_factory=dict)

    def update(self, outcome: Outcome) -> None:
        self.parts = outcome.parts or self.parts
        self.worked += outcome.worked
        self.tasks += 1
        self.seconds += outcome.seconds
        self.kernel_seconds += outcome.kernel_seconds
        self.known.update(outcome.progress)

    def totals(self) -> tuple[float, float]:
        """Steps done and expected. Parts that have not begun are taken to be like the others."""
        done, expected = (sum(column) for column in zip(*list(self.known.values()), strict=True))
        return done, expected * max(self.parts / len(self.known), 1)


class Progress:
    """All stages share the workers, so only their sum has a meaningful time left."""

    def __init__(self) -> None:
        self.stages: list[Stage] = []
        self._begun: float | None = None
        self._told = 0.0

    def summary(self) -> str:
        tasks, seconds, kernels = (
            sum(getattr(s, name) for s in self.stages) for name in ("tasks", "seconds", "kernel_seconds")
        )
        return f"{tasks} tasks took {seconds:.1f} s, of which {kernels:.1f} s in kernels"

    def line(self, workers: int) -> str | None:
        """For the user, if one is due."""
        now, walks = time.monotonic(), [stage for stage in list(self.stages) if stage.known]
        worked = sum(stage.worked for stage in walks)
        if not (worked and workers):
            return None
        if self._begun is None:
            self._begun = self._told = now
        if now - self._told < min(max(FIRST_PAUSE, (now - self._begun) / 5), LONGEST_PAUSE):
            return None
        self._told = now
        usual = sum(stage.seconds for stage in walks) / worked
        done = expected = left = 0.0
        for stage in walks:
            own_done, own_expected = stage.totals()
            done, expected = done + own_done, expected + own_expected
            left += (own_expected - own_done) * (stage.seconds / stage.worked if stage.worked else usual)
        if done >= expected:
            return None
        share = f"{done / expected:.0%} of {expected:.2g} proposals"
        return f"Walking: {share}, about {duration(left / workers)} left"


def duration(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} s"
