"""How far a run's walks have got, and how long the rest will take.

A stage consists of parts, such as one method on one instance, and a part may be split into work units. Parts
that cost about the same form a group. The tasks of a group show what one of its proposals costs, and the
proposals that it still expects then give its time left.

Tasks are entered in one thread while another asks for totals, so loops here run over copies.
"""

import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from landscape_pipe.core.stopwatch import duration
from landscape_pipe.core.work import Part
from landscape_pipe.runtime.tasks import Report

FIRST_PAUSE = 5.0  # seconds between two lines for the user, at first
LONGEST_PAUSE = 300.0
PAUSES_IN_THE_PAST = 5  # in between, the pause is the time walked so far divided by this
URGENT = 0.6  # a unit is urgent if it needs more than this fraction of one worker's share in what is left
SHORTEST_BOUND = 2.0  # seconds; a lower bound on the time left that is shorter is not worth telling


@dataclass
class _PartProgress:
    """How far one part has got, in proposals."""

    rank: int
    done: dict[int | None, float] = field(default_factory=dict)
    """Under None, what the part last told of itself; under their numbers, its units since then."""
    reached: float = 0.0
    """Proposals so far, those of units that have not reported since the part did included."""
    total: float = 0.0
    """Proposals that it expects to make in all."""
    foreseen: bool = False
    """False while `total` is unknown, or only a cap."""


class _Totals(NamedTuple):
    """The proposals of a group."""

    done: float
    expected: float
    """In all. Unless that is `foreseen`, it is only those done."""
    foreseen: bool


@dataclass
class _Group:
    """Parts that cost about the same, and the work of their tasks in this run."""

    parts: dict[Hashable, _PartProgress] = field(default_factory=dict)
    worked: float = 0.0
    seconds: float = 0.0

    @property
    def seconds_per_proposal(self) -> float:
        """What a proposal has cost so far, or 0 before the first."""
        return self.seconds / self.worked if self.worked else 0.0

    def totals(self) -> _Totals:
        """Add up the parts. Those whose end is not foreseen are taken to be like the others."""
        done = 0.0
        foreseen_totals = []
        unforeseen_so_far = []
        for part in list(self.parts.values()):
            reached = part.reached
            done += reached
            if part.foreseen:
                foreseen_totals.append(max(reached, part.total))
            else:
                unforeseen_so_far.append(reached)
        usual = sum(foreseen_totals) / max(len(foreseen_totals), 1)
        expected = sum(foreseen_totals) + sum(max(reached, usual) for reached in unforeseen_so_far)
        return _Totals(done, expected, bool(foreseen_totals))


