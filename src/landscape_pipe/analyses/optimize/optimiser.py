"""What an optimiser provides.

A new method must write `prepare` and `sweep`. The other methods of `Optimiser` have defaults that suit a
single walker with N proposals a sweep. A run is made by `begin`, many calls of `sweep`, `finish` and
`polish`; the file `sweeping` has that loop. Energies and temperatures are in the problem's raw units.
"""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import JsonValue

from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.runs import TRACE_POINTS, Run
from landscape_pipe.analyses.optimize.target import Target
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import generator
from landscape_pipe.core.sections import Section
from landscape_pipe.kernels.primitives.best import BEST, TOLERANCE, WATCH_STEPS_UP_TO
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.search.descent import descend_state
from landscape_pipe.kernels.walkers.metropolis import walk
from landscape_pipe.problems.base import Guided, Problem
from landscape_pipe.sampling.annealing import Schedule
from landscape_pipe.spaces.vectors import Vectors

# Estimates of cost, which decide how runs are cut into tasks.
WORTHWHILE = 5e7  # cheap proposals that make a batch of runs worth a task
CHEAP_NANOSECONDS = 20  # of such a proposal; dearer ones count in proportion
LARGEST_BATCH = 1024  # runs
SEARCH_SECONDS = 30.0  # of a search that reaches its work limit

# The last descent.
QUENCH_TRIES = 100  # for each of `Space.ways`, where moves cannot be listed and are drawn instead
LONGEST_QUENCH = 10**7  # such drawn moves in all
QUENCH_BETA = 1e300  # stands for T = 0
FRESH_PRECISION = 100  # a walker that has gathered no rounding errors resolves the tolerance over this

# Rounding in a walker's running sum of ΔE.
ADDITIONS = 2**14  # to that sum, after which it is computed anew from the state
SHORTEST_REFRESH = 64  # sweeps between two such refreshes


