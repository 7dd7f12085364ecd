"""The protocol of optimisers, and the loop that takes any of them through its sweeps."""

import dataclasses
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar, Self

import numpy as np
from pydantic import JsonValue

from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.runs import TRACE_POINTS, Run, trace_sweeps
from landscape_pipe.analyses.optimize.schedules import Schedule
from landscape_pipe.analyses.optimize.target import Target
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import generator
from landscape_pipe.core.sections import Section
from landscape_pipe.kernels.primitives.best import BEST, WATCH_STEPS_UP_TO
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.search.descent import descend
from landscape_pipe.kernels.walkers.metropolis import walk
from landscape_pipe.problems.base import Guided, Problem
from landscape_pipe.sampling.annealing import excitations_of, scales_of, usual_sweeps, walking_tolerance
from landscape_pipe.sampling.probe import Excitations, Scales

WORTHWHILE = 5e7  # proposals that make a batch of runs worth a task
DESCENT = 2 * 10**8  # moves that the last descent may try; enough for some thousand towns
ADDITIONS = 2**14  # to a walker's energy, after which it sheds the rounding errors that they have left


@dataclass(frozen=True)
class Request:
    """What an optimiser is asked to do on one instance."""

    problem: Problem
    stream: str
    options: OptimizeOptions
    designed: Schedule | None = None
    """The landscape schedule, if that was asked for."""

    @property
    def scales(self) -> Scales:
        """The temperatures at which things happen."""
        return scales_of(self.problem, self.stream)

    @property
    def excitations(self) -> Excitations:
        """Of a few minima."""
        return excitations_of(self.problem, self.stream)

    def length(self, sweep: int) -> int | None:
        """The user's sweeps of a run, if one has this many proposals. Of several lengths, the first."""
        if self.options.proposals:
            return max(1, self.options.proposals // sweep)
        return self.options.sweeps[0] if self.options.sweeps else None

    @property
    def sweeps(self) -> int:
        """Of N proposals: the user's, or a default."""
        problem = self.problem
        return self.length(problem.size) or (
            problem.guided.sweeps if problem.guided else usual_sweeps(problem)
        )

    @property
    def tolerance(self) -> float:
        """Raw energies closer than this count as equal while walking. Success is judged by a `Target`."""
        return walking_tolerance(self.problem, self.stream)

    def between(self, start: float, end: float) -> Schedule:
        """From one value to another, in the shape that the user chose."""
        shape = self.options.schedule if self.options.schedule in ("linear", "logarithmic") else "geometric"
        return Schedule(str(shape), np.array([start, end], float), self.sweeps)


@dataclass(frozen=True)
class Optimiser(ABC):
    """One method on one instance, with nothing left to default. All its fields name its checkpoints."""

    method: str
    schedule: Schedule
    """Its control for each sweep, such as a raw temperature."""
    tolerance: float

    Keys: ClassVar[type[Section]] = Section
    """The keys of the `optimize` section that are this method's own."""
    reads: ClassVar[frozenset[str]] = frozenset({"start"})
    """Which of `options.OPTIONAL` it heeds."""
    is_search: ClassVar[bool] = False
    """Whether it is a single search, whose effort is not counted in proposals, instead of many runs."""

    @classmethod
    @abstractmethod
    def prepare(cls, method: str, request: Request) -> Self:
        """Fill in the defaults, or raise a `LandscapeError` if the method does not apply."""

    @abstractmethod
    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        """Make a sweep for each control, and note the lowest energy so far in `history[sweep, run]`.

        There is one run, unless the method is `together`.
        """

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        """What the options that have no fixed default came to."""
        return {"sweeps": self.schedule.sweeps}

    def walked(self, problem: Problem) -> Problem:
        """With the moves that it makes. Its other methods get this problem."""
        return problem.guided or problem

    def lasting(self, sweeps: int) -> Self:
        """The same with runs of this length."""
        return dataclasses.replace(self, schedule=dataclasses.replace(self.schedule, sweeps=sweeps))

    def sweep_length(self, problem: Problem) -> int:
        """In proposals."""
        return problem.size

    def proposals(self, problem: Problem) -> int:
        """Of a run."""
        return self.schedule.sweeps * self.sweep_length(problem)

    def nanoseconds(self, problem: Problem) -> float:
        """The estimated cost of a proposal."""
        return problem.nanoseconds / (6 if self.together else 1)

    def seconds(self, problem: Problem) -> float:
        """That of a run."""
        return 30.0 if self.is_search else 1e-9 * self.nanoseconds(problem) * self.proposals(problem)

    @property
    def together(self) -> bool:
        """Whether one kernel call sweeps many runs, and looks at their energies once a sweep."""
        return False

    @property
    def whole_batches(self) -> bool:
        """Whether a batch must be filled up. The surplus runs then wait in its checkpoint."""
        return False

    def steps_between_looks(self, problem: Problem) -> int:
        """At the energy, for the best so far."""
        return problem.size if self.together or problem.size > WATCH_STEPS_UP_TO else 1

    def batch_size(self, problem: Problem) -> int:
        """The runs that share a task. A run's result must not depend on its batch."""
        return int(
            min(max(WORTHWHILE // (self.proposals(problem) * max(problem.nanoseconds / 20, 1)), 1), 1024)
        )

    def first_state(self, problem: Problem, rng: np.random.Generator) -> np.ndarray:
        """Of a run."""
        return (problem.guided or problem).random_state(rng)

    def begin(self, problem: Problem, stream: str, number: int, start: np.ndarray | None = None) -> Run:
        """Run `number` starts from the same state, with the same random numbers, under every method."""
        rng = generator(stream, "optimize", number)
        walker = Walker.start(problem, rng, self.first_state(problem, rng) if start is None else start.copy())
        record = np.array([walker.energy, 0, self.tolerance_of_record])
        return Run(walker, record, walker.state.copy(), np.zeros(TRACE_POINTS), np.zeros(0, int))

    @property
    def tolerance_of_record(self) -> float:
        """Within which a walker is back at its best energy."""
        return self.tolerance

    def sweeps_between_refreshes(self, problem: Problem) -> int:
        """A walker whose sums are rounded is refreshed before their errors outgrow the tolerance."""
        if problem.grid or problem.space.continuous or isinstance(problem, Guided):
            return self.schedule.sweeps
        additions_per_sweep = self.sweep_length(problem) / self.steps_between_looks(problem)
        return max(int(ADDITIONS / additions_per_sweep), 64)

    def largest_drift(self, problem: Problem) -> float:
        """Of a walker's raw energy from that of its state. More than this is no rounding, but a fault."""
        if problem.discrete:
            return self.tolerance
        if problem.space.continuous or isinstance(problem, Guided):
            return 1e4 * self.tolerance
        return 1e8 * self.tolerance  # a plug-in may work in single precision

    def has_reached(self, problem: Problem, run: Run, target: Target) -> bool:
        """Whether the run's best state meets the target. The walker's sum only spares hopeless looks."""
        lowest_possible = problem.offset + problem.unit * (run.record[BEST] - self.largest_drift(problem))
        if lowest_possible > target.energy + target.margin + 1e-12 * abs(problem.offset):
            return False
        return bool(target.is_met_by(*problem.evaluate(run.best_state)))

    def finish(self, problem: Problem, run: Run) -> None:
        """After the last sweep. What is reported comes from the states, free of gathered rounding."""
        run.walker.refresh(problem, self.largest_drift(problem))
        lowest = problem.raw_energy(run.best_state)
        run.trace[run.trace == run.record[BEST]], run.record[BEST] = lowest, lowest

    def polish(self, problem: Problem, run: Run) -> None:
        """Descend from the best state of a finished run, so that no move improves what is reported."""
        state = run.best_state.copy()
        for own in (problem, problem.plain) if isinstance(problem, Guided) else (problem,):
            walker = Walker.start(own, generator(run.best_state), state)
            if not own.space.listed:
                walk(own, walker, 1e300, min(100 * own.space.ways, 10**7))
            elif not (isinstance(own, Guided) and own.space.pairs):
                # A fresh walker has gathered no rounding errors yet, so far smaller gains are real.
                descend(own, walker, self.tolerance / 100, DESCENT)
            state = own.settle(state)
        run.minimum = state

    def advance(
        self, problem: Problem, runs: list[Run], deadline: Deadline, target: Target | None = None
    ) -> int:
        """Continue runs until they are finished or the deadline has passed. Returns the sweeps made.

        A run that has reached the `target` stops at the next point of its trace.
        """
        points, last, made = trace_sweeps(self.schedule.sweeps), self.schedule.sweeps, 0
        stride = max(1, 2**18 // problem.size) if self.together and not deadline.passed else 1
        period = self.sweeps_between_refreshes(problem)
        waiting = sorted((run for run in runs if run.sweeps < last), key=lambda run: -run.sweeps)
        level = [list(own) for _, own in groupby(waiting, lambda run: run.sweeps)]
        for group in level if self.together else [[run] for run in waiting]:
            while group:
                if made and deadline.passed:
                    return made
                begun, done = time.monotonic(), group[0].sweeps
                stop = min(done + stride, last if target is None else points[points > done][0])
                stop = min(stop, done - done % period + period)
                history, passed = np.zeros((stop - done, len(group))), (done < points) & (points <= stop)
                self.sweep(problem, group, self.schedule(np.arange(done, stop)), history)
                for run, lowest in zip(group, history[points[passed] - done - 1].T, strict=True):
                    run.sweeps, run.trace[passed] = int(stop), lowest
                if stop % period == 0 and stop < last:
                    for run in group:
                        run.walker.refresh(problem, self.largest_drift(problem))
                made += int(stop - done) * len(group)
                if time.monotonic() - begun < 0.1 and stop == done + stride:
                    stride = min(4 * stride, 2**20 // len(group))
                hits = []
                if target is not None and passed.any():
                    hits = [run for run in group if self.has_reached(problem, run, target)]
                for run in (
                    hits if stop < last and (len(hits) == len(group) or not self.whole_batches) else ()
                ):
                    run.stopped, run.sweeps, run.trace[points > stop] = run.sweeps, last, run.record[BEST]
                for run in (run for run in group if run.sweeps == last):
                    self.finish(problem, run)
                group = [run for run in group if run.sweeps < last]
        for k, run in enumerate(run for run in runs if run.minimum is None):
            if (made or k) and deadline.passed:
                break
            self.polish(problem, run)
        return made


def require(condition: object, method: str, lack: str) -> None:
    """Refuse a method that does not apply."""
    if not condition:
        raise LandscapeError(f"{method} {lack}")
