"""An instance as plain data, from which any process can build the same `Problem`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from landscape_pipe.errors import LandscapeError
from landscape_pipe.identity import digest, generator
from landscape_pipe.problems import bipartition, coloring, lattice, quadratic, sk, tsp
from landscape_pipe.problems.base import Arrays, Problem
from landscape_pipe.problems.labs import Labs
from landscape_pipe.problems.lennard_jones import LennardJones
from landscape_pipe.problems.plugin import Plugin
from landscape_pipe.problems.spins import Spins

GENERATORS: dict[str, Any] = {
    "lattice": lattice.generate,
    "sk": sk.generate,
    "tsp": tsp.generate,
    "bipartition": bipartition.generate,
    "coloring": coloring.generate,
    "labs": lambda rng, size: {},
    "lennard-jones": lambda rng, size: {},
}
BUILDERS: dict[str, Any] = {
    "lattice": lambda size, edges, weights: Spins(size, edges, weights),
    "sk": sk.build,
    "tsp": lambda _, **arguments: tsp.Tour(**arguments),
    "bipartition": bipartition.Bipartition,
    "ising": lambda size, edges, weights, fields: Spins(size, edges, weights, fields),
    "maxcut": quadratic.maxcut,
    "bqm": quadratic.bqm,
    "coloring": coloring.Coloring,
    "labs": Labs,
    "lennard-jones": LennardJones,
    "custom": lambda _, plugin, version: Plugin(**plugin),
}


@dataclass(frozen=True, eq=False)
class Instance:
    kind: str
    variables: int
    arrays: Arrays = field(repr=False)
    options: dict[str, Any] = field(default_factory=dict, repr=False)
    index: int = 0
    """Its number among the instances of its size. Equal instances still get different walkers."""
    name: str = "problem"
    size: int = 0
    """As configured, which for a lattice is its side. By default the number of variables."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", self.size or self.variables)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def _terms(self) -> Arrays:
        """The arrays without `labels`, which only name the variables."""
        return {name: array for name, array in self.arrays.items() if name != "labels"}

    @cached_property
    def problem(self) -> Problem:
        if self.kind == "tree":
            raise LandscapeError("a tree has nodes rather than states to walk on, so only control applies")
        return BUILDERS[self.kind](self.variables, **self._terms, **self.options)

    @cached_property
    def fingerprint(self) -> str:
        options = self.options["version"] if self.kind == "custom" else self.options  # wherever its file lies
        return digest(self.kind, self.variables, self._terms, options, self.index)

    def stream(self, seed: int) -> str:
        """Names the random streams of its walkers. A change of energy units leaves it alone."""
        shapes = {
            name: np.rint(array * (2**20 / (np.abs(array).max(initial=0) or 1))).astype(np.int32)
            for name, array in self._terms.items()
        }
        return digest(seed, self.variables, shapes, self.index)


def generate(
    kind: str, seed: int, index: int, parameters: dict[str, Any], options: dict[str, Any]
) -> Instance:
    """The instance that belongs to the seed, the generator's `parameters` and the index."""
    arrays = GENERATORS[kind](generator(seed, kind, parameters, index), **parameters)
    size = parameters["size"]
    return Instance(
        kind, size ** parameters.get("dimensions", 1), arrays, options, index, f"{kind} {size}", size
    )
