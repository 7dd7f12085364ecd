"""What is fixed before a method walks an instance: its levels, its aim, and the name of its checkpoints."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.density.options import CHAINS, DensityOptions
from landscape_pipe.analyses.density.sample import Spectrum
from landscape_pipe.analyses.density.weights import Aim
from landscape_pipe.errors import LandscapeError
from landscape_pipe.identity import digest
from landscape_pipe.kernels.counter import Counter, Levels
from landscape_pipe.kernels.population import Sweeper, sweeper_for
from landscape_pipe.kernels.probe import Scales
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Instance

METHOD_VERSION = 1  # raise when a change to problems, kernels or weights alters what walkers count
# Cells of the banded Q̃: at most this many for default bins, for exact levels, and for any bins.
DEFAULT_CELLS, EXACT_CELLS, MOST_CELLS = 2e5, 1e6, 5e7


@dataclass(frozen=True)
class Walk:
    """One method on one instance."""

    instance: Instance
    seed: int
    options: DensityOptions
    method: str
    format_1: bool = field(default=False, kw_only=True)
    """Whether the study's folder was begun in that format, which keeps its long walkers and their budget."""

    @property
    def windows(self) -> int:
        """Ranges of energy that have long walkers of their own."""
        return (self.options.windows or 1) if "windows" in METHODS[self.method].keys else 1

    @property
    def chains(self) -> int:
        """Long walkers in each window."""
        return METHODS[self.method].chains_for(
            (self.options.walkers or 0) // (self.options.windows or 1), CHAINS
        )

    @property
    def name(self) -> str:
        """Of its checkpoints. Budget and target are no part of it, so a longer run finds a shorter one's."""
        own = {key: getattr(self.options, key) for key in METHODS[self.method].keys if key != "sampler"}
        own |= {"windows": self.windows} if "windows" in own else {}
        own |= {"method": self.method, "walkers": self.chains * self.windows}
        own |= {"bin_width": self.options.bin_width}
        return digest(METHOD_VERSION, self.instance.fingerprint, self.seed, own)


@dataclass(frozen=True)
class Plan(Walk):
    """A walk, with the scales and levels of its instance in raw units."""

    stream: str
    scales: Scales
    levels: Levels

    @classmethod
    def make(cls, walk: Walk, scales: Scales) -> Self:
        """All methods get the same levels."""
        levels = _levels(walk.instance.problem, scales, walk.options.bin_width)
        return cls(**vars(walk), stream=walk.instance.stream(walk.seed), scales=scales, levels=levels)

    @property
    def problem(self) -> Problem:
        """Of the instance."""
        return self.instance.problem

    @property
    def spectrum(self) -> Spectrum:
        """The same in physical units."""
        problem, raw = self.problem, self.levels
        levels = Levels(problem.offset + problem.unit * raw.origin, problem.unit * raw.width, raw.binned)
        return Spectrum(levels, problem.space.ln_states, problem.size, problem.observables)

    @property
    def aim(self) -> Aim:
        """What the user wants of this method."""
        return aim_of(self.options, self.method)

    @property
    def cells(self) -> float:
        """About how many the banded Q̃ has."""
        return _area(self.scales) / self.levels.width**2

    @cached_property
    def population_nanoseconds(self) -> float:
        """The estimated cost of a proposal in a population."""
        return sweeper_for(self.problem).nanoseconds(self.problem)

    def sweeper(self) -> Sweeper:
        """The kernel for its populations."""
        return sweeper_for(self.problem)(self.problem, self.scales.step, self.levels.binned)

    def counter(self, observables: int, dtype: type = np.int64) -> Counter:
        """An empty one."""
        return Counter(
            self.levels, math.ceil(self.scales.largest_step / self.levels.width), observables, dtype
        )

    def temperature_range(self) -> tuple[float, float]:
        """From frozen, or as cold as the bins allow, to well above any peak of C. Or the user's aim."""
        cold, unit = max(self.scales.cold, self.levels.binned * self.levels.width / 1.5), self.problem.unit
        cold, hot = unit * cold, unit * max(2 * self.scales.step, 8 * cold)
        low, high = self.aim.temperatures or (cold, hot)
        return low, high if high < math.inf else max(hot, 2 * low)


def aim_of(options: DensityOptions, method: str) -> Aim:
    """The ranges, if the method heeds them."""
    heeds = "energy_range" in METHODS[method].keys
    return Aim(options.energy_range, options.temperature_range) if heeds else Aim()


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
