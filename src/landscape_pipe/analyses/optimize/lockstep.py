"""Simulated annealing of many runs at once, as the walkers of a population that is never resampled.

This works with any `Sweeper`, so a problem that gets a fast kernel for populations is also annealed by it.
The first run of a batch holds the walkers of all. A new best state is looked for once a sweep.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.core import jit
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import WALKERS, Sweeper, Sweeps, sweeper_for
from landscape_pipe.kernels.populations.scalar import ScalarSweeper
from landscape_pipe.kernels.primitives.best import BEST, Best
from landscape_pipe.kernels.search.lanes import note_bests
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.population import Population

COLDEST = 1e-9  # of the typical |ΔE|: the temperature that stands for 0
FEWEST_RUNS = 64  # of a batch, since the kernels sweep so many in the time of one

# Estimates of cost, in nanoseconds.
CALL = 25_000  # of the Python around one sweep of a batch
SINGLE_PROPOSAL = 8  # of a run by itself. A cold anneal rejects most, so this hardly depends on the problem.


@dataclass(frozen=True)
class Lockstep:
    """How runs are swept together. Its fields name their checkpoints."""

    runs: int
    """Of a batch."""
    step: float
    """The typical |ΔE|."""

    @classmethod
    def choose(cls, request: Request) -> Self | None:
        """Find the cheapest way to make the runs.

        Args:
            request: The instance and the user's options.

        Returns:
            The way; or None if the problem has no fast kernel, or the runs are too few to gain by it.
            With `order: sequential` they are never too few.
        """
        problem, wanted = request.problem, request.options.runs
        if problem.guided or sweeper_for(problem) is ScalarSweeper:
            return None
        # Larger batches save calls, but leave fewer tasks for other cores.
        is_mostly_calls = FEWEST_RUNS * problem.size * sweeper_for(problem).nanoseconds(problem) < CALL
        lockstep = cls(WALKERS if is_mostly_calls and wanted >= WALKERS else FEWEST_RUNS, request.step)
        made = lockstep.runs * math.ceil(wanted / lockstep.runs)
        is_faster = made * lockstep.nanoseconds(problem) < wanted * SINGLE_PROPOSAL
        return lockstep if is_faster or request.options.order == "sequential" else None

    def nanoseconds(self, problem: Problem) -> float:
        """Estimate the cost of one proposal.

        Args:
            problem: The instance.

        Returns:
            Nanoseconds of CPU time.
        """
        return sweeper_for(problem).nanoseconds(problem) + CALL / (self.runs * problem.size)

    def begin(self, problem: Problem, run: Run, number: int, start: np.ndarray | None) -> None:
        """Prepare a new run for being swept with the others of its batch.

        Args:
            problem: The instance.
            run: Changed in place.
            number: Of the run.
            start: The user's first state, if there is one.
        """
        if start is None:
            run.record[BEST] = np.inf  # the kernel draws another first state than the run's
        if number % self.runs == 0:
            run.population = Population.of(self._sweeper(problem).start(generator(run.walker.rng), start))

    def sweep(self, problem: Problem, runs: list[Run], temperatures: np.ndarray, history: np.ndarray) -> None:
        """Make one sweep at each temperature.

        Args:
            problem: The instance.
            runs: A whole batch, in order. Their walkers, records and best states are brought up to date.
            temperatures: In raw units.
            history: To be filled with the lowest energy so far, over (sweep, run).
        """
        assert runs[0].population
        sweeper, walkers = self._sweeper(problem), runs[0].population.walkers
        best = Best(
            record=np.stack([run.record for run in runs], axis=1),
            state=np.stack([run.best_state for run in runs], axis=1),
            history=history,
        )
        note = jit.compiled(note_bests)
        for sweep, beta in enumerate(inverse_temperatures(temperatures, self.step).tolist()):
            sweeper.sweep(walkers, Sweeps(beta, interval=1))
            note(walkers.energies, sweeper.states(walkers), best, sweep)
        states = sweeper.states(walkers)
        for k, run in enumerate(runs):
            run.walker.state = states[:, k].copy()
            run.walker.energy = float(walkers.energies[k])
            run.record = best.record[:, k].copy()
            run.best_state = best.state[:, k].copy()

    def _sweeper(self, problem: Problem) -> Sweeper:
        return sweeper_for(problem)(problem, self.step, binned=True, walkers=self.runs)


def inverse_temperatures(temperatures: np.ndarray, step: float) -> np.ndarray:
    """Convert a schedule for a `Sweeper`.

    Args:
        temperatures: In raw units. They may be 0.
        step: The typical |ΔE|.

    Returns:
        A finite β for each.
    """
    return 1 / np.maximum(temperatures, COLDEST * step)
