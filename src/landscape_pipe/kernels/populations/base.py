"""What the population kernels share.

Walkers follow Boltzmann's weights on their true energies. Within a bin, each is counted with the inverse of
that weight, which makes them uniform there, as unbiased counts require.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.jit import U, inline
from landscape_pipe.kernels.primitives.counter import Counter, Tables, note_position
from landscape_pipe.kernels.primitives.levels import Grid, level_of, position_in, width_of
from landscape_pipe.kernels.primitives.simd import BITS
from landscape_pipe.problems.base import Problem

WALKERS = BITS


@checkpointed
@dataclass
class Walkers:
    """`WALKERS` walkers. The kernel decides how `states` and `caches` are laid out."""

    states: np.ndarray
    caches: np.ndarray
    energies: np.ndarray
    rng: np.ndarray


class Sweeps(NamedTuple):
    """`repeats` times: sweep `interval` times at `beta`, then look at every walker."""

    beta: float
    interval: int
    repeats: int = 1
    weight: float = 0.0
    """With which the walkers are counted. At 0, only their energies are brought up to date."""
    families: float = 0.0
    """The effective number of independent ancestors, which is noted as `arrivals`, times the weight."""


class Sweeper(ABC):
    """A kernel that walks populations of one problem."""

    name: ClassVar[str]
    interval: ClassVar[int]
    """Sweeps between counts, so that counting takes about a third of the time."""
    worthwhile_from: ClassVar[int] = 200
    """Variables, below which long walkers do as well in the same time."""
    mirror: np.ndarray | None = None
    """If flipping a set of spins turns every energy into its negative, that set, as a mask.

    The kernel then also measures the observables of the mirror images, after the walkers' own.
    """

    @abstractmethod
    def __init__(self, problem: Problem, step: float, binned: bool) -> None:
        """`step` is the typical |ΔE| at T = ∞. If the levels are `binned`, they have no mirror symmetry."""

    @staticmethod
    @abstractmethod
    def suits(problem: Problem) -> bool:
        """Whether it can walk this problem."""

    @staticmethod
    @abstractmethod
    def nanoseconds(problem: Problem) -> float:
        """Roughly what a proposal costs, counting included. A fixed rule, never a measurement."""

    @abstractmethod
    def start(self, rng: np.random.Generator) -> Walkers:
        """Walkers drawn at T = ∞. Their energies may be unknown until the first sweep."""

    @abstractmethod
    def sweep(self, population: Walkers, sweeps: Sweeps, counter: Counter) -> None:
        """Walk, and count transitions if `sweeps` has a weight."""

    @abstractmethod
    def copy(self, population: Walkers, parents: np.ndarray, places: np.ndarray) -> None:
        """Overwrite the walkers at `places` with those at `parents`, none of which is a place."""

    def states(self, population: Walkers) -> np.ndarray:
        """Over (entry, walker), as the problem knows them."""
        return population.states

    def resample(self, population: Walkers, offspring: np.ndarray) -> np.ndarray:
        """Give each walker its number of offspring. Returns the parent of each new walker."""
        places, order = np.flatnonzero(offspring == 0), np.arange(WALKERS)
        order[places] = np.repeat(order, np.maximum(offspring - 1, 0))
        self.copy(population, order[places], places)
        population.energies = population.energies[order]
        return order


def willingness(beta: float, step: float) -> float:
    """The chance that a sweep in site order offers a spin its flip.

    Near T = ∞, Metropolis would flip every spin and so leave the energy as it is; at 1/2 it forgets all.
    In the cold a few skips remain, without which domain walls march in step for ever.
    """
    return min(0.5 + 0.5 * abs(beta) * step, 31 / 32)


@inline
def note_walker(energy: float, sweeps: Sweeps, grid: Grid, tables: Tables) -> tuple[int, float, float]:
    """Enter one walker in its level. Returns that level, its position there and its weight."""
    level = level_of(energy, grid)
    row, x = U(level - grid.first), position_in(level, energy, grid)
    weight = sweeps.weight * math.exp(sweeps.beta * x * width_of(level, grid)) if x else sweeps.weight
    note_position(x, tables.moments, row, weight)
    tables.arrivals[row] += weight * sweeps.families
    tables.samples[row] += 1
    return level, x, weight
