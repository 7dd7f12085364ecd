"""The bins of a continuous spectrum.

Its g(E) falls to zero at both ends without a last level, so a flat walk would never turn back. One bin takes
all energies below those that matter at the lowest temperature, and another the top per cent of the states.
"""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import gammaincinv

from landscape_pipe.analyses.density.levels.binning import UNEVEN_CELLS, cells
from landscape_pipe.kernels.primitives.levels import Levels
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers.metropolis import trace, walk
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.probe import Scales

ANNEALS, STEPS = 8, 4e6  # at most, and about this many steps in all
WIDTH = 0.75  # of a bin, in units of the temperature at which its energy is typical
NEGLIGIBLE = 1e-7  # the weight of the lowest bin at the lowest temperature


@dataclass(frozen=True)
class Continuum:
    """What the bins follow from, in raw units."""

    scales: Scales
    lowest: float
    """The lowest energy found."""
    floor: float
    """The upper edge of the lowest bin."""
    top: float
    """The lower edge of the highest."""
    curve: tuple[np.ndarray, np.ndarray]
    """Rising mean energies, and the width of a bin at each."""
    is_open: bool
    """Whether the lowest bin reaches far down, so that the energies within it remain unknown."""

    @classmethod
    def of(cls, problem: Problem, scales: Scales, rng: np.random.Generator, width: float | None) -> Self:
        """From a few anneals down to `scales.cold`. Near a minimum, E / T has a gamma distribution."""
        temperatures = scales.cold * 2 ** np.arange(
            np.log2(4 * scales.largest_step / scales.cold), -0.5, -0.5
        )
        temperatures[-1], steps = scales.cold, max(100 * problem.size, 4000)
        anneals = []
        for _ in range(int(np.clip(STEPS // (steps * len(temperatures)), 1, ANNEALS))):
            walker, stride = Walker.start(problem, rng), min(steps, 10**6)
            hot = trace(problem, walker, 0.0, stride)
            means = [trace(problem, walker, 1 / t, stride)[stride // 2 :].mean() for t in temperatures]
            for beta in 4.0 ** np.arange(1, 5) / scales.cold:
                walk(problem, walker, beta, steps)
            anneals.append((problem.raw_energy(problem.settle(walker.state)), means))
        lowest, means = min(anneals)
        lift = scales.cold * gammaincinv(max(means[-1] - lowest, 0) / scales.cold + 0.1, NEGLIGIBLE)
        top = max(float(np.quantile(hot, 0.99)), scales.centre + scales.step)
        widths = np.clip(WIDTH * temperatures[::-1], scales.cold, max(scales.step, (top - lowest) / 200))
        if width:  # the user's, except where the energy is only a stand-in
            widths = np.where(np.array(means[::-1]) < problem.ceiling, width, np.maximum(widths, width))
        curve = np.maximum.accumulate(means[::-1]), widths
        return cls(scales, lowest, lowest + max(lift, widths[0]), top, curve, bool(lift > widths[0]))

    @property
    def finest(self) -> float:
        """The width of the lowest bins."""
        return float(self.curve[1][0])

    def deepened(self, lowest: float) -> Self | None:
        """For an energy that walkers have found, if it lies well below all that were known."""
        if lowest > self.lowest - self.finest:
            return None
        return dataclasses.replace(self, lowest=lowest, floor=lowest + self.finest * (not self.is_open))

    @cached_property
    def levels(self) -> Levels:
        """As fine as the cells allow. Energies beyond the outer edges count in the outer bins."""
        coarser = 1.0
        while True:
            edges = [self.floor - 1.25 * self.finest, self.floor]
            while edges[-1] < self.top:
                edges.append(edges[-1] + coarser * float(np.interp(edges[-1], *self.curve)))
            edges.append(3 * edges[-1] - 2 * self.scales.centre)
            levels = Levels(self.scales.centre, self.finest, True, np.array(edges))
            if (excess := cells(levels, self.scales) / (4 * UNEVEN_CELLS)) <= 1:
                return levels
            coarser *= max(1.1, excess**0.5)
