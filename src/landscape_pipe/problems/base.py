"""The protocol that every sampler is written against."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np

from landscape_pipe.core.identity import generator
from landscape_pipe.core.jit import inline
from landscape_pipe.problems.rounding import EPSILON, LARGEST_WHOLE, Energy
from landscape_pipe.spaces.base import Space
from landscape_pipe.spaces.positions import Positions

Data: TypeAlias = np.ndarray | tuple | int | float
"""A problem's arrays and numbers, in whatever form its compiled functions want them."""
MEAN_ENERGY_STATES = 4096  # random states from which the mean energy at T = ∞ is estimated


@inline
def _observe_nothing(data: Data, state: np.ndarray, values: np.ndarray) -> None:
    pass


class Problem(ABC):
    """An energy on a space, and the change of that energy under a move.

    A subclass sets `space`, `data`, `delta` and `apply`, and defines `raw_energy`. All else is optional.
    Each walker holds a state and a `cache`, and passes them to `delta` and `apply` with a move (a, b).

    Energies are "raw": the physical energy is `offset + unit * raw`. A problem whose energies are
    evenly spaced takes that spacing as its unit, and so works in exact integers.
    """

    space: Space
    """The states and the moves."""
    data: Data
    """What the compiled functions need to know of the instance, such as its couplings."""
    delta: Callable[..., float]
    """Compiled `(data, state, cache, a, b)` -> the change of raw energy that the move would make."""
    apply: Callable[..., None]
    """Compiled `(data, state, cache, a, b)`: make the move, in `state` and in `cache`."""
    unit: float = 1.0
    """The physical energy of one raw unit."""
    offset: float = 0.0
    """The physical energy at which the raw one is zero."""
    discrete: bool = False
    """Whether any two raw energies differ by an integer."""

    fitness: Callable[..., float] | None = None
    """Compiled like `delta`: how well variable a is placed. Extremal optimisation moves the least fit."""
    notes_touched: int = 0
    """How many variables whose fitness has changed `apply` writes to the end of the cache.

    This takes the place of `neighbours` where those change with the state, as in a tour.
    """
    observables: tuple[str, ...] = ()
    """The names of further quantities to average, such as the magnetisation."""
    observe: Callable[..., None] = staticmethod(_observe_nothing)
    """Compiled `(data, state, values)`: fill in a value for each of `observables`."""

    typical_step: float = 0.0
    """The usual |ΔE| at low temperatures, if that at T = ∞ is no guide to it; else 0."""
    ceiling: float = np.inf
    """The raw energy above which `raw_energy` is a bounded stand-in for one that diverges."""
    infeasible_from: float = np.inf
    """A state breaks a hard constraint exactly if its physical energy is at least this."""
    freezes_abruptly: bool = False
    """Whether walkers go from quick to stuck within a few temperatures, so that more sweeps gain little."""

    apply_if: Callable[..., None] | None = None
    """For speed: `apply` with a last argument that says whether to (−1) or not (0), and no branch on it.

    Where a move costs less than a mispredicted branch, this halves the time.
    """
    deltas: Callable[..., None] | None = None
    """For speed, where b picks a variable's new value: `delta` for all b, into an array in the place of b."""
    byte_deltas: bool = False
    """For speed: whether `delta` is always an integer from −127 to 127."""
    nanoseconds: float = 90.0
    """An estimate of what a proposal costs one walker.

    Default budgets follow from it. It is never measured, so that they are the same on every machine.
    """

    @abstractmethod
    def raw_energy(self, state: np.ndarray) -> float:
        """Compute the energy of a state from scratch. Samplers do so rarely, so it need not be fast.

        Args:
            state: A state of `space`.

        Returns:
            Its energy in raw units.
        """

    def energy(self, state: np.ndarray) -> float:
        """Compute the energy of a state as the user defined it.

        Args:
            state: A state of `space`.

        Returns:
            Its physical energy.
        """
        return self.evaluate(state).value

    def evaluate(self, state: np.ndarray) -> Energy:
        """Compute the physical energy with its rounding error, by which an optimiser's success is judged.

        This form suits a sum of about N terms of one sign, whose errors add up like a random walk. A problem
        whose terms cancel adds them up with `rounding.sum_of_terms` instead.

        Args:
            state: A state of `space`.

        Returns:
            The energy and its error, which is zero if no step of the computation rounds.
        """
        scaled = self.unit * self.raw_energy(state)
        magnitude = abs(self.offset) + abs(scaled)
        whole = float(scaled).is_integer() and float(self.offset).is_integer()
        if self.grid and whole and magnitude < LARGEST_WHOLE:
            return Energy(self.offset + scaled, 0.0)
        return Energy(self.offset + scaled, 2 * EPSILON * math.sqrt(self.size) * magnitude)

    @property
    def grid(self) -> float:
        """If walkers add up raw energies without rounding, a step of which every ΔE is a multiple; else 0."""
        return 1.0 if self.discrete else 0.0

    def cache(self, state: np.ndarray) -> np.ndarray:
        """Compute whatever makes `delta` cheap, such as local fields. `apply` then keeps it up to date.

        Args:
            state: A state of `space`.

        Returns:
            A new array, which is empty if the problem needs none.
        """
        return np.zeros(0)

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        """Draw a state in which a walker starts.

        Args:
            rng: The source of all random numbers.

        Returns:
            A new state. It is uniform among all, except for a `Guided` problem.
        """
        return self.space.random_state(rng)

    def settle(self, state: np.ndarray) -> np.ndarray:
        """Descend to a local minimum, if the problem knows a better way there than single moves.

        Args:
            state: Where an optimiser ended. It is not changed.

        Returns:
            The state that the descent reached. By default there is none, and this is `state` itself.
        """
        return state

    @property
    def size(self) -> int:
        """The number of variables."""
        return self.space.size

    @property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """For each variable, those whose fitness a change of it can alter, as in `graph.pattern`.

        Empty arrays mean that it can alter any. In a space of `pairs`, the variables are the nodes.
        """
        return np.zeros(0, int), np.zeros(0, int)

    @property
    def guided(self) -> "Guided | None":
        """The problem that optimisers walk in this one's place, if there are better moves for them."""
        return None

    @property
    def extremal(self) -> "Problem":
        """The problem that extremal optimisation walks in this one's place. It needs a `fitness`."""
        return self

    def mean_energy(self) -> float:
        """Find the mean energy at T = ∞.

        Returns:
            The raw energy. Unless a problem knows it exactly, it is estimated from a fixed set of states.
        """
        rng = generator("mean energy")
        energies = [self.raw_energy(self.random_state(rng)) for _ in range(MEAN_ENERGY_STATES)]
        return float(np.mean(energies))


