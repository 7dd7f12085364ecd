"""The bins of a continuous spectrum.

Its g(E) falls to zero at both ends without a last level, so a flat walk would never turn back. One bin takes
all energies below those that matter at the lowest temperature, and another the top per cent of the states.
Between them, each bin is a little narrower than the temperature at which its energy is typical.
All energies and temperatures here are in the problem's raw units.
"""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaincinv

from landscape_pipe.analyses.density.levels.cells import CONTINUUM_CELLS, cells, coarsening
from landscape_pipe.kernels.primitives.levels import Levels
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers.metropolis import trace
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.probe import Scales
from landscape_pipe.sampling.single_anneal import anneal_walker

MOST_ANNEALS = 8
TOTAL_STEPS = 4e6  # of all anneals together, roughly
SWEEPS = 100  # at each temperature, unless the problem is very small or large
WIDTH = 0.75  # of a bin, in units of the temperature at which its energy is typical
FEWEST_BINS = 200  # across the spectrum, unless each is narrower than the typical step
NEGLIGIBLE = 1e-7  # the weight of the lowest bin at the lowest temperature
BELOW_TOP = 0.99  # the share of all states that lies below the highest bin


class _Anneal(NamedTuple):
    """What one exploratory anneal saw."""

    minimum: float
    """The energy of the local minimum in which it ended."""
    mean_energies: list[float]
    """At each of its falling temperatures."""
    hot_quantile: float
    """The energy below which it spent the share `BELOW_TOP` of its steps at T = ∞."""


@dataclass(frozen=True)
class Continuum:
    """The layout of the bins: the few numbers from which all their edges follow."""

    scales: Scales
    lowest: float
    """The lowest energy found."""
    floor: float
    """The upper edge of the lowest bin."""
    top: float
    """The lower edge of the highest bin."""
    energies: np.ndarray
    """The mean energies of rising temperatures."""
    widths: np.ndarray
    """The width of a bin at each of those energies."""
    is_open: bool
    """Whether the lowest bin reaches far down, so that the energies within it remain unknown."""

    @classmethod
    def of(cls, problem: Problem, scales: Scales, rng: np.random.Generator, width: float | None) -> Self:
        """Lay the bins along the best of a few anneals.

        Args:
            problem: The energy and the moves.
            scales: From the probe of the instance. The bins serve temperatures down to its `cold`.
            rng: For the anneals.
            width: The user's width of a bin, if any.

        Returns:
            The layout.
        """
        octaves = np.log2(4 * scales.largest_step / scales.cold)
        temperatures = scales.cold * 2 ** np.arange(octaves, -0.5, -0.5)
        temperatures[-1] = scales.cold
        steps = max(SWEEPS * problem.size, 4000)
        count = int(np.clip(TOTAL_STEPS // (steps * len(temperatures)), 1, MOST_ANNEALS))
        anneals = [_anneal(problem, temperatures, steps, rng) for _ in range(count)]
        best = min(anneals)
        top = max(anneals[-1].hot_quantile, scales.centre + scales.step)

        mean_energies = np.array(best.mean_energies[::-1])
        widest = max(scales.step, (top - best.minimum) / FEWEST_BINS)
        widths = np.clip(WIDTH * temperatures[::-1], scales.cold, widest)
        if width:  # above the ceiling the energy is only a stand-in, which needs no fine bins
            widths = np.where(mean_energies < problem.ceiling, width, np.maximum(widths, width))
        negligible = _negligible_height(mean_energies[0] - best.minimum, scales.cold)
        return cls(
            scales,
            lowest=best.minimum,
            floor=best.minimum + max(negligible, widths[0]),
            top=top,
            energies=np.maximum.accumulate(mean_energies),
            widths=widths,
            is_open=bool(negligible > widths[0]),
        )

    @property
    def finest(self) -> float:
        """The width of the lowest bins."""
        return float(self.widths[0])

    def deepened(self, lowest: float) -> Self | None:
        """Move the lowest bin down to an energy that walkers have found.

        Args:
            lowest: That energy.

        Returns:
            The new layout, or None unless the energy lies a whole bin below all that were known.
        """
        if lowest > self.lowest - self.finest:
            return None
        floor = lowest if self.is_open else lowest + self.finest
        return dataclasses.replace(self, lowest=lowest, floor=floor)

    @cached_property
    def levels(self) -> Levels:
        """The bins themselves, all widened by one factor if they would need too many cells.

        Energies beyond the outer edges count in the outer bins.
        """
        coarser = 1.0
        while True:
            edges = [self.floor - 1.25 * self.finest, self.floor]
            while edges[-1] < self.top:
                edges.append(edges[-1] + coarser * float(np.interp(edges[-1], self.energies, self.widths)))
            edges.append(3 * edges[-1] - 2 * self.scales.centre)  # three times as far from the centre
            levels = Levels(self.scales.centre, self.finest, True, np.array(edges))
            excess = cells(levels, self.scales) / CONTINUUM_CELLS
            if excess <= 1:
                return levels
            coarser *= coarsening(excess)


def _anneal(problem: Problem, temperatures: np.ndarray, steps: int, rng: np.random.Generator) -> _Anneal:
    """Walk at T = ∞, cool through the temperatures, and freeze into a local minimum."""
    walker = Walker.start(problem, rng)
    length = min(steps, 10**6)
    hot_energies = trace(problem, walker, 0.0, length)
    second_halves = anneal_walker(problem, walker, 1 / temperatures, length, recorded=length - length // 2)
    anneal_walker(problem, walker, 4.0 ** np.arange(1, 5) / temperatures[-1], steps)
    return _Anneal(
        minimum=problem.raw_energy(problem.settle(walker.state)),
        mean_energies=[energies.mean() for energies in second_halves],
        hot_quantile=float(np.quantile(hot_energies, BELOW_TOP)),
    )


def _negligible_height(mean_height: float, temperature: float) -> float:
    """The height above a minimum below which states have the weight `NEGLIGIBLE` at this temperature.

    In a harmonic well, height / T has a gamma distribution whose shape parameter is its mean.
    """
    shape = max(mean_height, 0) / temperature + 0.1  # the addition keeps it positive
    return temperature * gammaincinv(shape, NEGLIGIBLE)
