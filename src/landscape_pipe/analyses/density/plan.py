"""What is fixed before a method walks an instance: its levels, its aim, and the name of its checkpoints."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from landscape_pipe.analyses.density import METHOD_VERSION
from landscape_pipe.analyses.density.estimate.sample import Spectrum
from landscape_pipe.analyses.density.estimate.weights import Aim
from landscape_pipe.analyses.density.levels import binning
from landscape_pipe.analyses.density.levels.continuum import Continuum
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.density.options import CHAINS, DensityOptions
from landscape_pipe.core.identity import digest, generator
from landscape_pipe.kernels.populations import Sweeper, sweeper_for
from landscape_pipe.kernels.primitives.counter import Counter
from landscape_pipe.kernels.primitives.levels import Levels
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling.exploration import explore
from landscape_pipe.sampling.probe import Scales


@dataclass(frozen=True)
class Walk:
    """One method on one instance."""

    instance: Instance
    seed: int
    options: DensityOptions
    method: str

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
    outline: binning.UnevenBins | Continuum | None = None
    """What uneven levels follow from."""

    @classmethod
    def make(cls, walk: Walk, scales: Scales) -> Self:
        """All methods get the same levels."""
        problem, stream, width = (
            walk.instance.problem,
            walk.instance.stream(walk.seed),
            walk.options.bin_width,
        )
        if problem.space.continuous:
            if aimed := walk.options.temperature_range:
                scales = dataclasses.replace(scales, cold=min(aimed[0] / problem.unit, scales.step))
            bins = Continuum.of(problem, scales, generator(stream, "survey"), width and width / problem.unit)
            return cls(**vars(walk), stream=stream, scales=scales, levels=bins.levels, outline=bins)
        surveyed = functools.partial(explore, problem, scales, generator(stream, "survey"))
        own = binning.given(problem, scales, width) if width else binning.default(problem, scales, surveyed)
        if isinstance(own, Levels):
            return cls(**vars(walk), stream=stream, scales=scales, levels=own)
        scales = dataclasses.replace(scales, cold=min(scales.cold, own.finest / 2))
        return cls(**vars(walk), stream=stream, scales=scales, levels=own.levels, outline=own)

    def deepened(self, lowest: float) -> Self | None:
        """With the finest bins moved down to an energy that walkers have found, if it lies below them."""
        outline = self.outline and self.outline.deepened(lowest)
        return dataclasses.replace(self, levels=outline.levels, outline=outline) if outline else None

    @cached_property
    def tag(self) -> str:
        """For the keys of its segments: tells levels apart that do not follow from the scales alone."""
        levels = self.levels
        usual = not levels.uneven and levels.origin in (self.scales.centre, self.scales.centre + 0.25)
        return "" if usual else f"{digest(levels.origin, levels.width, levels.edges)[:8]}."

    @property
    def lowest_known(self) -> float:
        """An energy that was found before the counting began, if the levels were built around one."""
        return self.outline.lowest if self.outline else math.inf

    @property
    def resolution(self) -> float:
        """The raw energy below which differences do not matter."""
        return self.levels.width

    @property
    def largest_scale(self) -> float:
        """The |ΔE| from which anneals begin."""
        return max(self.scales.step, self.levels.uneven * self.scales.largest_step / 4)

    @property
    def problem(self) -> Problem:
        """Of the instance."""
        return self.instance.problem

    @property
    def spectrum(self) -> Spectrum:
        """The same in physical units."""
        problem = self.problem
        levels = self.levels.scaled(problem.unit, problem.offset)
        limits = None
        if isinstance(bins := self.outline, Continuum):
            limits = problem.offset + problem.unit * np.array(
                [bins.floor if bins.is_open else -np.inf, problem.ceiling]
            )
        return Spectrum(levels, problem.space.ln_states, problem.size, problem.observables, limits)

    @property
    def aim(self) -> Aim:
        """What the user wants of this method."""
        return aim_of(self.options, self.method)

    @property
    def cells(self) -> float:
        """About how many the banded Q̃ has."""
        return binning.cells(self.levels, self.scales)

    @cached_property
    def population_nanoseconds(self) -> float:
        """The estimated cost of a proposal in a population."""
        return sweeper_for(self.problem).nanoseconds(self.problem)

    def sweeper(self) -> Sweeper:
        """The kernel for its populations."""
        step = min(self.scales.step, 100 * self.scales.cold) if self.levels.uneven else self.scales.step
        return sweeper_for(self.problem)(self.problem, step, self.levels.binned)

    def counter(self, observables: int, dtype: type = np.int64) -> Counter:
        """An empty one."""
        levels, scales = self.levels, self.scales
        band = math.ceil(scales.largest_step / levels.width)
        if levels.uneven:
            band = levels.band(scales.largest_step, scales.lowest, scales.highest)
        return Counter(levels, band, observables, dtype)

    def temperature_range(self) -> tuple[float, float]:
        """From frozen, or as cold as the bins allow, to well above any peak of C. Or the user's aim."""
        even_bins, unit = self.levels.binned and not self.levels.uneven, self.problem.unit
        cold = max(self.scales.cold, even_bins * self.levels.width / binning.WIDEST)
        hot = 8 * self.scales.step if self.problem.space.continuous else 2 * self.largest_scale
        cold, hot = unit * cold, unit * max(hot, 8 * cold)
        low, high = self.aim.temperatures or (cold, hot)
        return low, high if high < math.inf else max(hot, 2 * low)


def aim_of(options: DensityOptions, method: str) -> Aim:
    """The ranges, if the method heeds them."""
    heeds = "energy_range" in METHODS[method].keys
    return Aim(options.energy_range, options.temperature_range) if heeds else Aim()