@dataclass(frozen=True)
class Optimiser(ABC):
    """One method on one instance, with nothing left to default. All its fields name its checkpoints."""

    method: str
    """Its name in the config."""
    schedule: Schedule
    """Its control value for each sweep, such as a raw temperature. It also holds the length of a run."""
    tolerance: float
    """See `Request.tolerance`."""

    Keys: ClassVar[type[Section]] = Section
    """The keys of the `optimize` section that only this method has."""
    reads: ClassVar[frozenset[str]] = frozenset({"start"})
    """Which of "schedule", "temperature_range", "order" and "start" it heeds. With "shape" in the place of
    "schedule", it takes the shape of a schedule but no temperatures."""
    is_search: ClassVar[bool] = False
    """Whether it is a single search, whose effort is not counted in proposals, instead of many runs."""
    first_trial: ClassVar[int] = 1
    """The sweeps from which on the time of a run grows with its length, so that `timing` can begin there."""

    @classmethod
    @abstractmethod
    def prepare(cls, method: str, request: Request) -> Self:
        """Fill in the defaults, or raise a `LandscapeError` if the method does not apply.

        Args:
            method: Its name in the config.
            request: The instance and the user's options.

        Returns:
            The optimiser for that instance.
        """

    @abstractmethod
    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        """Make one sweep for each control value. The result must not depend on how sweeps are cut into calls.

        Args:
            problem: From `walked`.
            runs: Whose walkers, records and best states it updates. There is one, unless it is `together`.
            controls: The next values of the schedule.
            history: To be filled with the lowest energy so far, over (sweep, run).
        """

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        """Tell what the options without a fixed default came to.

        Args:
            problem: The instance.

        Returns:
            Values by their keys in the config, in physical units. They are stored as `settings`.
        """
        return {"sweeps": self.schedule.sweeps}

    def walked(self, problem: Problem) -> Problem:
        """Choose the moves that the method makes.

        Args:
            problem: The instance with its plain moves.

        Returns:
            The same energy with those moves: by default the guided ones of large tours and graphs.
        """
        return problem.guided or problem

    def lasting(self, sweeps: int) -> Self:
        """Stretch the schedule to another length.

        Args:
            sweeps: Of a run.

        Returns:
            A copy of the optimiser with runs of that length.
        """
        return dataclasses.replace(self, schedule=dataclasses.replace(self.schedule, sweeps=sweeps))

    # Effort and cost

    def sweep_length(self, problem: Problem) -> int:
        """Count the proposals of one sweep.

        Args:
            problem: The instance.

        Returns:
            Their number; by default N.
        """
        return problem.size

    def proposals(self, problem: Problem) -> int:
        """Count the proposals of one run.

        Args:
            problem: The instance.

        Returns:
            Their number, which is the effort in a time to solution.
        """
        return self.schedule.sweeps * self.sweep_length(problem)

    def nanoseconds(self, problem: Problem) -> float:
        """Estimate the cost of one proposal.

        Args:
            problem: From `walked`.

        Returns:
            Nanoseconds of CPU time.
        """
        return problem.nanoseconds

    def seconds(self, problem: Problem) -> float:
        """Estimate the cost of one run.

        Args:
            problem: From `walked`.

        Returns:
            Seconds of CPU time.
        """
        if self.is_search:
            return SEARCH_SECONDS
        return 1e-9 * self.nanoseconds(problem) * self.proposals(problem)

    # How runs share tasks and kernel calls

    @property
    def together(self) -> bool:
        """Whether one kernel call sweeps many runs, and looks at their energies once a sweep."""
        return False

    @property
    def whole_batches(self) -> bool:
        """Whether a batch must be filled up. The surplus runs then wait in its checkpoint."""
        return False

    def runs_for_one(self, problem: Problem) -> int:
        """Tell how many runs take no longer than a single one.

        Args:
            problem: From `walked`.

        Returns:
            Their number.
        """
        return self.batch_size(problem) if self.whole_batches else 1

    def batch_size(self, problem: Problem) -> int:
        """Choose how many runs share a task. A run's result must not depend on its batch.

        Args:
            problem: From `walked`.

        Returns:
            The number of runs.
        """
        cheap_proposals = self.proposals(problem) * max(problem.nanoseconds / CHEAP_NANOSECONDS, 1)
        return int(np.clip(WORTHWHILE // cheap_proposals, 1, LARGEST_BATCH))

    def steps_between_looks(self, problem: Problem) -> int:
        """Tell how often the kernel compares the energy with the best so far.

        Args:
            problem: The instance.

        Returns:
            The proposals from one look to the next.
        """
        return problem.size if self.together or problem.size > WATCH_STEPS_UP_TO else 1

    # The life of a run

    def first_state(self, problem: Problem, rng: np.random.Generator) -> np.ndarray:
        """Draw the state in which a run starts, unless the user gave one.

        Args:
            problem: From `walked`.
            rng: The run's random numbers.

        Returns:
            The state.
        """
        return (problem.guided or problem).random_state(rng)

    def begin(self, problem: Problem, stream: str, number: int, start: np.ndarray | None = None) -> Run:
        """Begin a run. Runs of one number start from the same random numbers under every method.

        Args:
            problem: From `walked`.
            stream: The name of the instance's random stream.
            number: Of the run.
            start: The user's first state, if there is one.

        Returns:
            The run before its first sweep.
        """
        rng = generator(stream, "optimize", number)
        state = self.first_state(problem, rng) if start is None else start.copy()
        walker = Walker.start(problem, rng, state)
        record = np.zeros(3)
        record[BEST] = walker.energy
        record[TOLERANCE] = self.tolerance_of_record
        return Run(walker, record, walker.state.copy(), trace=np.zeros(TRACE_POINTS), memory=np.zeros(0, int))

    def has_reached(self, problem: Problem, run: Run, target: Target) -> bool:
        """Judge a run by the energy of its best state, computed anew.

        Args:
            problem: From `walked`.
            run: As far as it has got.
            target: What counts as success.

        Returns:
            Whether the target is met.
        """
        # The walker's running sum only serves to skip that computation where it is hopeless.
        lowest_possible = problem.offset + problem.unit * (run.record[BEST] - self.largest_drift(problem))
        if lowest_possible > target.energy + target.margin + 1e-12 * abs(problem.offset):
            return False
        return bool(target.is_met_by(*problem.evaluate(run.best_state)))

    def finish(self, problem: Problem, run: Run) -> None:
        """After the last sweep, replace the run's summed energies by those of its states.

        Any population is dropped, so that the checkpoint is small.

        Args:
            problem: From `walked`.
            run: Changed in place.
        """
        run.walker.refresh(problem, self.largest_drift(problem))
        lowest = problem.raw_energy(run.best_state)
        run.trace[run.trace == run.record[BEST]] = lowest
        run.record[BEST] = lowest
        run.population = run.ladder = run.evolution = None

    def polish(self, problem: Problem, run: Run) -> None:
        """Descend from the best state of a finished run, so that no move improves what is reported.

        Args:
            problem: From `walked`. After its guided moves, the plain ones are tried too.
            run: Its `minimum` is set.
        """
        state = run.best_state.copy()
        with_each_kind_of_move = [problem, problem.plain] if isinstance(problem, Guided) else [problem]
        for variant in with_each_kind_of_move:
            if isinstance(variant.space, Vectors):
                pass  # they settle faster along their local fields than by drawn moves
            elif not variant.space.listed:
                walker = Walker.start(variant, generator(run.best_state), state)  # moves `state` in place
                walk(variant, walker, QUENCH_BETA, min(QUENCH_TRIES * variant.space.ways, LONGEST_QUENCH))
            elif not (isinstance(variant, Guided) and variant.space.pairs):  # a guided cut only settles
                descend_state(variant, state, self.tolerance / FRESH_PRECISION)
            state = variant.settle(state)
        run.minimum = state

    # Rounding

    @property
    def tolerance_of_record(self) -> float:
        """The raw energy within which a walker counts as being back at its best."""
        return self.tolerance

    def sweeps_between_refreshes(self, problem: Problem) -> int:
        """Choose how often a walker's energy is computed anew, before rounding outgrows the tolerance.

        Args:
            problem: From `walked`.

        Returns:
            The number of sweeps; the whole run where sums are exact, or the tolerance is far above rounding.
        """
        if problem.grid or problem.space.continuous or isinstance(problem, Guided):
            return self.schedule.sweeps
        additions_per_sweep = self.sweep_length(problem) / self.steps_between_looks(problem)
        return max(int(ADDITIONS / additions_per_sweep), SHORTEST_REFRESH)

    def largest_drift(self, problem: Problem) -> float:
        """Bound the difference between a walker's summed energy and that of its state.

        Args:
            problem: From `walked`.

        Returns:
            A raw energy. A larger difference is no rounding, but a fault in the problem's ΔE.
        """
        if problem.discrete:
            return self.tolerance
        # The next two are never refreshed during a run.
        if isinstance(problem, Guided):  # a forbidden edge leaves its rounding in the sum
            return 1e4 * self.tolerance + 1e-12 * abs(problem.disordered_energy)
        if problem.space.continuous:
            return 1e4 * self.tolerance
        return 1e8 * self.tolerance  # a plug-in may work in single precision


def require(condition: object, method: str, lack: str) -> None:
    """Refuse a method that does not apply, with a `LandscapeError`.

    Args:
        condition: True if it does apply.
        method: Its name, which starts the message.
        lack: The rest of the message.
    """
    if not condition:
        raise LandscapeError(f"{method} {lack}")
