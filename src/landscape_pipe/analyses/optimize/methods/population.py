"""Population annealing (Hukushima and Iba 2003): cool many walkers, and multiply those that lie low."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import JsonValue

from landscape_pipe.analyses.optimize.methods.tsallis import ends, temperatures
from landscape_pipe.analyses.optimize.optimiser import Optimiser, Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import WALKERS, Sweeps, sweeper_for
from landscape_pipe.kernels.primitives.best import BEST, TOLERANCE, VISITS
from landscape_pipe.kernels.primitives.counter import Counter
from landscape_pipe.kernels.primitives.levels import Levels
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.population import Population

RUN_SECONDS = 1.0  # by the kernels' estimated costs, which set the default length


@dataclass(frozen=True)
class PopulationAnnealing(Optimiser):
    """A run is a whole population, so that runs stay independent. It stands for its lowest walker."""

    step: float
    """The typical |ΔE|."""
    reads = frozenset({"schedule", "temperature_range"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        problem = request.problem.guided or request.problem
        sweep = WALKERS * problem.size
        usual = int(
            np.clip(1e9 * RUN_SECONDS / (sweep * sweeper_for(problem).nanoseconds(problem)), 20, 1000)
        )
        schedule = dataclasses.replace(temperatures(request), sweeps=request.length(sweep) or usual)
        return cls(method, schedule, request.tolerance, request.scales.step)

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        return super().settings(problem) | ends(self.schedule, problem)

    def sweep_length(self, problem: Problem) -> int:
        return WALKERS * problem.size

    def nanoseconds(self, problem: Problem) -> float:
        return sweeper_for(problem).nanoseconds(problem)

    def steps_between_looks(self, problem: Problem) -> int:
        return problem.size

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        (run,), sweeper = runs, sweeper_for(problem)(problem, self.step, True)
        unused, record = Counter(Levels(0.0, 1e300, True), 1, 0, float), run.record
        lineage = run.lineage = run.lineage or Population.start(sweeper, generator(run.walker.rng))
        sweeps = run.sweeps + np.arange(len(controls))
        betas, before = (
            1 / np.maximum(own, 1e-9 * self.step)
            for own in (controls, self.schedule(np.maximum(sweeps - 1, 0)))
        )
        for k, beta in enumerate(betas):
            if beta != before[k]:
                lineage.step(sweeper, beta - before[k], generator(run.walker.rng, sweeps[k]).random())
            sweeper.sweep(lineage.population, Sweeps(float(beta), 1), unused)
            energies = lineage.population.energies
            if energies.min() < record[BEST] - record[TOLERANCE]:
                record[VISITS] = 0
            if energies.min() < record[BEST]:
                record[BEST] = energies.min()
                run.best_state = sweeper.states(lineage.population)[:, energies.argmin()].copy()
            record[VISITS] += np.count_nonzero(energies <= record[BEST] + record[TOLERANCE])
            history[k] = record[BEST]
        run.walker.state = sweeper.states(lineage.population)[:, energies.argmin()].copy()
        run.walker.energy = float(energies.min())

    def finish(self, problem: Problem, run: Run) -> None:
        super().finish(problem, run)
        run.lineage = None
