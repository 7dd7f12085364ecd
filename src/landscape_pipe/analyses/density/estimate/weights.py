"""Per-level weights, and the rough ln g from which methods derive them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from landscape_pipe.analyses.density.estimate.solver import Solution
from landscape_pipe.analyses.density.levels.counts import Counts
from landscape_pipe.kernels.primitives.levels import Levels

ANNEAL_ROW = 30.0  # proposals' worth that the anneal adds to a level at most
TAIL = 18.0  # in ln of the Boltzmann weight: the levels beyond do not matter at that temperature


@dataclass(frozen=True, eq=False)
class Weights:
    """ln w at some levels; linear between them, and with the given slopes beyond."""

    levels: np.ndarray
    values: np.ndarray
    slopes: tuple[float, float] = (0.0, 0.0)

    def __call__(self, levels: np.ndarray) -> np.ndarray:
        below, above = np.minimum(levels - self.levels[0], 0), np.maximum(levels - self.levels[-1], 0)
        return np.interp(levels, self.levels, self.values) + self.slopes[0] * below + self.slopes[1] * above

    def walled(self, low: float, high: float, steepness: float) -> "Weights":
        """With ln w falling by `steepness` per level outside `low` to `high`, which may be infinite."""
        levels = np.union1d(self.levels, [end for end in (low, high) if np.isfinite(end)])
        slopes = self.slopes[0] + steepness * np.isfinite(low), self.slopes[1] - steepness * np.isfinite(high)
        return Weights(levels, self(levels) - steepness * outside(levels, low, high), slopes)


def outside(levels: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """How far each level lies beyond the range; 0 within it."""
    return np.maximum(np.maximum(low - levels, levels - high), 0)


def canonical(beta: float, levels: Levels) -> Weights:
    """Boltzmann's weights, with β per `Levels.width`."""
    if levels.edges is None:
        return Weights(np.zeros(1), np.zeros(1), (-beta, -beta))
    every = levels.index(-np.inf) + np.arange(len(levels.edges) - 1)
    return Weights(every, -beta * levels.heights(every))


@dataclass(frozen=True)
class Profile:
    """A rough ln g, and how fast walkers move through it."""

    levels: np.ndarray
    heights: np.ndarray
    """See `Levels.heights`."""
    ln_g: np.ndarray
    diffusion: np.ndarray
    """The mean squared step, in levels, of a walker with a flat histogram."""

    @classmethod
    def of(cls, bins: Levels, anneal: Counts, counted: Counts | None) -> Self:
        """The anneal is out of equilibrium, so it is scaled down to matter only where little is known."""
        spans = [counts.span() for counts in (anneal, counted) if counts]
        span = range(min(span.start for span in spans), max(span.stop for span in spans))
        counts = anneal.matrix(span)
        counts = sparse.diags_array(ANNEAL_ROW / np.maximum(counts.sum(axis=1), ANNEAL_ROW)) @ counts
        solution = Solution(counts + counted.matrix(span) if counted else counts)
        levels, ln_g, moves = solution.levels + span.start, solution.ln_g, solution.counts.tocoo()
        accepted = moves.data * np.exp(np.minimum(ln_g[moves.row] - ln_g[moves.col], 0))
        squares = accepted * (levels[moves.col] - levels[moves.row]).astype(float) ** 2
        diffusion = np.bincount(moves.row, squares, len(levels)) / solution.proposals
        return cls(levels, bins.heights(levels), ln_g, np.maximum(diffusion, 1e-4 * diffusion.max() or 1.0))

    def boltzmann(self, beta: float) -> np.ndarray:
        """The probability of each level, with β per `Levels.width`."""
        ln_p = self.ln_g - beta * self.heights
        p = np.exp(ln_p - ln_p.max())
        return p / p.sum()

    def reach(self, beta: float) -> tuple[float, float]:
        """The levels that matter at a temperature. An end that lies beyond the known levels is infinite."""
        p = self.boltzmann(beta)
        first, last = np.flatnonzero(p > p.max() * np.exp(-TAIL))[[0, -1]]
        return self.levels[first] if first else -np.inf, self.levels[last] if last < len(p) - 1 else np.inf


@dataclass(frozen=True)
class Aim:
    """The range of energies or of temperatures that the user cares about, if any."""

    energies: list[float] | None = None
    temperatures: list[float] | None = None

    def levels(self, physical: Levels, profile: Profile) -> tuple[float, float]:
        """Its lowest and its highest level."""
        if self.energies:
            low, high = (np.array(self.energies) - physical.origin) / physical.width
            if physical.uneven:
                low, high = map(physical.index, self.energies)
            # A range beyond all known levels stands for the nearest of them.
            return min(np.floor(low), profile.levels[-1]), max(np.ceil(high), profile.levels[0])
        if self.temperatures:
            cold, hot = self.temperatures
            return profile.reach(physical.width / cold)[0], profile.reach(physical.width / hot)[1]
        return -np.inf, np.inf
