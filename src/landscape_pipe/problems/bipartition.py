"""Balanced graph bipartitioning."""

import math
from typing import Any

import numpy as np

from landscape_pipe.jit import inline
from landscape_pipe.problems.base import Arrays, Problem, scramble
from landscape_pipe.problems.graph import adjacency, random_edges, rows
from landscape_pipe.problems.units import common_unit

TABULATE_UP_TO = 512  # nodes; above, an edge is found by bisection
ONE = np.uint64(1)


@inline
def _weight(data: Any, u: int, v: int) -> float:
    (starts, neighbours, weights), table = data
    if len(table):
        return table[u, v]
    low, end = np.uint64(starts[u]), np.uint64(starts[u + ONE])
    high = end
    while low < high:
        middle = (low + high) >> ONE
        if neighbours[middle] < v:
            low = middle + ONE
        else:
            high = middle
    return weights[low] if low < end and neighbours[low] == v else 0.0


@inline
def _delta(data: Any, nodes: np.ndarray, pull: np.ndarray, a: int, b: int) -> float:
    u, v = nodes[a], nodes[np.uint64(len(nodes) >> 1) + b]
    return np.float64(pull[u]) - pull[v] + 2.0 * _weight(data, u, v)


@inline
def _shift(data: Any, pull: np.ndarray, node: int, change: float) -> None:
    starts, neighbours, weights = data[0]
    for k in range(starts[node], starts[node + ONE]):
        pull[neighbours[k]] += change * weights[k]


@inline
def _swap(data: Any, nodes: np.ndarray, pull: np.ndarray, a: int, b: int) -> None:
    other = np.uint64(len(nodes) >> 1) + b
    u, v = nodes[a], nodes[other]
    nodes[a], nodes[other] = v, u
    _shift(data, pull, u, -2.0)
    _shift(data, pull, v, 2.0)


@inline
def _key_of_side(nodes: np.ndarray) -> Any:
    key = np.uint64(0)
    for k in range(len(nodes) // 2):
        key += scramble(nodes[k])
    return key


@inline
def _swap_dense(data: Any, nodes: np.ndarray, pull: np.ndarray, a: int, b: int) -> None:
    table, other = data[1], np.uint64(len(nodes) >> 1) + b
    u, v = nodes[a], nodes[other]
    nodes[a], nodes[other] = v, u
    for k in range(np.uint64(len(pull))):
        difference = table[v, k] - table[u, k]
        pull[k] += difference + difference


@inline
def _fitness(data: Any, nodes: np.ndarray, pull: np.ndarray, place: int, _: int) -> float:
    """A node's edges to its own side less those to the other, which orders them as moving each would."""
    return pull[nodes[place]] * (1.0 if place < len(nodes) // 2 else -1.0)


class Bipartition(Problem):
    """The weight of the edges between two sides whose sizes differ by at most one.

    A state lists the nodes, the `size // 2` of one side first. A move swaps one node of each side.
    """

    key, fitness, pairs = staticmethod(_key_of_side), staticmethod(_fitness), True

    def __init__(self, size: int, edges: np.ndarray, weights: np.ndarray) -> None:
        self.size = size
        half = size // 2
        self.moves = (half, size - half)
        self.ln_states = math.lgamma(size + 1) - math.lgamma(half + 1) - math.lgamma(size - half + 1)
        if size % 2:  # either side may be the larger; the mirror images have the same energies
            self.ln_states, self.copies = self.ln_states + math.log(2), 0.5
        if unit := common_unit(weights):
            self.unit, self.discrete, weights = unit, True, np.rint(weights / unit)
        self._matrix = adjacency(size, edges, weights.astype(float))
        if unit and len(np.unique(self._matrix.sum(axis=1) % 2)) == 1:
            # A cut has the parity of the summed degrees of one side, so every other value is missing.
            self.unit, self._matrix = 2 * unit, self._matrix / 2
        # Single precision is exact for small halves of integers, and twice as fast.
        self._dtype = np.float32 if unit and abs(self._matrix).sum(axis=1).max() < 2**20 else np.float64
        small, self._padding = size <= TABULATE_UP_TO, -size % 32
        table = np.pad(self._matrix.toarray(), [(0, 0), (0, self._padding)]) if small else np.zeros((0, 0))
        self.data, self.delta = (rows(self._matrix, self._dtype), table.astype(self._dtype)), _delta
        self.apply = _swap_dense if small and self._matrix.nnz > size**2 / 32 else _swap

    def sides(self, state: np.ndarray) -> np.ndarray:
        """+1 or −1 for each node."""
        sides = np.full(self.size, -1.0)
        sides[state[: self.size // 2]] = 1.0
        return sides

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(self.size).astype(np.uint32)

    def raw_energy(self, state: np.ndarray) -> float:
        first = self.sides(state) > 0
        return float((self._matrix @ first)[~first].sum())

    def cache(self, state: np.ndarray) -> np.ndarray:
        return np.pad(self._matrix @ self.sides(state), (0, self._padding)).astype(self._dtype)


def generate(rng: np.random.Generator, size: int, edge_probability: float) -> Arrays:
    """A random graph whose edges weigh 1/N, which makes the energy extensive."""
    edges = random_edges(size, edge_probability, rng)
    return {"edges": edges, "weights": np.full(len(edges), 1 / size)}
