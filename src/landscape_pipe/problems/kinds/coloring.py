"""Graph colouring, which is the antiferromagnetic Potts model."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Self, cast

import numpy as np
from pydantic import Field, model_validator

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.jit import U, inline
from landscape_pipe.core.limits import MOST_COLORS, MOST_EDGES
from landscape_pipe.core.sections import Count
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.graph import Rows, adjacency, pattern, random_edges, rows
from landscape_pipe.problems.instance import Arrays, Instance
from landscape_pipe.problems.kind import Kind, read_counted_from_one
from landscape_pipe.problems.kinds.graph_kinds import RandomGraph
from landscape_pipe.spaces.colors import Colors, other_color


@inline
def _delta(graph: Rows, colors: np.ndarray, around: np.ndarray, node: int, choice: int) -> int:
    return around[node, other_color(colors, node, choice)] - around[node, colors[node]]


@inline
def _recolor(graph: Rows, colors: np.ndarray, around: np.ndarray, node: int, choice: int) -> None:
    old, new = colors[node], other_color(colors, node, choice)
    colors[node] = new
    for k in range(graph.starts[node], graph.starts[node + U(1)]):
        around[graph.neighbours[k], old] -= 1
        around[graph.neighbours[k], new] += 1


@inline
def _fitness(graph: Rows, colors: np.ndarray, around: np.ndarray, node: int, _: int) -> int:
    return -around[node, colors[node]]


class Conflicts(Problem):
    """The number of edges whose ends have the same colour. The cache counts neighbours by colour."""

    space: Colors
    discrete, fitness = True, staticmethod(_fitness)

    def __init__(self, size: int, edges: np.ndarray, colors: int) -> None:
        if size * colors > 4 * MOST_EDGES:
            raise LandscapeError(f"nodes times colors is above the limit of {4 * MOST_EDGES:,}")
        self.space, self._edges = Colors(size, colors), edges
        self._matrix = adjacency(size, edges, np.ones(len(edges), np.int32))
        self.data, self.delta, self.apply = rows(self._matrix, np.int32), _delta, _recolor
        self.nanoseconds = 25 + self._matrix.nnz / size

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        return pattern(self._matrix)

    def raw_energy(self, state: np.ndarray) -> float:
        return float(np.count_nonzero(state[self._edges[:, 0]] == state[self._edges[:, 1]]))

    def cache(self, state: np.ndarray) -> np.ndarray:
        return self._matrix @ (state[:, None] == np.arange(self.space.colors)).astype(np.int32)


class Coloring(RandomGraph):
    """E = the number of conflicting edges."""

    colors: Annotated[Count, Field(ge=2, le=MOST_COLORS)]
    """The number of colours."""
    energy_keys, suffix = ("colors",), ".colors"
    formula = "the number of edges within a colour"

    @property
    def takes_weights(self) -> bool:
        return False

    @model_validator(mode="after")
    def _unweighted(self) -> Self:
        if self.weighted and "weighted" in self.model_fields_set:
            raise ValueError("weighted has no effect with coloring, in which every edge counts 1; remove it")
        return self

    def generate(self, rng: np.random.Generator, size: int) -> Arrays:
        edges = random_edges(size, self.edge_probability, rng)
        return {"edges": edges, "weights": np.ones(len(edges))}

    @staticmethod
    def build(instance: Instance) -> Conflicts:
        return Conflicts(instance.variables, instance.arrays["edges"], cast(int, instance.options["colors"]))

    read_solution = staticmethod(read_counted_from_one)

    @staticmethod
    def solution(instance: Instance, state: np.ndarray, energy: float) -> Iterable[object]:
        return Kind.solution(instance, state + 1, energy)
