"""Which levels an instance gets: one for each energy, even bins, or uneven bins where its range is wide.

A bin serves a temperature if it is not much wider than T. A state that lies ΔE above the lowest has weight
only from T = ΔE / ln(number of states) on, so bins may grow in proportion to ΔE. A penalty of any size
then costs a few dozen levels.
"""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.kernels.primitives.counter import MOST_CELLS
from landscape_pipe.kernels.primitives.levels import Levels
from landscape_pipe.kernels.walkers.enumeration import MOST_STATES
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.exploration import Exploration, HighestEnergies
from landscape_pipe.sampling.probe import Excitations, Scales

# Cells of the banded Q̃: at most this many for default even bins, for exact levels, and for uneven bins.
DEFAULT_CELLS, EXACT_CELLS, UNEVEN_CELLS = 2e5, 1e6, 2e6
OUTLIER = 16  # typical steps, from which a step has a scale of its own
WIDEST = 1.5  # a bin, in units of the lowest temperature at which it has weight
GROWTH = 1 / 32  # a bin's width over its height above the lowest energy, at most
# The same for bins whose width has a limit. Multiples of a small penalty make a comb of the spectrum. Bins
# should soon span its gaps, since one that holds only a few rare states is hard to solve.
LIMITED_GROWTH = 1 / 8
STEP_SHARE = 1 / 4  # an uneven bin's width over the typical step, at most, unless that makes too many cells
AGREEMENT = 2  # typical steps within which the best anneals end, if the ground state is within reach


@dataclass(frozen=True)
class UnevenBins:
    """What uneven bins follow from, in raw units."""

    scales: Scales
    lowest: float
    finest: float
    """The width of the bins around `lowest`."""
    growth: float
    """As `GROWTH`, but at least."""
    reach: HighestEnergies
    seen: np.ndarray
    discrete: bool
    widest: float
    """Of the bins within the spectrum. Walkers seldom cross a bin that is wider than their steps."""

    def deepened(self, lowest: float) -> Self | None:
        """For an energy that walkers have found, if it lies below the finest bins."""
        below = (self.lowest - lowest) * self.growth > self.finest
        return dataclasses.replace(self, lowest=lowest) if below else None

    @cached_property
    def levels(self) -> Levels:
        """As fine as the cells allow."""
        scales, coarser = self.scales, 1.0
        while True:
            edges = np.array([*self._edges(-1, coarser)[::-1], *self._edges(1, coarser)])
            levels = Levels(scales.centre, self.finest, True, self.lowest + edges)
            excess = cells(levels, dataclasses.replace(scales, lowest=self.lowest)) / UNEVEN_CELLS
            if excess <= 1:
                return levels
            coarser *= max(1.1, excess**0.5)

    def _edges(self, side: int, coarser: float) -> list[float]:
        """Upwards or downwards from the lowest energy, and relative to it."""
        half = self.finest // 2 + 0.5 if self.discrete else self.finest / 2
        edges, seen = [half], np.append(self.seen - self.lowest, -2 * self.finest / self.growth)
        fastest = GROWTH if math.isinf(self.widest) else LIMITED_GROWTH
        while (height := edges[-1]) < 1e6 * (self.scales.highest - self.lowest + self.scales.largest_step):
            width = self.growth * height
            if side > 0:
                weighty = self.reach.temperatures[self.reach.energies >= self.lowest + height]
                width = max(width, min(WIDEST * weighty.min(initial=np.inf), fastest * height))
            # Where no anneal has been, as in the gap below a penalty, bins grow fast.
            unseen = np.abs(seen - side * height).min() - height / 4
            width = max(coarser * max(width, self.finest), unseen / 2 if height > -seen[-1] else 0)
            if height < self.scales.highest - self.lowest + self.scales.largest_step:
                width = min(width, coarser * self.widest)
            edges.append(height + (round(width) if self.discrete else width))
        return [side * edge for edge in edges]


def cells(levels: Levels, scales: Scales) -> float:
    """About how many the banded Q̃ has."""
    if not levels.uneven:
        return _area(scales) / levels.width**2
    rows = levels.index(scales.highest) - levels.index(scales.lowest) + 1
    return 2.0 * rows * levels.band(scales.largest_step, scales.lowest, scales.highest)


def given(problem: Problem, scales: Scales, bin_width: float) -> Levels:
    """The user's."""
    width = bin_width / problem.unit
    if _area(scales) / max(width, problem.discrete) ** 2 > MOST_CELLS:
        least = 1.1 * math.sqrt(_area(scales) / MOST_CELLS) * problem.unit
        raise LandscapeError(
            f"bin_width {bin_width:g} needs more than {MOST_CELLS:.0e} matrix cells; "
            f"use at least {least:.2g}, or leave it out"
        )
    return _even(problem, scales, width)


