"""Swaps across the boundary of a bipartition, for optimisers only: they are not symmetric.

In a mesh nearly all nodes lie inside their side, where no swap can gain. And cooling from a random split
leaves many domains, so runs start from one grown region, and stay below the temperature at which it melts.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.problems.base import Guided, Problem
from landscape_pipe.problems.graph import Rows, rows
from landscape_pipe.problems.moves.min_cut import improved
from landscape_pipe.spaces.partitions import sides

PULL, PLACE, SLOT, LISTED = range(4)
"""Rows of the cache. For each node: as in `Cut`; its place in the state; and that in `LISTED`, or −1.

`LISTED` has each side's boundary nodes, from that side's first place on. Their numbers end the first two
rows.
"""
HOT, COLD = 0.75, 0.2  # the ends of the schedule, in units of the melting point and of a light edge
ANYWHERE = 15  # a mask: one node in 16 is drawn from its whole side, or isolated ones would never move


class Graph(NamedTuple):
    """By rows, with each node's summed weights."""

    rows: Rows
    strengths: np.ndarray


@inline
def _drawn(nodes: np.ndarray, cache: np.ndarray, side: int, number: int) -> int:
    """From a number below that side's size."""
    half = len(nodes) >> 1
    first, size, listed = half * side, len(nodes) - half if side else half, I64(cache[side, len(nodes)])
    if not listed or (I64(number) + listed) & ANYWHERE == 0:
        return I64(nodes[U(first + I64(number))])
    return I64(cache[LISTED, U(first + I64(I64(number) * (listed / size)))])


@inline
def _delta(graph: Graph, nodes: np.ndarray, cache: np.ndarray, a: int, b: int) -> float:
    u, v = U(_drawn(nodes, cache, 0, a)), U(_drawn(nodes, cache, 1, b))
    (starts, neighbours, weights), change = graph.rows, cache[PULL, u] - cache[PULL, v]
    if starts[u + U(1)] - starts[u] > starts[v + U(1)] - starts[v]:
        u, v = v, u
    for k in range(starts[u], starts[u + U(1)]):
        change += 2 * weights[k] * (neighbours[k] == v)
    return change


@inline
def _list(cache: np.ndarray, node: int, side: int, wanted: bool) -> None:
    end, slot = cache.shape[1] - 1, I64(cache[SLOT, node])
    if wanted != (slot >= 0):
        last = (end >> 1) * side + I64(cache[side, end]) - (not wanted)
        if wanted:
            cache[LISTED, last], cache[SLOT, node] = node, last
        else:
            cache[LISTED, slot] = cache[LISTED, last]
            cache[SLOT, I64(cache[LISTED, last])], cache[SLOT, node] = slot, -1
        cache[side, end] += 1 if wanted else -1


@inline
def _review(graph: Graph, cache: np.ndarray, node: int) -> None:
    """A node is inside if all its weight pulls it to its own side."""
    side = I64(cache[PLACE, node] >= (cache.shape[1] - 1) >> 1)
    _list(cache, node, side, cache[PULL, node] * (1 - 2 * side) < graph.strengths[node])


@inline
def _swap(graph: Graph, nodes: np.ndarray, cache: np.ndarray, a: int, b: int) -> None:
    (starts, neighbours, weights), u, v = graph.rows, _drawn(nodes, cache, 0, a), _drawn(nodes, cache, 1, b)
    _list(cache, u, 0, False)
    _list(cache, v, 1, False)
    cache[PLACE, u], cache[PLACE, v] = cache[PLACE, v], cache[PLACE, u]
    nodes[U(cache[PLACE, u])], nodes[U(cache[PLACE, v])] = u, v
    for node, change in ((u, -2.0), (v, 2.0)):
        for k in range(starts[node], starts[node + 1]):
            cache[PULL, neighbours[k]] += change * weights[k]
            _review(graph, cache, neighbours[k])
        _review(graph, cache, node)


class BoundaryMoves(Guided):
    """For a sparse graph with positive weights."""

    data: Graph
    delta, apply = staticmethod(_delta), staticmethod(_swap)

    def __init__(self, plain: Problem, matrix: sparse.csr_array) -> None:
        super().__init__(plain, plain.space.moves)
        self._matrix, degrees = matrix, np.diff(matrix.indptr)
        self.data = Graph(rows(matrix, np.float64), (1 - 1e-9) * matrix.sum(axis=1))
        # Bethe's estimate of where a ferromagnet on this graph melts.
        weight, branching = float(np.mean(matrix.data)), max(degrees @ (degrees - 1.0) / degrees.sum(), 1.5)
        self.temperatures = (
            HOT * weight / 2 / np.arctanh(1 / branching),
            COLD * float(np.quantile(matrix.data, 0.1)),
        )
        self.nanoseconds = 30 + 5 * degrees.mean()
        self.sweeps = int(np.clip(100 * self.size, 1000, max(8e6 / self.size, 1000)))

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        """The half of the nodes that is nearer to one random node than to another."""
        far = dijkstra(self._matrix, indices=rng.choice(self.size, 2, replace=False), unweighted=True)
        lead = np.subtract(*np.minimum(far, self.size))
        return np.lexsort((far[0], lead)).astype(np.uint32)

    def settle(self, state: np.ndarray) -> np.ndarray:
        return np.argsort(~improved(self._matrix, sides(state) > 0), kind="stable").astype(np.uint32)

    def cache(self, state: np.ndarray) -> np.ndarray:
        n, half, signs = self.size, self.size // 2, sides(state)
        cache = np.full((4, n + 1), -1.0)
        cache[PULL, :n], cache[PLACE, :n] = self._matrix @ signs, np.argsort(state)
        for side, nodes in enumerate((state[:half], state[half:])):
            listed = nodes[(cache[PULL, :n] * signs < self.data.strengths)[nodes]]
            slots = half * side + np.arange(len(listed))
            cache[LISTED, slots], cache[SLOT, listed], cache[side, n] = listed, slots, len(listed)
        return cache
