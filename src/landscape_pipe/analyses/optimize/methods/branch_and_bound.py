"""Branch and bound (Land and Doig 1960; Heilmann 2005, section 2.2) for small spin problems and tours.

The variables are fixed one after another, which spans a tree of all states. A branch is cut off if

    the energy of its fixed part + a lower bound for the rest ≥ the best energy so far.

If the whole tree is done within the work limit, the best state is proved optimal. The search starts from the
best state of an anneal, so that most branches are cut early.
"""

from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from landscape_pipe.analyses.optimize.methods.sa import SimulatedAnnealing
from landscape_pipe.analyses.optimize.methods.tsallis import temperatures
from landscape_pipe.analyses.optimize.optimiser import require
from landscape_pipe.analyses.optimize.request import Request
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
ASCENT_STEPS = 400  # that improve the penalties of Held and Karp
ASCENT_DAMPING = 0.985  # of the step size, from each to the next


class BranchAndBound(SimulatedAnnealing):
    """Improves the anneal's best state as far as possible, and notes whether that is proved optimal."""

    is_search = True
    reads = frozenset({"schedule", "temperature_range", "start"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        problem = request.problem
        is_small = isinstance(problem, SpinModel | TourLength) and problem.size <= MOST_VARIABLES
        require(is_small, method, f"applies to spin problems and tours of up to {MOST_VARIABLES} variables")
        require(not request.options.seconds, method, "has a work limit of its own, and takes no seconds")
        return cls(method, temperatures(request), request.tolerance)

    def walked(self, problem: Problem) -> Problem:
        return problem

    def finish(self, problem: Problem, run: Run) -> None:
        super().finish(problem, run)
        if isinstance(problem, SpinModel):
            run.proved = _search_spins(problem, run.best_state) and not problem.loses_whole_digits
        elif isinstance(problem, TourLength):
            run.proved = _search_tours(problem, run.best_state)
        energy = problem.raw_energy(run.best_state)
        run.walker.state = run.best_state.copy()
        run.walker.energy = energy
        run.record[BEST] = energy
        run.trace[-1] = energy


def _search_spins(problem: SpinModel, best: np.ndarray) -> bool:
    """Improve `best` in place, and tell whether the search came to its end.

    The bounds nest like Russian dolls. The ground state of the couplings among the last spin, the last two,
    and so on is found in turn, and each of those energies is a lower bound in all later searches.
    """
    n = problem.size
    rows = problem.couplings
    couplings = sparse.csr_array((rows.weights.astype(float), rows.neighbours, rows.starts), (n, n)).toarray()
    order = _branching_order(couplings)
    couplings = couplings[np.ix_(order, order)]

    floors = np.zeros(n + 1)  # [k]: the least coupling energy among the spins from k on
    work_left = WORK
    for first in reversed(range(n)):
        size = n - first
        block = np.ascontiguousarray(couplings[first:, first:])
        spins = best[order][first:]
        # The kernel takes the fields, and the energy to beat, at the head of its scratch arrays.
        fields = np.zeros((size + 1, size))
        if first == 0:  # only the last search is that of the whole problem
            fields[0] = rows.fields[order]
        found = np.zeros(size + 2)
        found[0] = -spins @ block @ spins / 2 - fields[0] @ spins
        search = bounds.SpinSearch(block, fields, floors[first:], np.zeros_like(spins), found)
        work_left = jit.compiled(bounds.search_spins)(search, spins, work_left)
        floors[first] = found[0]
    best[order] = spins
    return work_left >= 0


def _branching_order(couplings: np.ndarray) -> list[int]:
    """The most strongly coupled spin, and then always the one most strongly tied to those before it."""
    strengths = np.abs(couplings)
    order = [int(strengths.sum(axis=1).argmax())]
    while len(order) < len(couplings):
        ties = strengths[order].sum(axis=0)
        ties[order] = -1
        order.append(int(ties.argmax()))
    return order


def _search_tours(problem: TourLength, best: np.ndarray) -> bool:
    """Improve `best` in place, and tell whether the search came to its end. Spanning trees are the bounds."""
    n = problem.size
    distances = problem.data.values
    length = problem.raw_energy(best)
    penalties = _held_karp_penalties(distances, length)
    costs = distances + penalties + penalties[:, None]
    cost_to_beat = float(length + 2 * penalties.sum())

    # A shorter tour gains a whole step of the grid, or else more than the rounding of the bounds.
    rounding = n * EPSILON * (abs(length) + 2 * np.abs(penalties).sum())
    least_gain = problem.grid - max(rounding, problem.grid / 1000) if problem.grid else rounding

    search = bounds.TourSearch(
        table=costs,
        nearest=np.argsort(costs, axis=1),
        path=np.zeros(n, int),
        tried=np.zeros(n, int),
        used=np.zeros(n, int),
        left=np.zeros(n, int),
        lengths=np.zeros(n),
        reach=np.zeros(n),
    )
    work_left = jit.compiled(bounds.search_tours)(search, best, cost_to_beat, least_gain, WORK)
    return work_left >= 0


def _held_karp_penalties(distances: np.ndarray, known_length: float) -> np.ndarray:
    """Find Held and Karp's penalties π, with which the cheapest 1-tree is much like a tour.

    The costs d_ij + π_i + π_j lengthen every tour by the same 2 Σπ. Each tour is a 1-tree, so the cheapest
    1-tree less 2 Σπ is a lower bound. It rises if towns with over two edges get dearer, and leaves cheaper.
    """
    n = len(distances)
    penalties = np.zeros(n)
    best_penalties = penalties
    highest_bound = -np.inf
    step_size = 1.0
    for _ in range(ASCENT_STEPS):
        costs = distances + penalties + penalties[:, None]
        i, j = _cheapest_one_tree(costs, distances.max())
        bound = costs[i, j].sum() - 2 * penalties.sum()
        if bound > highest_bound:
            highest_bound = bound
            best_penalties = penalties
        excess_edges = np.bincount(np.append(i, j), minlength=n) - 2
        if not excess_edges.any():  # the 1-tree is a tour
            break
        room = known_length - bound
        penalties = penalties + step_size * room * excess_edges / (excess_edges @ excess_edges)
        step_size *= ASCENT_DAMPING
    return best_penalties


def _cheapest_one_tree(costs: np.ndarray, longest: float) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each edge: a spanning tree of all towns but 0, and the two cheapest edges from 0."""
    positive = costs[1:, 1:] - costs.min() + longest + 1  # SciPy reads 0 as no edge
    i, j = minimum_spanning_tree(positive).nonzero()
    nearest_two = np.argsort(costs[0, 1:])[:2]
    return np.append(i + 1, [0, 0]), np.append(j + 1, nearest_two + 1)