@dataclass
class StageProgress:
    """The progress of one stage, in proposals and in seconds of tasks."""

    worked: float = 0.0
    """Proposals made in this run, without those that checkpoints already had."""
    tasks: int = 0
    seconds: float = 0.0
    kernel_seconds: float = 0.0
    parts: int = 0
    """How many have begun."""
    groups: dict[Hashable, _Group] = field(default_factory=dict)

    def rank(self, part: Part) -> int:
        """Enter a part if it is new, and say when its tasks should run.

        Args:
            part: The part that is about to get a task.

        Returns:
            Its place, from 1, in the order in which parts began. The first of each group gets 1, so that
            the cost of the others is soon known.
        """
        group = self.groups.setdefault(part.like, _Group())
        if part.which not in group.parts:
            self.parts += 1
            group.parts[part.which] = _PartProgress(rank=self.parts if group.parts else 1)
        return group.parts[part.which].rank

    def count(self, report: Report) -> None:
        """Add a task of any kind to the stage's sums.

        Args:
            report: The report of the task.
        """
        self.worked += report.worked
        self.tasks += 1
        self.seconds += report.seconds
        self.kernel_seconds += report.kernel_seconds

    def advance(self, part: Part, unit: int | None, report: Report) -> None:
        """Enter how far a task has got with a work unit.

        Args:
            part: The part that it belongs to.
            unit: The unit's number within the part, or None if it speaks for the whole part.
            report: The report of the task.
        """
        group = self.groups[part.like]
        group.worked += report.worked
        group.seconds += report.seconds - report.compile_seconds
        progress = group.parts[part.which]
        if unit is None:
            progress.done = {}
            progress.total = report.total
            progress.foreseen = report.foreseen
        progress.done[unit] = report.done
        progress.reached = max(progress.reached + report.worked, sum(progress.done.values()))

    def urgency(self, part: Part, report: Report, workers: int) -> float:
        """Say whether a unit must go first, so that the workers do not end up waiting for it alone.

        Args:
            part: The part that it belongs to.
            report: The report of its last task.
            workers: How many tasks can run at once.

        Returns:
            A number between 0 and 1 that grows with its length if it would outlast the rest of its part,
            and else 0. It is taken off the part's rank.
        """
        progress = self.groups[part.like].parts[part.which]
        left_in_part = max(progress.total - progress.reached, 1)
        possible_meanwhile = (report.total - report.done) * workers  # by all, until the unit ends
        if possible_meanwhile > URGENT * left_in_part:
            return possible_meanwhile / (possible_meanwhile + left_in_part)
        return 0

    def totals(self) -> tuple[float, float | None]:
        """Add up the proposals of all parts.

        Returns:
            Those done, and those expected in all, or None while that is not foreseen.
        """
        each = [group.totals() for group in list(self.groups.values())]
        done = sum(totals.done for totals in each)
        if all(totals.foreseen for totals in each):
            return done, sum(totals.expected for totals in each)
        return done, None


class Progress:
    """The progress of a run. All stages share the workers, so only their sum has a meaningful time left."""

    def __init__(self) -> None:
        self.stages: list[StageProgress] = []
        self._begun: float | None = None
        self._last_told = 0.0

    def summary(self) -> str:
        """Say where the time of the run went.

        Returns:
            A line for the log.
        """
        tasks = sum(stage.tasks for stage in self.stages)
        seconds = sum(stage.seconds for stage in self.stages)
        in_kernels = sum(stage.kernel_seconds for stage in self.stages)
        return f"{tasks} tasks took {seconds:.1f} s, of which {in_kernels:.1f} s in kernels"

    def line(self, workers: int) -> str | None:
        """Say how far the run has got. Proposals differ in cost, so the share is one of time.

        While some walks have not begun, or cannot yet tell how far their target is, only a bound is known.

        Args:
            workers: How many tasks are running at once.

        Returns:
            A line for the user, or None if none is due.
        """
        groups = [group for stage in self.stages for group in list(stage.groups.values())]
        is_walking = workers and any(group.worked for group in groups)
        if not (is_walking and self._take_turn_to_tell()):
            return None

        seconds_past = 0.0
        seconds_left = 0.0
        is_certain = True
        for group in groups:
            totals = group.totals()
            seconds_past += totals.done * group.seconds_per_proposal
            seconds_left += (totals.expected - totals.done) * group.seconds_per_proposal
            cost_is_known = group.worked > 0 or totals.done >= totals.expected
            if not (totals.foreseen and cost_is_known):
                is_certain = False

        wait = seconds_left / workers
        if is_certain:
            if not seconds_left:
                return None
            return f"Walking: {seconds_past / (seconds_past + seconds_left):.0%}, about {duration(wait)} left"
        line = f"Walking: {duration(seconds_past)} of CPU time so far"
        if wait > SHORTEST_BOUND:
            line += f", at least {duration(wait)} more"
        return line

    def _take_turn_to_tell(self) -> bool:
        """Whether the pause since the last line is over. If so, the next pause begins."""
        now = time.monotonic()
        if self._begun is None:
            self._begun = self._last_told = now
        pause = min(max(FIRST_PAUSE, (now - self._begun) / PAUSES_IN_THE_PAST), LONGEST_PAUSE)
        if now - self._last_told < pause:
            return False
        self._last_told = now
        return True
