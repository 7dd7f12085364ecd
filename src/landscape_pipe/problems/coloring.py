"""Graph colouring: the energy counts edges whose ends have the same colour."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from landscape_pipe.errors import LandscapeError
from landscape_pipe.jit import inline
from landscape_pipe.limits import MOST_EDGES
from landscape_pipe.problems.base import Arrays, Problem
from landscape_pipe.problems.graph import adjacency, random_edges, rows


@inline
def _other(colors: np.ndarray, node: int, choice: int) -> Any:
    return choice + np.uint64(choice >= colors[node])


@inline
def _delta(data: Any, colors: np.ndarray, around: np.ndarray, node: int, choice: int) -> Any:
    return around[node, _other(colors, node, choice)] - around[node, colors[node]]


@inline
def _recolor(data: Any, colors: np.ndarray, around: np.ndarray, node: int, choice: int) -> None:
    starts, neighbours = data
    old, new = colors[node], _other(colors, node, choice)
    colors[node] = new
    for k in range(starts[node], starts[node + np.uint64(1)]):
        around[neighbours[k], old] -= 1
        around[neighbours[k], new] += 1


@inline
def _fitness(data: Any, colors: np.ndarray, around: np.ndarray, node: int, _: int) -> Any:
    return -around[node, colors[node]]


class Coloring(Problem):
    """A move gives one node another colour. The cache counts each node's neighbours by colour."""

    discrete, fitness = True, staticmethod(_fitness)

    def __init__(self, size: int, edges: np.ndarray, weights: np.ndarray, colors: int) -> None:
        if size * colors > 4 * MOST_EDGES:
            raise LandscapeError(f"nodes times colors is above the limit of {4 * MOST_EDGES:,}")
        self.size, self._edges, self._colors = size, edges, colors
        self.moves, self.ln_states = (size, colors - 1), size * math.log(colors)
        self._matrix = adjacency(size, edges, np.ones(len(weights), np.int32))
        self.data, self.delta, self.apply = rows(self._matrix, np.int32)[:2], _delta, _recolor

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        return self._matrix.indptr.astype(int), self._matrix.indices.astype(int)

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(0, self._colors, self.size, dtype=np.uint16)

    def raw_energy(self, state: np.ndarray) -> float:
        return float(np.count_nonzero(state[self._edges[:, 0]] == state[self._edges[:, 1]]))

    def cache(self, state: np.ndarray) -> np.ndarray:
        return self._matrix @ (state[:, None] == np.arange(self._colors)).astype(np.int32)


def generate(rng: np.random.Generator, size: int, edge_probability: float) -> Arrays:
    edges = random_edges(size, edge_probability, rng)
    return {"edges": edges, "weights": np.ones(len(edges))}
