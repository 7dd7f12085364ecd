"""A first bipartition of a sparse graph, by the multilevel method (Hendrickson and Leland 1995).

Swaps of single nodes smooth a boundary, but cannot move it far. So nodes are merged in pairs, again and
again, until the graph is small. That is split, and the merges are undone level by level. At each level a
short anneal moves whole merged nodes, whose *mass* is the number of nodes in them. A penalty on the square of
the difference between the masses of the sides keeps them nearly equal.

Here a side is a sign, +1 or −1.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from landscape_pipe.core import jit
from landscape_pipe.core.jit import U
from landscape_pipe.problems.graph import Rows, rows
from landscape_pipe.spaces.base import scramble
from landscape_pipe.spaces.partitions import sides

COARSEST = 40  # nodes, at which the merging ends
LARGEST_SHARE = 0.9  # it also ends if a level keeps more of the nodes than this, as a star does
LEAST_BRANCHING = 1.5  # keeps the melting point above zero on chains and trees

# The anneal of a level.
HOT = 0.4  # its start, in units of the melting point; it ends at zero
PROPOSALS = 2e4
FEWEST_SWEEPS = 20
STIFFNESS = 0.02  # the penalty for a difference of one mean mass, in units of the melting point
HOPELESS = 8  # a move that costs so many times the temperature is refused without a random number


class Level(NamedTuple):
    """A graph of merged nodes and its split, as the anneal needs them."""

    rows: Rows
    masses: np.ndarray
    signs: np.ndarray
    pull: np.ndarray
    """The weight of each node's edges to the side +1, less that to the other."""


def first_split(matrix: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Draw a split with a small cut.

    Args:
        matrix: The graph's weights, which must be positive.
        rng: The source of all random numbers.

    Returns:
        All nodes, sorted such that the first half is one side.
    """
    size = matrix.shape[0]
    masses = np.ones(size)
    # Merging stalls on many small components. A region that is grown in the graph itself keeps them whole.
    splits = [_signs(matrix, masses, rng), _grown_region(matrix, masses, rng)]
    # If one side is too large, its most loosely held nodes end up in the other half.
    orders = [np.lexsort((matrix @ signs, signs)) for signs in splits]
    return max(orders, key=lambda order: _uncut_weight(matrix, sides(order)))


def _uncut_weight(matrix: sparse.csr_array, signs: np.ndarray) -> float:
    """Σ w s s, which is the larger the smaller the cut is."""
    return float(np.sum(signs * (matrix @ signs)))


def melting_point(matrix: sparse.csr_array) -> float:
    """Estimate the temperature above which the sides of a cut mix.

    A cut is a ferromagnet with J = w / 2. By Bethe's estimate it melts where tanh(J / T) = 1 / b. The
    branching b = ⟨d (d − 1)⟩ / ⟨d⟩ is the mean number of further edges at the end of an edge.

    Args:
        matrix: The graph's weights. There must be at least one edge.

    Returns:
        The temperature, in the unit of the weights.
    """
    degrees = np.diff(matrix.indptr)
    branching = max(degrees @ (degrees - 1.0) / degrees.sum(), LEAST_BRANCHING)
    return float(np.mean(matrix.data) / 2 / np.arctanh(1 / branching))


def _signs(matrix: sparse.csr_array, masses: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Split the graph of one level, after all coarser ones."""
    size = len(masses)
    graph = rows(matrix, np.float64)
    merged_into = np.full(size, -1)
    coarse_size = jit.compiled(_pair_up)(graph, masses, rng.permutation(size), merged_into)
    if size > COARSEST and coarse_size <= LARGEST_SHARE * size:
        coarse = _contracted(matrix, merged_into, coarse_size)
        signs = _signs(coarse, np.bincount(merged_into, masses), rng)[merged_into]
    else:
        signs = _grown_region(matrix, masses, rng)
    if matrix.nnz:
        melting = melting_point(matrix)
        temperatures = np.linspace(HOT * melting, 0, max(int(PROPOSALS / size), FEWEST_SWEEPS))
        stiffness = STIFFNESS * melting / masses.mean() ** 2
        level = Level(graph, masses, signs, matrix @ signs)
        jit.compiled(_anneal)(level, temperatures, stiffness, masses @ signs, int(rng.integers(2**62)))
    return signs


def _pair_up(graph: Rows, masses: np.ndarray, order: np.ndarray, merged_into: np.ndarray) -> int:
    """Merge each node with the free neighbour of most weight for its mass, and count the results."""
    starts, neighbours, weights = graph
    count = 0
    for node in order:
        if merged_into[node] >= 0:
            continue
        partner = node
        strongest = 0.0
        for k in range(starts[node], starts[node + 1]):
            other = neighbours[k]
            if merged_into[other] < 0 and weights[k] > strongest * masses[other]:
                partner = np.int64(other)
                strongest = weights[k] / masses[other]
        merged_into[node] = merged_into[partner] = count
        count += 1
    return count


def _contracted(matrix: sparse.csr_array, merged_into: np.ndarray, size: int) -> sparse.csr_array:
    """Add up the weights between merged nodes, and drop those within one."""
    tails = np.repeat(merged_into, np.diff(matrix.indptr))
    heads = merged_into[matrix.indices]
    between = tails != heads
    return sparse.csr_array((matrix.data[between], (tails[between], heads[between])), shape=(size, size))


def _grown_region(matrix: sparse.csr_array, masses: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw two nodes, and split all by how much nearer they are to the first than to the second."""
    size = len(masses)
    to_first, to_second = dijkstra(matrix, indices=rng.choice(size, 2, replace=False), unweighted=True)
    # A node that cannot be reached counts as N steps away.
    order = np.lexsort((to_first, np.minimum(to_first, size) - np.minimum(to_second, size)))
    signs = np.ones(size)
    signs[order[np.cumsum(masses[order]) > masses.sum() / 2]] = -1
    return signs


def _anneal(level: Level, temperatures: np.ndarray, stiffness: float, excess: float, counter: int) -> None:
    """Make a Metropolis sweep at each temperature. `excess` is the mass of the side +1 less the other's."""
    (starts, neighbours, weights), masses, signs, pull = level
    for temperature in temperatures:
        for node in range(U(len(signs))):
            sign = signs[node]
            change = sign * pull[node] + 4 * stiffness * masses[node] * (masses[node] - sign * excess)
            if change > HOPELESS * temperature:
                continue
            counter += 1
            if change > 0 and scramble(counter) * 2.0**-64 >= math.exp(-change / temperature):
                continue
            signs[node] = -sign
            excess -= 2 * sign * masses[node]
            for k in range(starts[node], starts[node + U(1)]):
                pull[neighbours[k]] -= 2 * sign * weights[k]