class Guided(Problem):
    """The states and energies of another problem, with starts and moves that favour low energies.

    The moves are not symmetric, so they serve to optimise and not to sample.

    Args:
        plain: The problem with the symmetric moves.
        moves: How many values a and b of the new moves can take.
    """

    temperatures: tuple[float, float]
    """The hot and the cold end of its default schedule, in raw units."""
    sweeps: int
    """The default length of a run."""

    def __init__(self, plain: Problem, moves: tuple[int, int]) -> None:
        self.plain = plain
        self.space = copy.copy(plain.space)
        self.space.moves = moves
        self.unit = plain.unit
        self.offset = plain.offset
        self.discrete = plain.discrete

    @cached_property
    def disordered_energy(self) -> float:
        """The raw energy of a state that is not guided at all. It shows how large the terms can be."""
        return self.plain.raw_energy(self.plain.random_state(generator("disordered")))

    def raw_energy(self, state: np.ndarray) -> float:
        return self.plain.raw_energy(state)

    def evaluate(self, state: np.ndarray) -> Energy:
        return self.plain.evaluate(state)


class SmoothProblem(Problem):
    """A differentiable energy of particles. Extremal optimisation hops from one local minimum to the next."""

    space: Positions

    @abstractmethod
    def descend(self, state: np.ndarray) -> np.ndarray:
        """Follow the gradient to a local minimum, with nothing to confine the particles.

        Args:
            state: The positions to start from. They are not changed.

        Returns:
            The positions at the minimum.
        """

    @abstractmethod
    def shares(self, state: np.ndarray) -> np.ndarray:
        """Divide the energy among the particles.

        Args:
            state: The positions.

        Returns:
            Each particle's share of the energy, which is minus its fitness.
        """