def default(problem: Problem, scales: Scales, surveyed: Callable[[], Exploration]) -> Levels | UnevenBins:
    """Even ones, unless they would be too many, or too coarse for the lowest energies."""
    area = _area(scales)
    if problem.discrete and area <= EXACT_CELLS:
        return _even(problem, scales, 1.0)
    if area <= EXACT_CELLS * scales.spacing**2:
        return _even(
            problem, scales, scales.spacing
        )  # bins of one level each, right even if another turns up
    wanted = min(max(1.5 * scales.cold, scales.step / 16), scales.step / 8)
    width = max(wanted, min(math.sqrt(area / DEFAULT_CELLS), scales.step), 2 * math.sqrt(area / MOST_CELLS))
    wide = scales.largest_step > OUTLIER * scales.step and width > wanted
    if problem.discrete:
        width = float(math.ceil(width)) if scales.step > 8 or area > MOST_CELLS else 1.0
    levels = _even(problem, scales, width)
    if not (wide or levels.binned):
        return levels
    survey = surveyed()
    # A survey meets the lowest states of a small problem. In a large one, any minimum has states close above.
    small = problem.space.count <= 1.001 * MOST_STATES
    low = survey.lowest if small else survey.minima
    widest = max(STEP_SHARE * scales.step, math.sqrt(area / DEFAULT_CELLS))
    narrow = widest <= scales.step  # else the range is so wide that bins must be free to grow across it
    crowded = _crowded(low, survey.excitations, width, problem.size)
    if wide or crowded or (narrow and _hides_gap(problem, scales, survey, width)):
        return _outline(problem, scales, survey, low, widest if narrow else math.inf)
    if small and len(low) > 1 and levels.index(low[0]) == levels.index(low[1]):
        # An edge between them gives the ground state a level of its own.
        edge = low[:2].mean() + 0.25 * problem.discrete
        return Levels(edge + width * (round((scales.centre - edge) / width) + 0.5), width, True)
    return levels


def _area(scales: Scales) -> float:
    """Cells of the banded Q̃ for levels of width 1."""
    return (scales.highest - scales.lowest) * 2 * scales.largest_step


def _even(problem: Problem, scales: Scales, width: float) -> Levels:
    if not problem.discrete:
        return Levels(scales.centre, width, binned=True)
    if width <= 1 + 1e-9:
        return Levels(scales.centre, 1.0, binned=False)
    return Levels(scales.centre + 0.25, width, binned=True)  # no energy then lies on a bin's edge


def _crowded(low: np.ndarray, excitations: Excitations, width: float, size: int) -> bool:
    """Whether many of the `low` energies, or many excitations of a minimum, would share the lowest bin."""
    return bool(
        np.count_nonzero(low < low[0] + width / 4) >= 4
        or excitations.below(width / 4) * size >= max(4, size / 4)
        or excitations.below(width / 32) * size >= max(1.5, size / 32)
    )


def _hides_gap(problem: Problem, scales: Scales, survey: Exploration, width: float) -> bool:
    """Whether even bins would merge a ground level that walkers can reach with the distinct levels above it.

    With integer weights the lowest levels lie a unit or so apart, however far penalties or many neighbours
    stretch the spectrum. With real weights the same holds if many moves from a minimum cost the same.
    """
    excitations, best_minima = survey.excitations, survey.minima[:4]
    repeated = excitations.weights[excitations.energies < width] * problem.size >= 4
    if len(survey.lowest) < 2 or not (problem.discrete or repeated.any()):
        return False
    within_reach = best_minima[-1] - best_minima[0] <= AGREEMENT * scales.step
    return bool(within_reach and np.diff(survey.lowest[:4]).min() < width)


def _outline(
    problem: Problem, scales: Scales, survey: Exploration, low: np.ndarray, widest: float
) -> UnevenBins:
    lowest, low = float(survey.lowest[0]), low[:4]
    finest = min(WIDEST * survey.excitations.frozen_below(scales.cold), scales.step / 8)
    if len(low) > 1:
        # If few anneals agree, many more minima lie between theirs. The odd factor keeps energies with a
        # common spacing off the edges.
        finest = min(finest, float(np.diff(low).mean()) / (2.37 if len(survey.minima) < 8 else 9.48))
    if problem.discrete and len(survey.lowest) > 1:
        finest = min(finest, survey.lowest[1] - lowest)
    finest = float(max(math.floor(finest), 1) if problem.discrete else max(finest, 100 * scales.rounding))
    seen = np.append(survey.seen, [scales.centre, scales.highest])
    _, distinct = np.unique(np.rint(8 * np.log(np.abs(seen - lowest) + finest)), return_index=True)
    growth = min(GROWTH, WIDEST / np.nan_to_num(problem.space.ln_states, nan=problem.size))
    return UnevenBins(scales, lowest, finest, growth, survey.reach, seen[distinct], problem.discrete, widest)
