"""Swaps across the boundary of a bipartition, for optimisers only: they are not symmetric.

In a mesh nearly all nodes lie inside their side, where no swap can gain. So the moves draw mostly among the
boundary nodes, which have a neighbour on the other side. And cooling from a random split leaves many domains,
so runs start from a split by `coarsening`, and stay below the temperature at which it melts.

The sides are called 0 and 1. A state lists the nodes of side 0 first.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.problems.base import Guided, Problem
from landscape_pipe.problems.graph import Rows, rows
from landscape_pipe.problems.moves.coarsening import first_split, melting_point
from landscape_pipe.problems.moves.min_cut import improved
from landscape_pipe.spaces.partitions import sides

# The cache has four rows, with a column for each node and one more.
PULL = 0  # the weight of each node's edges to side 0, less that to side 1
PLACE = 1  # each node's place in the state
SLOT = 2  # each node's place in the row BOUNDARY, or INSIDE
BOUNDARY = 3  # the boundary nodes of each side, from that side's first place on
# In the last column, row 0 counts the boundary nodes of side 0, and row 1 those of side 1.
INSIDE = -1

ANYWHERE = 15  # a mask: one node in 16 is drawn from its whole side, or isolated ones would never move
ROUNDING = 1e-9  # relative error that a pull may gather in a run

HOT = 0.75  # the start of the default schedule, in units of the melting point
COLD = 0.2  # its end, in units of a light edge
LIGHT_SHARE = 0.1  # of the edges are lighter than a light one
# A default run has so many sweeps for each node, unless that exceeds the proposals; but never too few.
SWEEPS_PER_NODE = 100
MOST_PROPOSALS = 8e6
LEAST_SWEEPS = 1000


class Graph(NamedTuple):
    """The graph, as the moves need it."""

    rows: Rows
    strengths: np.ndarray
    """Just below each node's summed weights. A node whose pull to its side reaches that lies inside it."""


@inline
def _drawn_node(nodes: np.ndarray, cache: np.ndarray, side: int, number: int) -> int:
    """Turn a random number below the size of a side into one of its nodes, mostly one at the boundary."""
    half = len(nodes) >> 1
    first_place = half * side
    side_size = len(nodes) - half if side else half
    boundary_size = I64(cache[side, len(nodes)])
    if not boundary_size or (I64(number) + boundary_size) & ANYWHERE == 0:
        return I64(nodes[U(first_place + I64(number))])
    within_boundary = I64(I64(number) * (boundary_size / side_size))
    return I64(cache[BOUNDARY, U(first_place + within_boundary)])


@inline
def _delta(graph: Graph, nodes: np.ndarray, cache: np.ndarray, a: int, b: int) -> float:
    """Swapping u and v changes the cut by pull(u) − pull(v) + 2 w(u, v)."""
    starts, neighbours, weights = graph.rows
    u = U(_drawn_node(nodes, cache, 0, a))
    v = U(_drawn_node(nodes, cache, 1, b))
    change = cache[PULL, u] - cache[PULL, v]
    if starts[u + U(1)] - starts[u] > starts[v + U(1)] - starts[v]:
        u, v = v, u  # look for their edge in the shorter row
    for k in range(starts[u], starts[u + U(1)]):
        change += 2 * weights[k] * (neighbours[k] == v)  # a product in the place of a branch, for speed
    return change


@inline
def _set_on_boundary(cache: np.ndarray, node: int, side: int, on_boundary: bool) -> None:
    """Add a node to the boundary nodes of its side or remove it, unless that has been done."""
    slot = I64(cache[SLOT, node])
    if on_boundary == (slot != INSIDE):
        return
    size = cache.shape[1] - 1
    free_slot = (size >> 1) * side + I64(cache[side, size])
    if on_boundary:
        cache[BOUNDARY, free_slot] = node
        cache[SLOT, node] = free_slot
        cache[side, size] += 1
    else:
        last_node = cache[BOUNDARY, free_slot - 1]  # fills the gap
        cache[BOUNDARY, slot] = last_node
        cache[SLOT, I64(last_node)] = slot
        cache[SLOT, node] = INSIDE
        cache[side, size] -= 1


@inline
def _update_boundary(graph: Graph, cache: np.ndarray, node: int) -> None:
    """Put a node on the boundary, unless all its weight pulls it to the side that it is on."""
    half = (cache.shape[1] - 1) >> 1
    side = I64(cache[PLACE, node] >= half)
    pull_to_its_side = cache[PULL, node] * (1 - 2 * side)
    _set_on_boundary(cache, node, side, pull_to_its_side < graph.strengths[node])


@inline
def _swap(graph: Graph, nodes: np.ndarray, cache: np.ndarray, a: int, b: int) -> None:
    starts, neighbours, weights = graph.rows
    u = _drawn_node(nodes, cache, 0, a)
    v = _drawn_node(nodes, cache, 1, b)
    _set_on_boundary(cache, u, 0, False)
    _set_on_boundary(cache, v, 1, False)
    cache[PLACE, u], cache[PLACE, v] = cache[PLACE, v], cache[PLACE, u]
    nodes[U(cache[PLACE, u])] = u
    nodes[U(cache[PLACE, v])] = v
    for node, factor in ((u, -2.0), (v, 2.0)):
        for k in range(starts[node], starts[node + 1]):
            cache[PULL, neighbours[k]] += factor * weights[k]
            _update_boundary(graph, cache, neighbours[k])
        _update_boundary(graph, cache, node)


class BoundaryMoves(Guided):
    """The cut of a sparse graph with positive weights, under swaps across the boundary.

    Args:
        plain: The same cut under uniform swaps.
        matrix: The graph's weights, in the raw units of `plain`.
    """

    data: Graph
    delta = staticmethod(_delta)
    apply = staticmethod(_swap)

    def __init__(self, plain: Problem, matrix: sparse.csr_array) -> None:
        super().__init__(plain, plain.space.moves)
        self._matrix = matrix
        self.data = Graph(rows(matrix, np.float64), strengths=(1 - ROUNDING) * matrix.sum(axis=1))
        self.temperatures = (HOT * melting_point(matrix), COLD * float(np.quantile(matrix.data, LIGHT_SHARE)))
        self.nanoseconds = 30 + 5 * np.diff(matrix.indptr).mean()  # a fixed cost, and one for each neighbour
        most_sweeps = max(MOST_PROPOSALS / self.size, LEAST_SWEEPS)
        self.sweeps = int(np.clip(SWEEPS_PER_NODE * self.size, LEAST_SWEEPS, most_sweeps))

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return first_split(self._matrix, rng).astype(np.uint32)

    def settle(self, state: np.ndarray) -> np.ndarray:
        on_first_side = improved(self._matrix, sides(state) > 0)
        return np.argsort(~on_first_side, kind="stable").astype(np.uint32)

    def cache(self, state: np.ndarray) -> np.ndarray:
        half = self.size // 2
        signs = sides(state)
        pull = self._matrix @ signs
        on_boundary = pull * signs < self.data.strengths
        cache = np.full((4, self.size + 1), INSIDE, float)
        cache[PULL, : self.size] = pull
        cache[PLACE, : self.size] = np.argsort(state)
        for side, nodes in enumerate((state[:half], state[half:])):
            boundary = nodes[on_boundary[nodes]]
            slots = half * side + np.arange(len(boundary))
            cache[BOUNDARY, slots] = boundary
            cache[SLOT, boundary] = slots
            cache[side, self.size] = len(boundary)
        return cache
