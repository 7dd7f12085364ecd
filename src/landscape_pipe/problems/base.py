"""The protocol that every sampler is written against."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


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

    def energy(self, state: np.ndarray) -> float:
        return self.offset + self.unit * self.raw_energy(state)
