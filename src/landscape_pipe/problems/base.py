"""The protocol that every sampler is written against."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from landscape_pipe.jit import inline

Arrays = dict[str, np.ndarray]


@inline
def scramble(value: Any) -> Any:
    """The finaliser of SplitMix64."""
    x = np.uint64(value) + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inline
def _key_of_entries(state: np.ndarray) -> Any:
    key = np.uint64(0)
    for k in range(state.size):
        key += scramble((np.int64(state.flat[k]) << 24) + k)
    return key


@inline
def _observe_nothing(data: Any, state: np.ndarray, values: np.ndarray) -> None:
    pass


class Problem(ABC):
    """One instance: its states, their energies and the moves between them.

    A state is a 1-D array. A move is a pair of integers (a, b), drawn uniformly from
    `range(moves[0])` × `range(moves[1])`. Moves must be symmetric: as many lead from s to s' as back.

    Energies are "raw": the physical energy is `offset + unit * raw`. A problem whose energies are
    evenly spaced takes that spacing as its unit, and so works in exact integers.
    """

    size: int
    """The number of variables; a sweep is this many proposals."""
    moves: tuple[int, int]
    ln_states: float
    data: Any
    """Arrays and numbers, in whatever form `delta` and `apply` want them."""
    delta: Callable[..., Any]
    """Compiled `(data, state, cache, a, b)` -> the change of raw energy that the move would make."""
    apply: Callable[..., Any]
    """Compiled `(data, state, cache, a, b)`: make the move, in `state` and in `cache`."""
    apply_if: Callable[..., Any] | None = None
    """Optional: `apply` with a last argument that says whether to (−1) or not (0), and no branch on it.
    Where a move costs less than a mispredicted branch, this doubles the speed."""
    byte_deltas: bool = False
    """Whether `delta` is always an integer from −127 to 127."""
    flips: bool = False
    """Whether a move flips one of two or more variables, so that making it again undoes it."""
    fitness: Callable[..., Any] | None = None
    """Optional, compiled like `delta`: the fitness of the variable that moves (a, ·) change."""
    pairs: bool = False
    """Whether a move (a, b) exchanges the variables a and `moves[0] + b`. Both then have a fitness."""
    observables: tuple[str, ...] = ()
    observe: Callable[..., Any] = staticmethod(_observe_nothing)
    """Compiled `(data, state, values)`: fill in a value for each of `observables`."""
    key: Callable[..., Any] = staticmethod(_key_of_entries)
    """Compiled `(state)` -> 64 bits that tell states apart, for enumeration."""
    copies: float = 1.0
    """How many different keys there are for each state."""
    unit: float = 1.0
    offset: float = 0.0
    discrete: bool = False
    """Whether any two raw energies differ by an integer."""

    @abstractmethod
    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        """A state drawn uniformly from all."""

    @abstractmethod
    def raw_energy(self, state: np.ndarray) -> float:
        """Computed from scratch. Samplers call it rarely, so it need not be fast."""

    def cache(self, state: np.ndarray) -> np.ndarray:
        """Whatever makes `delta` cheap, such as local fields."""
        return np.zeros(0)

    @property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """Row starts and entries: whose fitness a change of each variable can alter. Empty means anyone's."""
        return np.zeros(0, int), np.zeros(0, int)

    @property
    def ranked(self) -> int:
        """The number of variables that have a fitness."""
        return sum(self.moves) if self.pairs else self.moves[0]

    def energy(self, state: np.ndarray) -> float:
        return self.offset + self.unit * self.raw_energy(state)
