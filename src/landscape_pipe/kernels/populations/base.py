"""The interface of the population kernels, and what they share.

Walkers follow Boltzmann's weights on their true energies. Unbiased counts of transitions need walkers that
are uniform within each bin, so each walker is counted with the inverse of its Boltzmann weight relative to
the middle of its bin.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.jit import U, inline
from landscape_pipe.kernels.primitives.counter import Counter, Tables, note_position
from landscape_pipe.kernels.primitives.levels import Grid, level_of, position_in, width_of
from landscape_pipe.kernels.primitives.simd import BITS
from landscape_pipe.problems.base import Problem

WALKERS = BITS
"""The usual size of a population: as many walkers as the multi-spin coded kernel sweeps at once."""
MOST_WILLING = 31 / 32
"""The largest value of `willingness`."""


@checkpointed
@dataclass
class Walkers:
    """The walkers of one population. Read their states with `Sweeper.states`."""

    states: np.ndarray
    """In a layout that the kernel chooses."""
    caches: np.ndarray
    """`Problem.cache` of each walker, or empty if the kernel needs none."""
    energies: np.ndarray
    """The raw energy of each walker."""
    rng: np.ndarray
    """The words of the random generators, in a layout that the kernel chooses."""


class Sweeps(NamedTuple):
    """An order to a kernel: `repeats` times, sweep `interval` times at `beta` and measure every walker."""

    beta: float
    """The inverse temperature in raw units. It may be negative."""
    interval: int
    repeats: int = 1
    weight: float = 0.0
    """The weight with which each walker is counted. At 0, only the energies are brought up to date."""
    families: float = 0.0
    """The effective number of independent ancestors. Times the weight, it is added to `Tables.arrivals`."""


class Sweeper(ABC):
    """A kernel that walks populations of one problem and one size."""

    name: ClassVar[str]
    interval: ClassVar[int]
    """Sweeps between counts, so that counting takes about a third of the time."""
    worthwhile_from: ClassVar[int] = 200
    """The number of variables below which long walkers do as well."""
    quicker_from: ClassVar[int | None] = None
    """A lower number that takes its place if the budget is a time, and so proposals need not be spared."""
    walkers: int
    """The size of the populations."""
    mirror: np.ndarray | None = None
    """If flipping a set of spins turns every energy into its negative, that set, as a mask.

    The kernel then also measures the observables of the mirror images, after those of the walkers.
    """

    def __init__(self, problem: Problem, step: float, binned: bool, walkers: int = WALKERS) -> None:
        """Prepare the kernel's tables.

        Args:
            problem: What is to be walked. The kernel must suit it.
            step: The typical |ΔE| at T = ∞, in raw units.
            binned: Whether transitions are counted in bins, which have no mirror symmetry.
            walkers: The size of the populations, 2 or more.
        """
        if walkers < 2:
            raise LandscapeError(f"a population needs at least 2 walkers, not {walkers}")
        self.walkers = int(walkers)
        self._problem = problem
        self._step = step

    @property
    def problem(self) -> Problem:
        """What is walked."""
        return self._problem

    @staticmethod
    @abstractmethod
    def suits(problem: Problem) -> bool:
        """Tell whether this kernel can walk a problem.

        Args:
            problem: What is to be walked.

        Returns:
            True if it can.
        """

    @staticmethod
    @abstractmethod
    def nanoseconds(problem: Problem) -> float:
        """Estimate the cost of walking by a fixed rule, so that plans do not depend on the machine.

        Args:
            problem: One that the kernel suits.

        Returns:
            The rough time of a proposal in a population of `WALKERS`, counting included.
        """

    @abstractmethod
    def start(self, rng: np.random.Generator, state: np.ndarray | None = None) -> Walkers:
        """Make a new population.

        Args:
            rng: Draws the states, and seeds the walkers' generators.
            state: Where all walkers begin. Without it, each is drawn at T = ∞.

        Returns:
            The walkers. The energies of drawn ones may be unknown, and 0, until the first sweep.
        """

    @abstractmethod
    def sweep(self, walkers: Walkers, sweeps: Sweeps, counter: Counter | None = None) -> None:
        """Walk a population in place, and bring its energies up to date.

        Args:
            walkers: The population. How it walks does not depend on whether it is counted.
            sweeps: The temperature and the number of sweeps.
            counter: Receives the lowest energy seen, and the transitions if `sweeps` has a weight.
                Without it nothing is counted.
        """

    @abstractmethod
    def states(self, walkers: Walkers) -> np.ndarray:
        """Give the states of a population in the form that the problem knows.

        Args:
            walkers: The population.

        Returns:
            An array over (entry of the state, walker). It may be a view, so copy what is to be kept.
        """

    @abstractmethod
    def copy(self, walkers: Walkers, parents: np.ndarray, places: np.ndarray) -> None:
        """Overwrite the states of some walkers with those of others. The energies are left as they are.

        Args:
            walkers: The population.
            parents: The walkers to copy from.
            places: For each parent, the walker to overwrite. None of them is a parent.
        """

    def resample(self, walkers: Walkers, offspring: np.ndarray) -> np.ndarray:
        """Replace a population by its offspring. Survivors stay in place, and their copies fill the gaps.

        Args:
            walkers: The population.
            offspring: The number of copies of each walker. They add up to the size of the population.

        Returns:
            The parent of each new walker.
        """
        (gaps,) = (offspring == 0).nonzero()
        parents = np.arange(self.walkers)
        parents[gaps] = copied = parents.repeat(np.maximum(offspring - 1, 0))
        self.copy(walkers, copied, gaps)
        walkers.energies = walkers.energies[parents]
        return parents

    def _first_energies(self, state: np.ndarray | None) -> np.ndarray:
        """The energies of walkers that all begin in `state`, or zeros if there is none."""
        return np.full(self.walkers, 0.0 if state is None else float(self._problem.raw_energy(state)))


def willingness(beta: float, step: float) -> float:
    """Give the chance that a sweep in site order offers a spin its flip.

    Near T = ∞, Metropolis would flip every spin and so leave the energy as it is; at 1/2 it forgets all.
    In the cold a few skips remain, without which domain walls march in step for ever.

    Args:
        beta: The inverse temperature.
        step: The typical |ΔE| at T = ∞.

    Returns:
        A chance that rises from 1/2 at T = ∞ to `MOST_WILLING`.
    """
    return min(0.5 + 0.5 * abs(beta) * step, MOST_WILLING)


@inline
def note_walker(energy: float, sweeps: Sweeps, grid: Grid, tables: Tables) -> tuple[int, float, float]:
    """Enter one walker in its level.

    Args:
        energy: The walker's raw energy.
        sweeps: Gives β, the weight of the population and its families.
        grid: The levels.
        tables: Where to enter it. They must have a row for its level.

    Returns:
        Its level, its position x within that level, and its weight, which has the factor exp(β x width).
    """
    level = level_of(energy, grid)
    row = U(level - grid.first)
    x = position_in(level, energy, grid)
    weight = sweeps.weight * math.exp(sweeps.beta * x * width_of(level, grid)) if x else sweeps.weight
    note_position(x, tables.moments, row, weight)
    tables.arrivals[row] += weight * sweeps.families
    tables.samples[row] += 1
    return level, x, weight
