"""The protocol that every sampler is written against."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from landscape_pipe.core.identity import generator
from landscape_pipe.core.jit import inline
from landscape_pipe.problems.rounding import EPSILON, LARGEST_WHOLE, Energy
from landscape_pipe.spaces.base import Space
from landscape_pipe.spaces.positions import Positions

Data: TypeAlias = np.ndarray | tuple | int | float
"""A problem's arrays and numbers, in whatever form its compiled functions want them."""


@inline
def _observe_nothing(data: Data, state: np.ndarray, values: np.ndarray) -> None:
    pass


class Problem(ABC):
    """An energy on a space, and the change of that energy under a move.

    Energies are "raw": the physical energy is `offset + unit * raw`. A problem whose energies are
    evenly spaced takes that spacing as its unit, and so works in exact integers.
    """

    space: Space
    data: Data
    delta: Callable[..., float]
    """Compiled `(data, state, cache, a, b)` -> the change of raw energy that the move would make."""
    apply: Callable[..., None]
    """Compiled `(data, state, cache, a, b)`: make the move, in `state` and in `cache`."""
    unit: float = 1.0
    offset: float = 0.0
    discrete: bool = False
    """Whether any two raw energies differ by an integer."""

    fitness: Callable[..., float] | None = None
    """Optional, compiled like `delta`: the fitness of variable a, for extremal optimisation."""
    notes_touched: int = 0
    """Where `neighbours` change with the state: how many `apply` lists at the cache's end instead."""
    observables: tuple[str, ...] = ()
    observe: Callable[..., None] = staticmethod(_observe_nothing)
    """Optional, compiled `(data, state, values)`: fill in a value for each of `observables`."""

    typical_step: float = 0.0
    """The usual |ΔE| where the physics is, if that at T = ∞ is no guide to it."""
    ceiling: float = np.inf
    """The raw energy above which `raw_energy` is a bounded stand-in for one that diverges."""
    infeasible_from: float = np.inf
    """The physical energy from which on, and only from which on, a state breaks a hard constraint."""

    apply_if: Callable[..., None] | None = None
    """For speed: `apply` with a last argument that says whether to (−1) or not (0), and no branch on it.

    Where a move costs less than a mispredicted branch, this halves the time.
    """
    deltas: Callable[..., None] | None = None
    """For speed, where b picks a variable's new value: `delta` for all b, into an array in the place of b."""
    byte_deltas: bool = False
    """For speed: whether `delta` is always an integer from −127 to 127."""
    nanoseconds: float = 90.0
    """Roughly what a proposal costs one walker. Default budgets follow from it; it is never measured."""

    @abstractmethod
    def raw_energy(self, state: np.ndarray) -> float:
        """Computed from scratch. Samplers call it rarely, so it need not be fast."""

    def energy(self, state: np.ndarray) -> float:
        """In physical units."""
        return self.evaluate(state).value

    def evaluate(self, state: np.ndarray) -> Energy:
        """The physical energy with its rounding error, by which success is judged.

        This form suits a sum of about N terms of one sign. A problem whose terms cancel adds them up with
        `rounding.sum_of_terms` instead.
        """
        scaled = self.unit * self.raw_energy(state)
        size = abs(self.offset) + abs(scaled)
        whole = float(scaled).is_integer() and float(self.offset).is_integer()
        if self.grid and whole and size < LARGEST_WHOLE:
            return Energy(self.offset + scaled, 0.0)
        return Energy(self.offset + scaled, 2 * EPSILON * math.sqrt(self.size) * size)

    @property
    def grid(self) -> float:
        """If walkers add up raw energies without rounding, a step of which every ΔE is a multiple; else 0."""
        return 1.0 if self.discrete else 0.0

    def cache(self, state: np.ndarray) -> np.ndarray:
        """Whatever makes `delta` cheap, such as local fields."""
        return np.zeros(0)

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        """Where a walker starts."""
        return self.space.random_state(rng)

    def settle(self, state: np.ndarray) -> np.ndarray:
        """A local minimum below `state`, if the problem knows a better way there than single moves."""
        return state

    @property
    def size(self) -> int:
        """The number of variables."""
        return self.space.size

    @property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """Row starts and entries: whose fitness a change of each variable can alter. Empty means anyone's.

        In a space of `pairs` they are those of the nodes.
        """
        return np.zeros(0, int), np.zeros(0, int)

    @property
    def guided(self) -> "Guided | None":
        """What optimisers walk in its place, if it has better moves for them."""
        return None

    @property
    def extremal(self) -> "Problem":
        """Likewise for extremal optimisation, which needs a `fitness`."""
        return self

    def mean_energy(self) -> float:
        """The raw energy at T = ∞; unless a problem knows it, from a fixed sample of states."""
        rng = generator("mean energy")
        return float(np.mean([self.raw_energy(self.random_state(rng)) for _ in range(4096)]))


class Guided(Problem):
    """The states and energies of `plain`, with starts and moves that favour low energies."""

    temperatures: tuple[float, float]
    """The raw ends of its default schedule."""
    sweeps: int
    """The default length of a run."""

    def __init__(self, plain: Problem, moves: tuple[int, int]) -> None:
        self.plain, self.space = plain, copy.copy(plain.space)
        self.unit, self.offset, self.discrete, self.space.moves = (
            plain.unit,
            plain.offset,
            plain.discrete,
            moves,
        )

    def raw_energy(self, state: np.ndarray) -> float:
        return self.plain.raw_energy(state)

    def evaluate(self, state: np.ndarray) -> Energy:
        return self.plain.evaluate(state)


class SmoothProblem(Problem):
    """A differentiable energy of particles. Extremal optimisation hops from one local minimum to the next."""

    space: Positions

    @abstractmethod
    def descend(self, state: np.ndarray) -> np.ndarray:
        """The local minimum below `state`, with nothing to confine the particles."""

    @abstractmethod
    def shares(self, state: np.ndarray) -> np.ndarray:
        """Each particle's share of the energy, which is minus its fitness."""
