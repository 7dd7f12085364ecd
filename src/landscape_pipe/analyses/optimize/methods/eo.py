"""Extremal optimisation (Boettcher and Percus 2000): change the least fit variable, whatever follows.

Its relatives draw among several of the lowest ranks, and are subclasses. Ties are broken at random.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.analyses.optimize.optimiser import Optimiser, Request, require
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.kernels import extremal
from landscape_pipe.kernels.best import BEST, TOLERANCE, VISITS
from landscape_pipe.problems.base import Problem, SmoothProblem


def ranked(problem: Problem) -> int:
    """The number of variables that have a fitness."""
    return sum(problem.space.moves) if problem.space.pairs else problem.space.moves[0]


@dataclass(frozen=True)
class ExtremalOptimisation(Optimiser):
    """The schedule says how many of the lowest ranks may be drawn, and rank k has the weight k^−τ."""

    tau: float = 0.0
    hops = True

    @classmethod
    def selection(cls, request: Request) -> tuple[float, float, float]:
        """The number of ranks at the start and at the end, and τ."""
        return 1, 1, 0.0

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        fit = request.problem.fitness or isinstance(request.problem, SmoothProblem)
        require(
            fit, method, "needs variables with a fitness of their own, which tours and most plug-ins lack"
        )
        first, last, tau = cls.selection(request)
        return cls(method, request.between(first, last), request.tolerance, tau)

    def first_state(self, problem: Problem, rng: np.random.Generator) -> np.ndarray:
        if isinstance(problem, SmoothProblem):
            return problem.descend(problem.space.droplet(rng))
        return super().first_state(problem, rng)

    def batch_size(self, problem: Problem) -> int:
        return 1 if isinstance(problem, SmoothProblem) else super().batch_size(problem)

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        (run,), count = runs, ranked(problem)
        ranks = np.clip(np.rint(controls), 1, count).astype(int)
        cumulative = (np.arange(1.0, count + 1) ** -self.tau).cumsum()
        if isinstance(problem, SmoothProblem):
            _hop(problem, run, [cumulative[:own] for own in ranks], history)
            return
        walker, values = run.walker, np.zeros(count)
        walker.bind(extremal.assess, problem)(values)
        run.order = run.order if len(run.order) else np.argsort(values, kind="stable")
        walker.energy = walker.bind(extremal.evolve, problem, PAIRS=problem.space.pairs)(
            extremal.Selection(ranks, problem.size, cumulative, problem.neighbours),
            extremal.Ranking(run.order, np.argsort(run.order), values[run.order]),
            run.best(history),
        )


def _hop(problem: SmoothProblem, run: Run, weights: list[np.ndarray], history: np.ndarray) -> None:
    """Thesis section 3.9: throw an unfit particle a unit distance, and descend to the next minimum."""
    walker, record, rng = run.walker, run.record, np.random.Generator(np.random.SFC64())
    rng.bit_generator.state = {**rng.bit_generator.state, "state": {"state": walker.rng}}
    for sweep, cumulative in enumerate(weights):
        for _ in range(problem.size):
            direction, rank = (
                rng.standard_normal(3),
                np.searchsorted(cumulative, rng.random() * cumulative[-1]),
            )
            problem.space.throw(walker.state, np.argsort(-problem.shares(walker.state))[rank], direction)
            walker.state = problem.descend(walker.state)
            walker.energy = problem.raw_energy(walker.state)
            if walker.energy < record[BEST] - record[TOLERANCE]:
                record[BEST], record[VISITS], run.best_state = walker.energy, 0, walker.state.copy()
            record[VISITS] += walker.energy <= record[BEST] + record[TOLERANCE]
        history[sweep] = record[BEST]
    walker.rng = rng.bit_generator.state["state"]["state"]
