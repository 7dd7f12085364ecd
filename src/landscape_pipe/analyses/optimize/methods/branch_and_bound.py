"""Branch and bound (Land and Doig 1960) for small spin problems and tours.

It starts from the best state of an anneal.
"""

from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from landscape_pipe.analyses.optimize.methods.sa import SimulatedAnnealing
from landscape_pipe.analyses.optimize.methods.tsallis import temperatures
from landscape_pipe.analyses.optimize.optimiser import Request, require
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.core import jit
from landscape_pipe.kernels.primitives.best import BEST
from landscape_pipe.kernels.search import bounds
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.kinds.tsp import TourLength
from landscape_pipe.problems.rounding import EPSILON
from landscape_pipe.problems.spin_model import SpinModel

MOST_VARIABLES = 64
WORK = 2e10  # elementary steps, about half a minute, after which the search ends without a proof


class BranchAndBound(SimulatedAnnealing):
    """Improves the anneal's best state as far as possible, and notes whether that is proved optimal."""

    is_search, reads = True, frozenset({"schedule", "temperature_range", "start"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        problem = request.problem
        small = isinstance(problem, SpinModel | TourLength) and problem.size <= MOST_VARIABLES
        require(small, method, f"applies to spin problems and tours of up to {MOST_VARIABLES} variables")
        require(not request.options.seconds, method, "has a work limit of its own, and takes no seconds")
        return cls(method, temperatures(request), request.tolerance)

    def walked(self, problem: Problem) -> Problem:
        return problem

    def finish(self, problem: Problem, run: Run) -> None:
        super().finish(problem, run)
        if isinstance(problem, SpinModel):
            run.proved = _spins(problem, run.best_state) and not problem.loses_whole_digits
        elif isinstance(problem, TourLength):
            run.proved = _tour(problem, run.best_state)
        run.walker.state = run.best_state.copy()
        run.record[BEST] = run.trace[-1] = run.walker.energy = problem.raw_energy(run.best_state)


def _spins(problem: SpinModel, best: np.ndarray) -> bool:
    """Russian dolls: the optima of ever larger sets of last spins bound the search for the next."""
    starts, neighbours, weights, h = problem.couplings
    n = problem.size
    couplings = sparse.csr_array((weights.astype(float), neighbours, starts), (n, n)).toarray()
    order = [int(np.abs(couplings).sum(axis=1).argmax())]
    while len(order) < n:  # next, the spin most strongly tied to those already fixed
        ties = np.abs(couplings[order]).sum(axis=0)
        ties[order] = -1
        order.append(int(ties.argmax()))
    couplings, floors, work = couplings[np.ix_(order, order)], np.zeros(n + 1), WORK
    for k in range(n - 1, -1, -1):
        block, fields = np.ascontiguousarray(couplings[k:, k:]), np.zeros((n - k + 1, n - k))
        fields[0] = h[order] if k == 0 else 0
        own, found = best[order][k:], np.zeros(n - k + 2)
        found[0] = -own @ block @ own / 2 - fields[0] @ own
        search = bounds.SpinSearch(block, fields, floors[k:], np.zeros_like(own), found)
        work = jit.compiled(bounds.search_spins)(search, own, work)
        floors[k] = found[0]
    best[order] = own
    return work >= 0


def _tour(problem: TourLength, best: np.ndarray) -> bool:
    """Held and Karp's penalties change all tours alike, and make spanning trees much more like tours."""
    table, n, length = problem.data.values, problem.size, problem.raw_energy(best)
    penalties, highest, kept, pace = np.zeros(n), -np.inf, np.zeros(n), 1.0
    for _ in range(400):
        costs = table + penalties + penalties[:, None]
        inner = costs[1:, 1:] - costs.min() + table.max() + 1  # SciPy reads 0 as no edge
        i, j = (ends + 1 for ends in minimum_spanning_tree(inner).nonzero())
        i, j = np.append(i, [0, 0]), np.append(j, 1 + np.argsort(costs[0, 1:])[:2])
        bound, excess = costs[i, j].sum() - 2 * penalties.sum(), np.bincount(np.append(i, j), minlength=n) - 2
        if bound > highest:
            highest, kept = bound, penalties
        if not excess.any():
            break
        penalties, pace = penalties + pace * (length - bound) * excess / (excess @ excess), 0.985 * pace
    costs = table + kept + kept[:, None]
    # A shorter tour gains a whole step of the grid, or else more than the rounding of the bounds.
    rounding = n * EPSILON * (abs(length) + 2 * np.abs(kept).sum())
    gap = problem.grid - max(rounding, problem.grid / 1000) if problem.grid else rounding
    (path, tried, used, left), (lengths, reach) = np.zeros((4, n), int), np.zeros((2, n))
    search = bounds.TourSearch(costs, np.argsort(costs, axis=1), path, tried, used, left, lengths, reach)
    return jit.compiled(bounds.search_tours)(search, best, float(length + 2 * kept.sum()), gap, WORK) >= 0
