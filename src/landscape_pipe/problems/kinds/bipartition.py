"""Balanced graph bipartitioning.

The cache holds each node's pull: the weight of its edges to the first side, less that to the second. Moving
the node u from the first side to the second, and v the other way, changes the cut by

    pull(u) − pull(v) + 2 w(u, v).
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from landscape_pipe.core.jit import U, inline
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.graph import Rows, adjacency, pattern, random_edges, rows
from landscape_pipe.problems.instance import Arrays, Instance, just_count
from landscape_pipe.problems.kind import lines_of_values
from landscape_pipe.problems.kinds.graph_kinds import RandomGraph
from landscape_pipe.problems.moves.boundary_moves import BoundaryMoves
from landscape_pipe.problems.rounding import Energy, exact_grid, sum_of_terms
from landscape_pipe.problems.units import in_raw_units
from landscape_pipe.spaces.partitions import Partitions, exchange, partners, sides

TABULATE_UP_TO = 512  # nodes; above, an edge is found by bisection
DENSE_ABOVE = 1 / 32  # share of joined pairs from which updating a whole row of the table is faster
ROW_MULTIPLE = 32  # the table's rows are padded to a multiple of this, so that they are whole vectors
SINGLE_PRECISION_BELOW = 2**20  # a pull below this that is half a whole number is exact in 32 bits
# Optimisers get boundary moves on graphs with at least so many nodes, and at most this mean degree.
GUIDED_FROM = 200
MOST_DEGREE = 20
ONE = U(1)


class Edges(NamedTuple):
    """A graph by rows, and if it is small also as a full table of weights. Else the table is empty."""

    rows: Rows
    table: np.ndarray


@inline
def _weight(graph: Edges, u: int, v: int) -> float:
    """Look up the weight of the edge between two nodes, which is zero if there is none."""
    if len(graph.table):
        return graph.table[u, v]
    starts, neighbours, weights = graph.rows
    low = U(starts[u])
    end = U(starts[u + ONE])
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
    leaving, joining = partners(nodes, a, b)
    return np.float64(pull[leaving]) - pull[joining] + 2.0 * _weight(graph, leaving, joining)


@inline
def _pull_neighbours(graph: Edges, pull: np.ndarray, node: int, factor: float) -> None:
    """Add to the pull of each of the node's neighbours `factor` times the weight of their edge."""
    starts, neighbours, weights = graph.rows
    for k in range(starts[node], starts[node + ONE]):
        pull[neighbours[k]] += factor * weights[k]


@inline
def _swap_sparse(graph: Edges, nodes: np.ndarray, pull: np.ndarray, a: int, b: int) -> None:
    leaving, joining = exchange(nodes, a, b)
    _pull_neighbours(graph, pull, leaving, -2.0)
    _pull_neighbours(graph, pull, joining, 2.0)


@inline
def _swap_dense(graph: Edges, nodes: np.ndarray, pull: np.ndarray, a: int, b: int) -> None:
    leaving, joining = exchange(nodes, a, b)
    for node in range(U(len(pull))):
        difference = graph.table[joining, node] - graph.table[leaving, node]
        pull[node] += difference + difference  # a factor 2 would turn single precision into double


