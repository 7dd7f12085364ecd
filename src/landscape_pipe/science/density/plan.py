"""How an instance is binned and how its walk is cut into rounds."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.errors import LandscapeError
from landscape_pipe.problems.base import Problem
from landscape_pipe.science.density.weights import Profile
from landscape_pipe.walkers.counter import Levels
from landscape_pipe.walkers.probe import Scales

# Cells of the banded Q̃: at most this many for default bins, for exact levels, and for any bins.
DEFAULT_CELLS, EXACT_CELLS, MOST_CELLS = 2e5, 1e6, 5e7
ANNEAL_STAGES = 64  # temperatures in each direction
ROUNDS_PER_DOUBLING = 4
MOST_LANES = 8  # of independent walkers; any more share their anneals and their jackknife blocks


@dataclass(frozen=True)
class Choices:
    """What the user chose for one method, in physical units. All of it shapes the legs."""

    method: str = "parq"
    walkers: int = 4
    windows: int = 1
    bin_width: float | None = None
    energy_range: list[float] | None = None
    temperature_range: list[float] | None = None
    sweeps: int = 0
    schedule: str = ""
    ladder: list[float] | None = None


@dataclass(frozen=True)
class Plan:
    scales: Scales
    levels: Levels
    choices: Choices
    anneal: int
    """Steps of each lane in round 0."""

    @classmethod
    def make(cls, problem: Problem, scales: Scales, choices: Choices, budget: int) -> Self:
        """The budget matters only if it is too small for the usual anneal."""
        levels = _levels(problem, scales, choices.bin_width)
        # Long enough to reach the ends of the spectrum, and for a round to outweigh solving its counts.
        wanted = max(8 * problem.size**2, 16 * _area(scales) / levels.width**2, 2**17)
        anneal = int(min(wanted, max(8e6, 50 * problem.size)))
        while anneal * min(choices.walkers // choices.windows, MOST_LANES) > budget / 2:
            anneal //= 4
        return cls(scales, levels, choices, max(anneal - anneal % (2 * ANNEAL_STAGES), 2 * ANNEAL_STAGES))

    @property
    def method(self) -> str:
        return self.choices.method

    @property
    def walkers(self) -> int:
        return self.choices.walkers

    @property
    def windows(self) -> int:
        return self.choices.windows

    @property
    def lanes(self) -> int:
        return self.walkers // self.windows

    def length(self, number: int) -> int:
        """Steps of each walker in a round: equal at first, then doubling every few rounds."""
        # Windows exchange walkers only between rounds, so they start with many short ones.
        first = self.anneal // 2 if self.windows == 1 else max(self.anneal // (32 * self.windows), 64)
        first = max(first // -(-self.lanes // MOST_LANES), min(first, 8192))
        return first << max(0, (number - 1) // ROUNDS_PER_DOUBLING - 1) if number else self.anneal

    def aim(self, problem: Problem, profile: Profile) -> tuple[float, float]:
        """The lowest and highest level that the user cares about."""
        step = problem.unit * self.levels.width
        if self.choices.energy_range:
            low, high = (
                np.array(self.choices.energy_range) - problem.offset - problem.unit * self.levels.origin
            ) / step
            # A range beyond all known levels stands for the nearest of them.
            return min(np.floor(low), profile.levels[-1]), max(np.ceil(high), profile.levels[0])
        if self.choices.temperature_range:
            cold, hot = self.choices.temperature_range
            return profile.reach(step / cold)[0], profile.reach(step / hot)[1]
        return -np.inf, np.inf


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
