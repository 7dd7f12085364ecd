"""Parallel tempering (Hukushima and Nemoto 1996), with cluster exchanges (Houdayer 2001), as an optimiser.

A walker stands on each rung of a ladder of fixed temperatures. After each sweep, neighbours swap their rungs
with the chance min(1, exp(Δβ ΔE)). So a walker that is stuck can warm up, and come back elsewhere.
With exchanges, a run has two such ladders. Before each sweep, their two walkers on each rung exchange some of
the clusters in which they differ.

The runs of a batch are swept together, one in each lane; see `kernels.search.ladder`.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, JsonValue

from landscape_pipe.analyses.optimize.lockstep import CALL, inverse_temperatures
from landscape_pipe.analyses.optimize.methods.population import affordable_sweeps
from landscape_pipe.analyses.optimize.methods.tsallis import temperatures
from landscape_pipe.analyses.optimize.optimiser import Optimiser, require
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.analyses.optimize.trial_anneal import ExchangeKeys, makes_exchanges, thermodynamic_length
from landscape_pipe.core.identity import generator
from landscape_pipe.core.sections import Count
from landscape_pipe.kernels.populations import Sweeper, Sweeps, Walkers
from landscape_pipe.kernels.populations.exchanges import Exchanger
from landscape_pipe.kernels.populations.scalar import ScalarSweeper
from landscape_pipe.kernels.primitives.best import BEST, TOLERANCE, VISITS
from landscape_pipe.kernels.primitives.lane_values import LANES
from landscape_pipe.kernels.search.ladder import rungs_of, stacked, swap_neighbours, sweeper_for_rungs
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling.annealing import Schedule

SPACING = 1.5  # of the rungs, in standard deviations of the energy; three swaps in ten are then accepted
FEWEST_RUNGS, MOST_RUNGS = 2, 64  # by default
SCALAR_RUNS = 16  # of a batch, if the kernel has no lanes; they only share the cost of calling it


class _Keys(ExchangeKeys):
    rungs: Annotated[Count, Field(ge=FEWEST_RUNGS, le=1000)] | None = None
    """For `parallel-tempering`: the number of temperatures. Default: enough for a third of the swaps to be
    accepted, up to 64."""


@dataclass(frozen=True)
class ParallelTempering(Optimiser):
    """The `values` of its schedule are the ladder. A sweep moves every walker of a run."""

    step: float
    """The typical |ΔE|."""
    exchanges: bool

    Keys = _Keys
    reads = frozenset({"schedule", "temperature_range", "start"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        problem = request.problem.guided or request.problem
        exchanges = makes_exchanges(method, request)
        draft = cls(method, temperatures(request), request.tolerance, request.step, exchanges)
        draft = dataclasses.replace(draft, schedule=Schedule("steps", draft._ladder(problem, request), 1))
        return draft.lasting(request.length(draft.sweep_length(problem)) or affordable_sweeps(draft, problem))

    def _ladder(self, problem: Problem, request: Request) -> np.ndarray:
        """Falling raw temperatures, from those that an anneal would have, which are now the `schedule`."""
        rungs = request.options.method_keys(_Keys).rungs
        if self.schedule.shape == "steps":
            require(rungs is None, self.method, "takes either rungs, or a list of temperatures as schedule")
            return np.sort(self.schedule.values)[::-1].copy()
        tried, distances = thermodynamic_length(self._sweeper(problem), request)
        rungs = rungs or int(np.clip(math.ceil(distances[-1] / SPACING), FEWEST_RUNGS, MOST_RUNGS))
        if self.schedule.shape != "landscape":
            return dataclasses.replace(self.schedule, sweeps=rungs)(np.arange(rungs))
        # An anneal ends near T = 0, where a rung would be wasted. So the last is half a spacing before.
        places = np.arange(rungs) * distances[-1] / (rungs - 0.5)
        return np.interp(places, distances, tried)

    @property
    def _ladders(self) -> int:
        """Of a run."""
        return 2 if self.exchanges else 1

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        ladder = (problem.unit * self.schedule.values).tolist()
        return super().settings(problem) | {"schedule": ladder, "exchanges": self.exchanges}

    def sweep_length(self, problem: Problem) -> int:
        return self._ladders * len(self.schedule.values) * problem.size

    def nanoseconds(self, problem: Problem) -> float:
        of_rung = self._ladders * self.batch_size(problem) * problem.size
        return sweeper_for_rungs(problem).nanoseconds(problem) + CALL / of_rung

    @property
    def together(self) -> bool:
        return True

    @property
    def whole_batches(self) -> bool:
        return True

    def batch_size(self, problem: Problem) -> int:
        return SCALAR_RUNS if sweeper_for_rungs(problem) is ScalarSweeper else LANES

    def begin(self, problem: Problem, stream: str, number: int, start: np.ndarray | None = None) -> Run:
        run = super().begin(problem, stream, number, start)
        if start is None:
            run.record[BEST] = np.inf  # the kernel draws other first states than the run's
        if number % self.batch_size(problem) == 0:
            sweeper, rng = self._sweeper(problem), generator(run.walker.rng)
            run.ladder = stacked([sweeper.start(rng, start) for _ in self.schedule.values])
        return run

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        ladder = runs[0].ladder
        assert ladder
        sweeper, rungs = self._sweeper(problem), rungs_of(ladder)
        betas = inverse_temperatures(self.schedule.values, self.step)
        exchanger = Exchanger(problem) if self.exchanges and isinstance(problem, SpinModel) else None
        records = np.stack([run.record for run in runs], axis=1)
        for row, number in enumerate(range(runs[0].sweeps, runs[0].sweeps + len(controls))):
            if exchanger:
                words = ladder.states.reshape(-1, problem.size)
                all_rungs = Walkers(words, ladder.caches, ladder.energies.ravel(), ladder.rng)
                exchanger.exchange(all_rungs, in_order=True)
            for rung, beta in zip(rungs, betas.tolist(), strict=True):
                sweeper.sweep(rung, Sweeps(beta, interval=1))
            swap_neighbours(sweeper, ladder, betas, number % 2, generator(runs[0].walker.rng, number))
            self._note_bests(sweeper, ladder, runs, records)
            history[row] = records[BEST]

        coldest = sweeper.states(rungs[-1])
        for lane, run in enumerate(runs):
            run.record = records[:, lane].copy()
            run.walker.state = coldest[:, lane].copy()
            run.walker.energy = float(rungs[-1].energies[lane])

    def _note_bests(self, sweeper: Sweeper, ladder: Walkers, runs: list[Run], records: np.ndarray) -> None:
        """Bring the best states of the runs up to date, and their `records`, over (entry, run)."""
        energies = ladder.energies.reshape(-1, len(runs))  # over (walker of a run, run)
        lowest = energies.min(axis=0)
        records[VISITS, lowest < records[BEST] - records[TOLERANCE]] = 0
        improved = np.flatnonzero(lowest < records[BEST])
        records[BEST, improved] = lowest[improved]
        records[VISITS] += np.count_nonzero(energies <= records[BEST] + records[TOLERANCE], axis=0)

        rungs, ladders = np.divmod(energies[:, improved].argmin(axis=0), self._ladders)
        for rung in np.unique(rungs):
            states = sweeper.states(rungs_of(ladder)[rung])
            for lane, which in zip(improved[rungs == rung], ladders[rungs == rung], strict=True):
                runs[lane].best_state = states[:, which * len(runs) + lane].copy()

    def _sweeper(self, problem: Problem) -> Sweeper:
        walkers = self._ladders * self.batch_size(problem)
        return sweeper_for_rungs(problem)(problem, self.step, binned=True, walkers=walkers)
