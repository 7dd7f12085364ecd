"""Extremal optimisation (Boettcher and Percus 2000): change the least fit variable, whatever follows.

Its relatives draw among several of the lowest ranks, and are subclasses. Ties are broken at random.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.analyses.optimize.optimiser import Optimiser, Request, require
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.kernels.primitives.best import BEST, TOLERANCE, VISITS
from landscape_pipe.kernels.primitives.ranking import Ranking, edges_for, has_ties
from landscape_pipe.kernels.search import extremal
from landscape_pipe.problems.base import Problem, SmoothProblem

DENSE_ABOVE = 0.15  # share of coupled pairs from which it is faster to look at all variables at each step


def ranked(problem: Problem) -> int:
    """The number of variables that have a fitness."""
    return sum(problem.space.moves) if problem.space.pairs else problem.space.moves[0]


@dataclass(frozen=True)
class ExtremalOptimisation(Optimiser):
    """The schedule says how many of the lowest ranks may be drawn, and rank k has the weight k^−τ."""

    tau: float = 0.0
    ranks: np.ndarray | None = None
    """In the place of the schedule, these share the `steps` equally."""
    steps: int = 0

    @classmethod
    def selection(cls, request: Request) -> tuple[float, float, float]:
        """The number of ranks at the start and at the end, and τ."""
        return 1, 1, 0.0

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        problem = request.problem.extremal
        lack = (
            "needs variables with a fitness, unlike vector spins, most plug-ins, or tours with a given move"
        )
        require(problem.fitness or isinstance(problem, SmoothProblem), method, lack)
        first, last, tau = cls.selection(request)
        own = cls(method, request.between(first, last), request.tolerance, tau)
        # Among atoms a step is a whole descent.
        usual = (
            20 if isinstance(problem, SmoothProblem) else 1000 if request.problem.guided else request.sweeps
        )
        return own.lasting(request.length(problem.size) or usual)

    def walked(self, problem: Problem) -> Problem:
        return problem.extremal

    def proposals(self, problem: Problem) -> int:
        return self.steps or super().proposals(problem)

    def polish(self, problem: Problem, run: Run) -> None:
        if isinstance(problem, SmoothProblem):
            run.minimum = run.best_state.copy()
        else:
            super().polish(problem, run)

    def first_state(self, problem: Problem, rng: np.random.Generator) -> np.ndarray:
        if isinstance(problem, SmoothProblem):
            return problem.descend(problem.space.droplet(rng))
        return super().first_state(problem, rng)

    def nanoseconds(self, problem: Problem) -> float:
        return (1e4 if isinstance(problem, SmoothProblem) else 25) * problem.nanoseconds

    def batch_size(self, problem: Problem) -> int:
        return 1 if isinstance(problem, SmoothProblem) else super().batch_size(problem)

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        (run,), count, n = runs, ranked(problem), problem.size
        weights = extremal.power_law(count, self.tau)
        done, end = run.sweeps, run.sweeps + len(controls)
        while done < end:  # the ranking gets new edges after 0, 1, 2, 4 … sweeps, and then at a steady pace
            pace = min(1 << max(done.bit_length() - 1, 0), 1 << max((2**18 // n).bit_length(), 4))
            own = slice(done - run.sweeps, min(done - done % pace + pace, end) - run.sweeps)
            ranks = np.clip(np.rint(controls[own, None]), 1, count).astype(int)
            if self.ranks is not None:
                total, steps = self.proposals(problem), n * done + np.arange(len(ranks) * n).reshape(-1, n)
                listed = self.ranks[np.minimum(steps, total - 1) * len(self.ranks) // total]
                ranks = np.minimum(listed, count) * (steps < total)
            if isinstance(problem, SmoothProblem):
                _hop(problem, run, np.broadcast_to(ranks, (len(ranks), n)), weights.below[1:], history[own])
            else:
                _evolve(problem, run, ranks, weights, history[own], done % pace == 0)
            done += len(ranks)


def _evolve(
    problem: Problem, run: Run, ranks: np.ndarray, weights: extremal.Weights, history: np.ndarray, anew: bool
) -> None:
    walker, keys, (starts, neighbours) = run.walker, np.zeros(ranked(problem)), problem.neighbours
    dense = not problem.notes_touched and (not len(starts) or len(neighbours) > DENSE_ABOVE * problem.size**2)
    walker.bind(extremal.assess, problem)(keys)
    if anew:
        run.order = np.array([-np.inf, np.inf]) if dense else edges_for(keys)
    kernel = walker.bind(
        extremal.evolve, problem, PAIRS=problem.space.pairs, NOTED=problem.notes_touched, DENSE=dense
    )
    places = np.argsort(walker.state) if problem.space.pairs else np.zeros(0, int)
    walker.energy = kernel(
        extremal.Selection(
            ranks,
            problem.size,
            weights,
            has_ties(run.order),
            (starts, neighbours),
            places,
            np.zeros((1 + problem.space.pairs, problem.size), np.int32),
        ),
        Ranking.empty(keys, run.order, problem.space.moves[0]),
        run.best(history),
    )


def _hop(
    problem: SmoothProblem, run: Run, ranks: np.ndarray, summed: np.ndarray, history: np.ndarray
) -> None:
    """Thesis section 3.9: throw an unfit particle a unit distance, and descend to the next minimum."""
    walker, record, rng = run.walker, run.record, np.random.Generator(np.random.SFC64())
    rng.bit_generator.state = {**rng.bit_generator.state, "state": {"state": walker.rng}}
    for sweep, counts in enumerate(ranks):
        for cumulative in (summed[:count] for count in counts if count):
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
