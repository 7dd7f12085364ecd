"""How an instance is binned and how its walk is cut into rounds."""

import math
from dataclasses import dataclass
from typing import Self

from landscape_pipe.errors import LandscapeError
from landscape_pipe.problems.base import Problem
from landscape_pipe.walkers.counting import Levels
from landscape_pipe.walkers.probe import Scales

# Cells of the banded Q̃: at most this many for default bins, for exact levels, and for any bins.
DEFAULT_CELLS, EXACT_CELLS, MOST_CELLS = 2e5, 1e6, 5e7
SURVEY_UP_TO = 4096  # moves per state
ANNEAL_STAGES = 64  # temperatures in each direction
ROUNDS_PER_DOUBLING = 4


@dataclass(frozen=True)
class Plan:
    """Round 0 anneals and only sets the first weights. Later rounds count."""

    scales: Scales
    levels: Levels
    survey_every: int
    anneal: int
    """Steps of each walker in round 0."""

    @classmethod
    def make(cls, problem: Problem, scales: Scales, bin_width: float | None, steps: int) -> Self:
        """`steps` is each walker's budget, which matters only if it is too small for the usual anneal."""
        size, neighbours = problem.size, problem.moves[0] * problem.moves[1]
        levels = _levels(problem, scales, bin_width)
        # Long enough to reach the ends of the spectrum, and for a round to outweigh solving its counts.
        wanted = max(8 * size**2, 16 * _area(scales) / levels.width**2, 2**17)
        anneal = int(min(wanted, max(8e6, 50 * size)))
        while anneal > steps / 2:
            anneal //= 4
        # An odd interval cannot lock on to the parity of the number of accepted moves.
        survey_every = neighbours | 1 if problem.moves[1] == 1 and neighbours <= SURVEY_UP_TO else 0
        anneal = max(anneal - anneal % (2 * ANNEAL_STAGES), 2 * ANNEAL_STAGES)
        return cls(scales, levels, survey_every, anneal)

    def length(self, number: int) -> int:
        """Steps of each walker in a round: equal at first, then doubling every few rounds."""
        return self.anneal if number == 0 else (self.anneal // 2) << self.doublings(number)

    def doublings(self, number: int) -> int:
        return max(0, (number - 1) // ROUNDS_PER_DOUBLING - 1)


def _area(scales: Scales) -> float:
    """Cells of the banded Q̃ for levels of width 1."""
    return (scales.highest - scales.lowest) * 2 * scales.largest_step


def _levels(problem: Problem, scales: Scales, bin_width: float | None) -> Levels:
    area = _area(scales)
    if bin_width is not None:
        width = bin_width / problem.unit
        if area / max(width, problem.discrete) ** 2 > MOST_CELLS:
            least = 1.1 * math.sqrt(area / MOST_CELLS) * problem.unit
            raise LandscapeError(
                f"bin_width {bin_width:g} needs more than {MOST_CELLS:.0e} matrix cells; "
                f"use at least {least:.2g}, or leave it out"
            )
    elif problem.discrete and area <= EXACT_CELLS:
        width = 1.0
    elif area <= EXACT_CELLS * scales.spacing**2:
        width = scales.spacing  # bins of one level each, which stay right if another turns up
    else:
        width = min(max(1.5 * scales.cold, scales.step / 16), scales.step / 8)
        width = max(
            width, min(math.sqrt(area / DEFAULT_CELLS), scales.step), 2 * math.sqrt(area / MOST_CELLS)
        )
        if problem.discrete:
            width = float(math.ceil(width)) if scales.step > 8 or area > MOST_CELLS else 1.0
    if not problem.discrete:
        return Levels(scales.centre, width, binned=True)
    if width <= 1 + 1e-9:
        return Levels(scales.centre, 1.0, binned=False)
    return Levels(scales.centre + 0.25, width, binned=True)  # no energy then lies on a bin's edge