@inline
def _fitness(graph: Edges, nodes: np.ndarray, pull: np.ndarray, place: int, _: int) -> float:
    """A node's fitness is its pull towards the side that it is on, which is what moving it would cost."""
    return pull[nodes[place]] * (1.0 if place < len(nodes) // 2 else -1.0)


class Cut(Problem):
    """E = the weight of the edges between the two sides.

    Args:
        size: The number of nodes.
        edges: A row with the two nodes of each edge.
        weights: The weight of each edge.
        keep_move: Whether optimisers must keep to uniform swaps too.
    """

    delta = staticmethod(_delta)
    fitness = staticmethod(_fitness)

    def __init__(self, size: int, edges: np.ndarray, weights: np.ndarray, keep_move: bool = False) -> None:
        self.space = Partitions(size)
        self._keep_move = keep_move
        self._edges = edges
        self._given_weights = weights.astype(float)

        raw_weights, self.unit, self.discrete = in_raw_units(weights)
        self._matrix = adjacency(size, edges, raw_weights.astype(float))
        degree_parities = np.unique(self._matrix.sum(axis=1) % 2)
        if self.discrete and len(degree_parities) == 1:
            # A cut has the parity of the summed degrees of one side, so every other value is missing.
            self.unit *= 2
            self._matrix = self._matrix / 2
        # Single precision is twice as fast.
        small_pulls = abs(self._matrix).sum(axis=1).max() < SINGLE_PRECISION_BELOW
        self._dtype = np.float32 if self.discrete and small_pulls else np.float64

        self._padding = -size % ROW_MULTIPLE
        if size <= TABULATE_UP_TO:
            table = np.pad(self._matrix.toarray(), [(0, 0), (0, self._padding)])
            self.apply = _swap_dense if self._matrix.nnz > DENSE_ABOVE * size**2 else _swap_sparse
            self.nanoseconds = 25 + size / 10
        else:
            table = np.zeros((0, 0))
            self.apply = _swap_sparse
            self.nanoseconds = 60 + 1.5 * self._matrix.nnz / size
        self.data = Edges(rows(self._matrix, self._dtype), table.astype(self._dtype))

    def raw_energy(self, state: np.ndarray) -> float:
        on_first_side = sides(state) > 0
        return float((self._matrix @ on_first_side)[~on_first_side].sum())

    def evaluate(self, state: np.ndarray) -> Energy:
        side = sides(state)
        tails, heads = self._edges.T
        return sum_of_terms(self._given_weights[side[tails] != side[heads]])

    @cached_property
    def grid(self) -> float:
        return 1.0 if self.discrete else exact_grid(self._matrix.data)

    def mean_energy(self) -> float:
        # Of the N (N − 1) ordered pairs, n₁ n₂ lead from the first side to the second.
        pairs_across = np.prod(self.space.moves)
        return float(self._matrix.sum() * pairs_across / (self.size * (self.size - 1)))

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        return pattern(self._matrix)

    @cached_property
    def guided(self) -> BoundaryMoves | None:
        if self._keep_move or self.size < GUIDED_FROM:
            return None
        weights = self._matrix.data
        if 0 < len(weights) <= MOST_DEGREE * self.size and weights.min() > 0:
            return BoundaryMoves(self, self._matrix)
        return None

    def cache(self, state: np.ndarray) -> np.ndarray:
        pull: np.ndarray = np.zeros(self.size + self._padding, self._dtype)
        pull[: self.size] = self._matrix @ sides(state)
        return pull


class Bipartition(RandomGraph):
    """E = the weight of the edges between two sides whose sizes differ by at most one."""

    move: Literal["swap"] | None = None
    """Exchange two nodes, even where the optimisers have a better move for large graphs."""

    suffix = ".ptn"
    formula = "the weight of the cut"

    def generate(self, rng: np.random.Generator, size: int) -> Arrays:
        """Draw a graph whose edges weigh 1/N, which makes the energy extensive."""
        edges = random_edges(size, self.edge_probability, rng)
        return {"edges": edges, "weights": np.full(len(edges), 1 / size)}

    @staticmethod
    def build(instance: Instance) -> Cut:
        arrays = instance.arrays
        keep_move = "keep_move" in instance.options
        return Cut(instance.variables, arrays["edges"], arrays["weights"], keep_move)

    @staticmethod
    def sample(instance: Instance, states: np.ndarray) -> np.ndarray:
        """Give each node 0 if it is on the first side, and 1 if it is on the second."""
        return 1 - Partitions(instance.variables).labels(states)

    @classmethod
    def solution(cls, instance: Instance, state: np.ndarray, energy: float) -> Iterable[object]:
        """Write the side of each node in turn, as METIS does. Labels go first, unless they just count."""
        (side_of_node,) = cls.sample(instance, state[None])
        if just_count(instance.labels):
            return side_of_node
        return lines_of_values(instance, side_of_node)
