"""ln g with error bars, and which levels can be trusted."""

from functools import cached_property

import numpy as np

from landscape_pipe.analyses.density.estimate import reliability
from landscape_pipe.analyses.density.estimate.jackknife import Jackknife
from landscape_pipe.analyses.density.estimate.sample import ENUMERATION, POPULATION, Sample, least_error
from landscape_pipe.analyses.density.estimate.weights import Aim, Profile, outside
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.statistics.errors import jackknife_weights

LARGEST_ERROR = 0.5  # beyond which errors are not linear


class Estimate:
    """The reduction of a sample. Arrays run over the solved levels; `without` omits a block at a time."""

    def __init__(self, sample: Sample, aim: Aim) -> None:
        self.sample, self.solved, total = sample, METHODS[sample.method].solve(sample), sample.total
        self.levels, self.ln_g = self.solved.levels, self.solved.ln_g
        self._span = total.span()
        self.weights = np.array([self._at_levels(b.matrix(self._span).sum(axis=1)) for b in sample.blocks])
        """[block, level]: the counted proposals."""
        self.shares = np.array([block.counts.sum() for block in sample.blocks]) / total.counts.sum()
        self.visits = self.weights.sum(axis=0) / total.counts.sum()
        self.arrivals = self._at_levels(total.spread(total.arrivals, self._span))
        if sample.sampler == POPULATION:
            self.arrivals = reliability.families(self.weights, self.by_block("arrivals"))
        seen = [total.sources + total.jumps, total.sources, sample.extras["seen"].astype(int)]
        self.unsolved = np.setdiff1d(np.concatenate(seen), self.levels)
        """Levels known to exist for which the counts give no g."""
        self.ln_g_without = self.solved.without
        if len(self.solved.systematic):  # enters all errors as more replicas
            self.ln_g_without = np.vstack([self.ln_g_without, self.ln_g + self.solved.systematic])
        count, biases = len(self.shares), len(self.ln_g_without) - len(self.shares)
        weights = jackknife_weights(self.shares) if sample.sampler != ENUMERATION else np.zeros(count)
        chains = sample.chains if sample.extras.get("local") else 0
        self.jackknife = Jackknife(sample.sampler, np.append(weights, np.ones(biases)), count, chains)
        floor = least_error(sample.sampler, len(self.levels), sample.proposals)
        self.ln_g_err = np.maximum(self.jackknife.error(self.ln_g, self.ln_g_without), floor)
        bins = sample.spectrum.levels
        self.aim = aim.levels(bins, Profile(self.levels, bins.heights(self.levels), self.ln_g, self.ln_g))
        """The lowest and the highest level that the user cares about."""

    def _at_levels(self, table: np.ndarray) -> np.ndarray:
        return table[self.levels - self._span.start]

    def by_block(self, name: str) -> np.ndarray:
        """A table of the counts over (block, level)."""
        return np.array([self._at_levels(b.spread(getattr(b, name), self._span)) for b in self.sample.blocks])

    def table(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A table of the counts, whole and without each block. A level that then has no data keeps all."""
        parts = self.by_block(name)
        whole = parts.sum(axis=0)
        rest = np.array([whole - part for part in parts] + [whole] * (len(self.ln_g_without) - len(parts)))
        return whole, np.where(rest[..., :1] > 1e-6 * whole[..., :1], rest, whole)

    @cached_property
    def reliable(self) -> np.ndarray:
        """The levels that pass their sampler's checks, with all between them and T = ∞."""
        if self.sample.sampler == ENUMERATION or (len(self.levels) == 1 and not len(self.unsolved)):
            return np.ones(len(self.levels), bool)
        checks = reliability.of_populations if self.sample.sampler == POPULATION else reliability.of_walkers
        sound, covered = checks(self)
        sound &= ~np.array(self.solved.doubted)
        # ln g is built up outwards from T = ∞, so a fault spoils all levels beyond it.
        middle = int(np.abs(self.levels).argmin())
        sound[middle::-1] = np.logical_and.accumulate(sound[middle::-1])
        sound[middle:] = np.logical_and.accumulate(sound[middle:])
        sound &= covered
        # Normalising g takes the levels that matter at T = ∞.
        bulk = np.exp(self.ln_g - self.ln_g.max())
        beyond = [(self.unsolved < self.levels[0]).any(), (self.unsolved > self.levels[-1]).any()]
        lost = bulk[~sound].sum() + bulk[[0, -1]] @ beyond
        return sound & (self.ln_g_err <= LARGEST_ERROR) & (lost < 0.01 * bulk.sum())

    def aimed(self, levels: np.ndarray, side: int = 0) -> np.ndarray:
        """Which of the levels lie within the aim, and with `side` ±1 also above or below T = ∞."""
        return (outside(levels, *self.aim) == 0) & (side * levels >= 0)

    def complete(self, side: int = 0) -> bool:
        """Whether all known levels within the aim are reliable."""
        if not (self.aimed(self.levels).any() and self.reliable.any()):
            return False
        return bool(
            self.reliable[self.aimed(self.levels, side)].all() and not self.aimed(self.unsolved, side).any()
        )

    def worst_error(self, side: int = 0) -> float:
        """The largest error of ln g within the aim; infinite until the estimate is complete."""
        return (
            float(self.ln_g_err[self.aimed(self.levels, side)].max(initial=0))
            if self.complete(side)
            else np.inf
        )
