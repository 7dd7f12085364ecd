"""How far a run's walks have got, and how long the rest will take."""

import time
from collections.abc import Hashable
from dataclasses import dataclass, field

from landscape_pipe.core.stopwatch import duration
from landscape_pipe.core.work import Part
from landscape_pipe.runtime.tasks import Report

FIRST_PAUSE, LONGEST_PAUSE = 5.0, 300.0  # seconds between lines
URGENT = 0.6  # of a worker's share in what is left


@dataclass
class _Part:
    rank: int
    done: dict[int | None, float] = field(default_factory=dict)
    """Of the part as it last told, under None, and of each unit of its current round."""
    reached: float = 0.0
    """Proposals so far, those of units that have not reported since the part did included."""
    total: float | None = None
    foreseen: bool = False


@dataclass
class _Alike:
    """Parts that cost about the same, and the work of their tasks in this run."""

    parts: dict[Hashable, _Part] = field(default_factory=dict)
    worked: float = 0.0
    seconds: float = 0.0

    def totals(self) -> tuple[float, float, bool]:
        """Proposals done and expected, and whether that is foreseen; if not, it is only those done.

        Parts whose end is not foreseen are taken to be like the others.
        """
        parts = [(own.reached, own) for own in list(self.parts.values())]
        known = [max(done, own.total or 0) for done, own in parts if own.foreseen]
        usual = sum(known) / max(len(known), 1)
        expected = sum(known) + sum(max(done, usual) for done, own in parts if not own.foreseen)
        return sum(done for done, _ in parts), expected, bool(known)


@dataclass
class StageProgress:
    """Of one stage, in proposals and in seconds of tasks."""

    worked: float = 0.0
    tasks: int = 0
    seconds: float = 0.0
    kernel_seconds: float = 0.0
    parts: int = 0
    groups: dict[Hashable, _Alike] = field(default_factory=dict)

    def rank(self, part: Part) -> int:
        """The part's place, from 1, in the order in which parts began. The first of its like goes ahead,
        so that the cost of the others is soon known."""
        parts = self.groups.setdefault(part.like, _Alike()).parts
        self.parts += part.which not in parts
        return parts.setdefault(part.which, _Part(self.parts if parts else 1)).rank

    def count(self, report: Report) -> None:
        """Enter any task."""
        self.worked, self.tasks = self.worked + report.worked, self.tasks + 1
        self.seconds += report.seconds
        self.kernel_seconds += report.kernel_seconds

    def advance(self, part: Part, unit: int | None, report: Report) -> None:
        """Enter what a task says of its whole part, or else of one unit in it."""
        group = self.groups[part.like]
        group.worked += report.worked
        group.seconds += report.seconds - report.compile_seconds
        own = group.parts[part.which]
        if unit is None:
            own.done, own.total, own.foreseen = {}, report.total, report.foreseen
        own.done[unit] = report.done
        own.reached = max(own.reached + report.worked, sum(own.done.values()))

    def urgency(self, part: Part, report: Report, workers: int) -> float:
        """Between 0 and 1 for a unit that would outlast the rest of its part unless it goes first; else 0."""
        own, needed = self.groups[part.like].parts[part.which], (report.total - report.done) * workers
        left = max((own.total or 0) - own.reached, 1)
        return needed / (needed + left) if needed > URGENT * left else 0

    def totals(self) -> tuple[float, float | None]:
        """Proposals done, and those expected if they are foreseen."""
        each = [group.totals() for group in list(self.groups.values())]
        return sum(own[0] for own in each), sum(own[1] for own in each) if all(
            own[2] for own in each
        ) else None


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
        """For the user, if one is due. Proposals differ in cost, so the share is one of time.

        While some walks have not begun, or cannot yet tell how far their target is, only a bound is known.
        """
        now, groups = time.monotonic(), [own for stage in self.stages for own in list(stage.groups.values())]
        if not (workers and any(group.worked for group in groups)):
            return None
        if self._begun is None:
            self._begun = self._told = now
        if now - self._told < min(max(FIRST_PAUSE, (now - self._begun) / 5), LONGEST_PAUSE):
            return None
        self._told = now
        past, left, certain = 0.0, 0.0, True
        for group in groups:
            (done, expected, foreseen), cost = group.totals(), group.seconds / (group.worked or float("inf"))
            past, left = past + done * cost, left + (expected - done) * cost
            certain &= foreseen and (group.worked > 0 or done >= expected)
        if certain:
            return (
                f"Walking: {past / (past + left):.0%}, about {duration(left / workers)} left"
                if left
                else None
            )
        least = f", at least {duration(left / workers)} more" * (left > 2 * workers)
        return f"Walking: {duration(past)} of CPU time so far{least}"
