"""Basin hopping for atoms (Wales and Doye 1997).

A step disturbs the cluster and descends to the next minimum. That replaces the old minimum with the chance
min(1, exp(−ΔE / T)), at a constant T. So the walker feels only the energies of minima, and no barriers.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.analyses.optimize.methods.eo import DESCENT_COST, SWEEPS_AMONG_ATOMS
from landscape_pipe.analyses.optimize.optimiser import Optimiser, require
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.core import jit
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.primitives.best import BEST, Best, note_best
from landscape_pipe.problems.base import Problem, SmoothProblem
from landscape_pipe.sampling.annealing import Schedule
from landscape_pipe.sampling.low_states import disturbed

TEMPERATURE = 0.8  # in units of the depth of the potential


@dataclass(frozen=True)
class BasinHopping(Optimiser):
    """A step counts as a proposal, so a sweep is N descents."""

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        problem = request.problem
        require(isinstance(problem, SmoothProblem), method, "applies to atoms")
        sweeps = request.length(problem.size) or SWEEPS_AMONG_ATOMS
        schedule = Schedule("steps", np.array([TEMPERATURE * problem.typical_step]), sweeps)
        return cls(method, schedule, request.tolerance)

    def nanoseconds(self, problem: Problem) -> float:
        return DESCENT_COST * problem.size * problem.nanoseconds

    def batch_size(self, problem: Problem) -> int:
        return 1

    def first_state(self, problem: Problem, rng: np.random.Generator) -> np.ndarray:
        assert isinstance(problem, SmoothProblem)
        return problem.descend(problem.space.droplet(rng))

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        assert isinstance(problem, SmoothProblem)
        (run,) = runs
        walker = run.walker
        for sweep, temperature in enumerate(controls):
            rng = generator(walker.rng, run.sweeps + sweep)
            for step in range(problem.size):
                state = problem.descend(disturbed(problem, walker.state, rng, shakes_all=step % 2 == 1))
                energy = problem.raw_energy(state)
                if energy - walker.energy <= temperature * rng.exponential():
                    walker.state, walker.energy = state, energy
                jit.compiled(_note)(walker.energy, walker.state, run.best(history))
            history[sweep] = run.record[BEST]

    def polish(self, problem: Problem, run: Run) -> None:
        run.minimum = run.best_state.copy()  # every step has ended in a minimum


def _note(energy: float, state: np.ndarray, best: Best) -> None:
    note_best(energy, state, best)
