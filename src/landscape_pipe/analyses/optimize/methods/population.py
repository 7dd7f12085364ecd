"""Population annealing (Hukushima and Iba 2003) as an optimiser.

Many walkers are cooled together. From one temperature to the next, each is copied in proportion to
exp(−Δβ E), so those that lie low multiply and the others die out. On sparse Ising models, walkers also
exchange clusters, so that the good regions of different walkers come together.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import JsonValue

from landscape_pipe.analyses.optimize.lockstep import inverse_temperatures
from landscape_pipe.analyses.optimize.methods.tsallis import ends, temperatures
from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.analyses.optimize.trial_anneal import ExchangeKeys, makes_exchanges
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import WALKERS, Sweeper, sweeper_for
from landscape_pipe.kernels.primitives.best import BEST, TOLERANCE, VISITS
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.annealer import Annealer, Observer, Path, SingleMoves, Step, Stretch
from landscape_pipe.sampling.exchanges import ExchangeMoves
from landscape_pipe.sampling.population import Population

RUN_SECONDS = 1.0  # by the kernels' estimated costs, which set the default length ...
FEWEST_SWEEPS, MOST_SWEEPS = 20, 1000  # ... within these limits

# Estimates of cost beside the sweeps, in nanoseconds.
PER_STEP = 150_000  # of resampling, and of the Python around a sweep
PER_EXCHANGED_SPIN = 0.3


@dataclass(frozen=True)
class PopulationAnnealing(Optimiser):
    """A run is a whole population, so that runs stay independent. It stands for its lowest walker."""

    step: float
    """The typical |ΔE|."""
    exchanges: bool

    Keys = ExchangeKeys
    reads = frozenset({"schedule", "temperature_range"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        problem = request.problem.guided or request.problem
        exchanges = makes_exchanges(method, request)
        draft = cls(method, temperatures(request), request.tolerance, request.step, exchanges)
        return draft.lasting(request.length(draft.sweep_length(problem)) or affordable_sweeps(draft, problem))

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        return super().settings(problem) | ends(self.schedule, problem) | {"exchanges": self.exchanges}

    def sweep_length(self, problem: Problem) -> int:
        return WALKERS * problem.size

    def nanoseconds(self, problem: Problem) -> float:
        exchange = PER_EXCHANGED_SPIN if self.exchanges else 0
        return sweeper_for(problem).nanoseconds(problem) + exchange + PER_STEP / self.sweep_length(problem)

    def steps_between_looks(self, problem: Problem) -> int:
        return problem.size

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        (run,) = runs
        sweeper = sweeper_for(problem)(problem, self.step, binned=True)
        path = _SweepAtEach(run, inverse_temperatures(controls, self.step))
        moves = ExchangeMoves(sweeper) if self.exchanges else SingleMoves(sweeper)
        annealer = Annealer(path, moves, _KeepBest(run, sweeper, history))
        run.population = run.population or annealer.begin(generator(run.walker.rng))
        annealer.run(run.population)
        run.walker.state = _lowest_state(run.population, sweeper)
        run.walker.energy = float(run.population.energies.min())


def affordable_sweeps(optimiser: Optimiser, problem: Problem) -> int:
    """Choose the default length for a method whose runs have many walkers.

    Args:
        optimiser: The method, at any length.
        problem: From `Optimiser.walked`.

    Returns:
        The sweeps that take about a second, within limits.
    """
    return int(np.clip(RUN_SECONDS / optimiser.lasting(1).seconds(problem), FEWEST_SWEEPS, MOST_SWEEPS))


@dataclass(frozen=True)
class _SweepAtEach(Path):
    """One sweep at each of the `betas`, which follow the sweeps that the run has made."""

    run: Run
    betas: np.ndarray

    def next_step(self, population: Population) -> Step | None:
        done = population.steps - self.run.sweeps
        if done == len(self.betas):
            return None
        # An optimiser needs no Z, so the random states are simply put at the first temperature.
        uniform = generator(self.run.walker.rng, population.steps).random() if population.steps else None
        return Step(float(self.betas[done]), uniform)

    def next_stretch(self, population: Population) -> Stretch | None:
        return None if population.sweeps else Stretch(1)


@dataclass(frozen=True)
class _KeepBest(Observer):
    run: Run
    sweeper: Sweeper
    history: np.ndarray

    def look(self, population: Population) -> None:
        record, lowest = self.run.record, population.energies.min()
        if lowest < record[BEST] - record[TOLERANCE]:
            record[VISITS] = 0
        if lowest < record[BEST]:
            record[BEST] = lowest
            self.run.best_state = _lowest_state(population, self.sweeper)
        record[VISITS] += np.count_nonzero(population.energies <= record[BEST] + record[TOLERANCE])
        self.history[population.steps - self.run.sweeps - 1] = record[BEST]


def _lowest_state(population: Population, sweeper: Sweeper) -> np.ndarray:
    return sweeper.states(population.walkers)[:, population.energies.argmin()].copy()
