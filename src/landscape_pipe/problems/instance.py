"""An instance as plain data, from which any process can build the same `Problem`."""

import functools
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from pydantic import JsonValue

from landscape_pipe.core.identity import digest
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.base import Problem

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Instance:
    """One glass, map or graph: its arrays, and the kind of problem that gives them an energy."""

    kind: str
    variables: int
    arrays: Arrays = field(repr=False)
    options: dict[str, JsonValue] = field(default_factory=dict, repr=False)
    """What else the energy or the moves depend on, such as the number of colours."""
    index: int = 0
    """Its number among the instances of its size. Equal instances still get different walkers."""
    name: str = "problem"
    size: int = 0
    """As configured, which for a lattice is its side. By default the number of variables."""
    reading: str = ""
    """How its file was read, in one line."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", self.size or self.variables)

    def load(self) -> Self:
        """Itself. A stored instance has the same method, so tasks take either."""
        return self

    @property
    def terms(self) -> Arrays:
        """The arrays without those that only name the variables."""
        return {name: array for name, array in self.arrays.items() if name not in ("labels", "names")}

    @property
    def labels(self) -> np.ndarray:
        """What the user calls each variable: their own numbers or names, or else 1 to N."""
        if "names" in self.arrays:
            return np.array(json.loads(self.arrays["names"].tobytes()), object)
        return self.arrays.get("labels", 1 + np.arange(self.variables))

    @property
    def problem(self) -> Problem:
        """The energy and the moves. Each process keeps the last few that it built."""
        return _build(_ByContent(self.fingerprint, "keep_move" in self.options, self))

    @cached_property
    def fingerprint(self) -> str:
        """Names its checkpoints: equal for instances with the same energies, moves and index."""
        options = KINDS[self.kind].identity(self.options)
        return digest(self.kind, self.variables, self.terms, options, self.index)

    def stream(self, seed: int) -> str:
        """Names the random streams of its walkers. A change of energy units leaves it alone."""
        shapes = {
            name: np.rint(array * (2**20 / (np.abs(array).max(initial=0) or 1))).astype(np.int32)
            for name, array in self.terms.items()
        }
        return digest(seed, self.variables, shapes, self.index)


class Loadable(Protocol):
    """An `Instance`, or the address of one in `instances.zarr`."""

    @property
    def fingerprint(self) -> str:
        """That of the instance."""

    def load(self) -> Instance:
        """To be called within a task."""


def just_count(labels: np.ndarray) -> bool:
    """Whether they are 0, 1, 2 … or 1, 2, 3 …, and so say no more than the order."""
    return bool(labels.dtype != object and labels[0] < 2 and (np.diff(labels) == 1).all())


def labelled(labels: np.ndarray) -> Arrays:
    """The array in which an instance keeps these numbers or names."""
    if labels.dtype != object:
        return {"labels": labels.astype(np.int64)}
    return {"names": np.frombuffer(json.dumps(labels.tolist()).encode(), np.uint8)}


@dataclass(frozen=True)
class _ByContent:
    fingerprint: str
    keep_move: bool
    instance: Instance = field(compare=False)


@functools.lru_cache(maxsize=8)
def _build(key: _ByContent) -> Problem:
    return KINDS[key.instance.kind].build(key.instance)
