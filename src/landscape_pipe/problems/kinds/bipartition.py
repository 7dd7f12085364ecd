"""Balanced graph bipartitioning."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from landscape_pipe.core.jit import U, inline
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.graph import Rows, adjacency, pattern, random_edges, rows
from landscape_pipe.problems.instance import Arrays, Instance, just_count
from landscape_pipe.problems.kinds.graph_kinds import RandomGraph
from landscape_pipe.problems.moves.boundary_moves import BoundaryMoves
from landscape_pipe.problems.rounding import Energy, exact_grid, sum_of_terms
from landscape_pipe.problems.units import common_unit, rough_unit
from landscape_pipe.spaces.partitions import Partitions, exchange, partners, sides

TABULATE_UP_TO = 512  # nodes; above, an edge is found by bisection
GUIDED_FROM, MOST_DEGREE = 200, 20  # nodes, and mean degree, for which optimisers get boundary moves
ONE = U(1)


class Edges(NamedTuple):
    """A graph by rows, and if it is small also as a full table of weights."""

    rows: Rows
    table: np.ndarray


@inline
def _weight(graph: Edges, u: int, v: int) -> float:
    (starts, neighbours, weights), table = graph
    if len(table):
        return table[u, v]
    low, end = U(starts[u]), U(starts[u + ONE])
    high = end
    while low < high:
        middle = (low + high) >> ONE
        if neighbours[middle] < v:
            low = middle + ONE
        else:
            high = middle
    return weights[low] if low < end and neighbours[low] == v else 0.0


@inline
def _delta(graph: Edges, nodes: np.ndarray, pull: np.ndarray, a: int, b: int) -> float:
    u, v = partners(nodes, a, b)
    return np.float64(pull[u]) - pull[v] + 2.0 * _weight(graph, u, v)


@inline
def _shift(graph: Edges, pull: np.ndarray, node: int, change: float) -> None:
    starts, neighbours, weights = graph.rows
    for k in range(starts[node], starts[node + ONE]):
        pull[neighbours[k]] += change * weights[k]


@inline
def _swap(graph: Edges, nodes: np.ndarray, pull: np.ndarray, a: int, b: int) -> None:
    u, v = exchange(nodes, a, b)
    _shift(graph, pull, u, -2.0)
    _shift(graph, pull, v, 2.0)


@inline
def _swap_dense(graph: Edges, nodes: np.ndarray, pull: np.ndarray, a: int, b: int) -> None:
    u, v = exchange(nodes, a, b)
    for k in range(U(len(pull))):
        difference = graph.table[v, k] - graph.table[u, k]
        pull[k] += difference + difference


@inline
def _fitness(graph: Edges, nodes: np.ndarray, pull: np.ndarray, place: int, _: int) -> float:
    """A node's edges to its own side less those to the other, which orders them as moving each would."""
    return pull[nodes[place]] * (1.0 if place < len(nodes) // 2 else -1.0)


class Cut(Problem):
    """The weight of the edges between the sides. The cache holds each node's pull towards the first."""

    fitness = staticmethod(_fitness)

    def __init__(self, size: int, edges: np.ndarray, weights: np.ndarray, keep_move: bool = False) -> None:
        self.space, self._keep_move = Partitions(size), keep_move
        self._edges, self._given_weights = edges, weights.astype(float)
        if unit := common_unit(weights):
            self.unit, self.discrete, weights = unit, True, np.rint(weights / unit)
        else:
            self.unit = rough_unit(weights)
            weights = weights / self.unit
        self._matrix = adjacency(size, edges, weights.astype(float))
        if unit and len(np.unique(self._matrix.sum(axis=1) % 2)) == 1:
            # A cut has the parity of the summed degrees of one side, so every other value is missing.
            self.unit, self._matrix = 2 * unit, self._matrix / 2
        # Single precision is exact for small halves of integers, and twice as fast.
        self._dtype = np.float32 if unit and abs(self._matrix).sum(axis=1).max() < 2**20 else np.float64
        small, self._padding = size <= TABULATE_UP_TO, -size % 32
        table = np.pad(self._matrix.toarray(), [(0, 0), (0, self._padding)]) if small else np.zeros((0, 0))
        self.data, self.delta = Edges(rows(self._matrix, self._dtype), table.astype(self._dtype)), _delta
        self.apply = _swap_dense if small and self._matrix.nnz > size**2 / 32 else _swap
        self.nanoseconds = 25 + size / 10 if small else 60 + 1.5 * self._matrix.nnz / size

    def raw_energy(self, state: np.ndarray) -> float:
        first = sides(state) > 0
        return float((self._matrix @ first)[~first].sum())

    def evaluate(self, state: np.ndarray) -> Energy:
        side = sides(state)
        return sum_of_terms(self._given_weights[side[self._edges[:, 0]] != side[self._edges[:, 1]]])

    @cached_property
    def grid(self) -> float:
        return 1.0 if self.discrete else exact_grid(self._matrix.data)

    def mean_energy(self) -> float:
        return float(self._matrix.sum() * np.prod(self.space.moves) / (self.size * (self.size - 1)))

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        return pattern(self._matrix)

    @cached_property
    def guided(self) -> BoundaryMoves | None:
        weights = self._matrix.data
        sparse = (
            self.size >= GUIDED_FROM and 0 < len(weights) <= MOST_DEGREE * self.size and weights.min() > 0
        )
        return BoundaryMoves(self, self._matrix) if sparse and not self._keep_move else None

    def cache(self, state: np.ndarray) -> np.ndarray:
        return np.pad(self._matrix @ sides(state), (0, self._padding)).astype(self._dtype)


class Bipartition(RandomGraph):
    """E = the weight of the edges between two sides whose sizes differ by at most one."""

    move: Literal["swap"] | None = None
    """Exchange two nodes, even where the optimisers have a better move for large graphs."""
    suffix, formula = ".ptn", "the weight of the cut"

    def generate(self, rng: np.random.Generator, size: int) -> Arrays:
        """Edges weigh 1/N, which makes the energy extensive."""
        edges = random_edges(size, self.edge_probability, rng)
        return {"edges": edges, "weights": np.full(len(edges), 1 / size)}

    @staticmethod
    def build(instance: Instance) -> Cut:
        return Cut(
            instance.variables,
            instance.arrays["edges"],
            instance.arrays["weights"],
            "keep_move" in instance.options,
        )

    @staticmethod
    def sample(instance: Instance, states: np.ndarray) -> np.ndarray:
        return 1 - Partitions(instance.variables).labels(states)

    @staticmethod
    def solution(instance: Instance, state: np.ndarray, energy: float) -> Iterable[object]:
        """As METIS writes it, the side of each node in turn; after its label, unless labels just count."""
        own, names = Bipartition.sample(instance, state[None])[0], instance.labels
        return own if just_count(names) else (f"{name} {side}" for name, side in zip(names, own, strict=True))
