"""Bins that are fine at the lowest energy, and grow with the distance from it.

A bin serves a temperature if it is not much wider than T. A state that lies ΔE above the lowest has weight
only from T = ΔE / ln(number of states) on, so bins may grow in proportion to ΔE. A penalty of any size
then costs a few dozen levels. All energies here are in the problem's raw units.
"""

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from landscape_pipe.analyses.density.levels.cells import UNEVEN_CELLS, cells, coarsening
from landscape_pipe.kernels.primitives.levels import Levels
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.exploration import Exploration, HighestEnergies
from landscape_pipe.sampling.probe import Scales

WIDEST = 1.5  # a bin, in units of the lowest temperature at which it has weight
GROWTH = 1 / 32  # a bin's width over its height above the lowest energy, at most
# That ratio for bins whose width has a limit. Multiples of a small penalty make a comb of the spectrum. Bins
# should soon span its gaps, since one that holds only a few rare states is hard to solve.
LIMITED_GROWTH = 1 / 8
OUTERMOST = 1e6  # how many times the known range of energies the edges cover on either side
LOW_ENERGIES = 4  # of which the mean gap is taken
# Bins in that gap. The odd numbers keep energies with a common spacing off the edges.
BINS_A_GAP = 2.37
BINS_A_GAP_IF_MANY_MINIMA = 9.48  # where few anneals agree, many more minima lie between theirs
MANY_MINIMA = 8
ABOVE_ROUNDING = 100  # the finest bin over the rounding error of a walker's energy, at least


@dataclass(frozen=True)
class UnevenBins:
    """The layout of uneven bins: the few numbers from which all their edges follow."""

    scales: Scales
    lowest: float
    """The lowest energy known, which lies in the middle of the finest bin."""
    finest: float
    """The width of the bins around `lowest`."""
    growth: float
    """A bin's width over its distance from `lowest`, at least."""
    highest: HighestEnergies
    """How high up the spectrum each temperature reaches."""
    seen: np.ndarray
    """Energies that anneals have met. Far from all of them, bins grow fast."""
    discrete: bool
    """Whether all energies differ by whole numbers. Edges then lie halfway between them."""
    widest: float
    """The limit for bins within the spectrum. Walkers seldom cross a bin that is wider than their steps."""

    @classmethod
    def of(cls, problem: Problem, scales: Scales, found: Exploration, low: np.ndarray, widest: float) -> Self:
        """Lay the bins around the lowest energy that exploratory anneals have found.

        Args:
            problem: The energy and the moves.
            scales: From the probe of the instance.
            found: By those anneals.
            low: Rising energies near the ground state, which the finest bins should keep apart.
            widest: The limit for the width of bins, which may be infinite.

        Returns:
            The layout.
        """
        lowest = float(found.lowest[0])
        finest = _finest_width(problem, scales, found, low[:LOW_ENERGIES])
        seen = np.append(found.seen, [scales.centre, scales.highest])
        # Eight energies for each factor of e in the height are enough to show the gaps.
        _, thinned = np.unique(np.rint(8 * np.log(np.abs(seen - lowest) + finest)), return_index=True)
        growth = min(GROWTH, WIDEST / np.nan_to_num(problem.space.ln_states, nan=problem.size))
        return cls(scales, lowest, finest, growth, found.highest, seen[thinned], problem.discrete, widest)

    def deepened(self, lowest: float) -> Self | None:
        """Move the finest bins down to an energy that walkers have found.

        Args:
            lowest: That energy.

        Returns:
            The new layout, or None if the energy lies within the finest bins or above them.
        """
        if (self.lowest - lowest) * self.growth > self.finest:
            return dataclasses.replace(self, lowest=lowest)
        return None

    @cached_property
    def levels(self) -> Levels:
        """The bins themselves, all widened by one factor if they would need too many cells."""
        scales = dataclasses.replace(self.scales, lowest=self.lowest)
        coarser = 1.0
        while True:
            below = [-distance for distance in reversed(self._edge_distances(-1, coarser))]
            edges = self.lowest + np.array([*below, *self._edge_distances(1, coarser)])
            levels = Levels(scales.centre, self.finest, True, edges)
            excess = cells(levels, scales) / UNEVEN_CELLS
            if excess <= 1:
                return levels
            coarser *= coarsening(excess)

    def _edge_distances(self, side: int, coarser: float) -> list[float]:
        """How far each edge lies from the lowest energy, above it for `side` 1 and below it for −1."""
        known_range = self.scales.highest - self.lowest + self.scales.largest_step
        # Walkers may yet find energies somewhat below the lowest, so bins stay fine there too.
        fine_depth = 2 * self.finest / self.growth
        seen = np.append(self.seen - self.lowest, -fine_depth)

        distances = [self.finest // 2 + 0.5 if self.discrete else self.finest / 2]
        while distances[-1] < OUTERMOST * known_range:
            distance = distances[-1]
            width = coarser * max(self._width_by_temperature(side, distance), self.finest)
            if distance > fine_depth:
                # Where no anneal has been, as in the gap below a penalty, bins grow fast.
                empty_stretch = np.abs(seen - side * distance).min() - distance / 4
                width = max(width, empty_stretch / 2)
            if distance < known_range:
                width = min(width, coarser * self.widest)
            distances.append(distance + (round(width) if self.discrete else width))
        return distances

    def _width_by_temperature(self, side: int, distance: float) -> float:
        """The width that serves the lowest temperature at which a bin so far from `lowest` has weight."""
        width = self.growth * distance
        if side < 0:
            return width
        is_reached = self.highest.energies >= self.lowest + distance
        coldest = self.highest.temperatures[is_reached].min(initial=np.inf)
        fastest_growth = GROWTH if math.isinf(self.widest) else LIMITED_GROWTH
        return max(width, min(WIDEST * coldest, fastest_growth * distance))


def _finest_width(problem: Problem, scales: Scales, found: Exploration, low: np.ndarray) -> float:
    """The width that serves the temperature at which all is frozen, and keeps the `low` energies apart."""
    width = min(WIDEST * found.excitations.frozen_below(scales.cold), scales.step / 8)
    if len(low) > 1:
        bins_a_gap = BINS_A_GAP if len(found.minima) < MANY_MINIMA else BINS_A_GAP_IF_MANY_MINIMA
        width = min(width, float(np.diff(low).mean()) / bins_a_gap)
    if problem.discrete:
        if len(found.lowest) > 1:
            width = min(width, found.lowest[1] - found.lowest[0])
        return float(max(math.floor(width), 1))
    narrowest = ABOVE_ROUNDING * scales.rounding
    if problem.grid:  # sums are exact, so each energy can have a bin
        narrowest = min(narrowest, problem.grid)
    return float(max(width, narrowest))
