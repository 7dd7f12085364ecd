"""ln g with error bars, and which levels can be trusted."""

from functools import cached_property

import numpy as np
from scipy.special import fdtri

from landscape_pipe.science.density.ledger import Ledger
from landscape_pipe.science.density.plan import ROUNDS_PER_DOUBLING
from landscape_pipe.science.density.weights import Profile, outside
from landscape_pipe.science.statistics import jackknife_error

# Walkers must have got as far as a level this often, in all and each on average.
ARRIVALS, ARRIVALS_PER_WALKER = 20, 4
BLOCKS = 6  # in which a level must have been visited
LARGEST_ERROR = 0.5  # beyond which errors are not linear
FALSE_ALARM = 2e-3  # chance that sound walkers or periods are found to disagree at some level


class Estimate:
    """Arrays run over the solved levels. Those named `without` leave out one block at a time."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self._solved = ledger, ledger.solve()
        self.levels, self.ln_g = self._solved.levels, self._solved.ln_g
        total, blocks = ledger.total, ledger.blocks
        self._span = total.span()
        self._rows = self.levels - self._span.start
        self._shape = len(ledger.counted), len(ledger.counted[0])  # periods, lanes
        self.shares = np.array([block.counts.sum() for block in blocks]) / total.counts.sum()
        self.visits = total.matrix(self._span).sum(axis=1)[self._rows] / total.counts.sum()
        self.arrivals = total.spread(total.arrivals, self._span)[self._rows]
        self.lowest = min(ledger.lowest, ledger.opening_counts.lowest)
        seen = [total.sources + total.jumps, total.sources, ledger.opening_counts.sources]
        seen.append(np.array([ledger.plan.levels.index(self.lowest)]))
        self.unsolved = np.setdiff1d(np.concatenate(seen), self.levels)
        """Levels known to exist for which the counts give no g."""

        self.ln_g_without = self._solved.without
        if len(self._solved.systematic):  # enters all errors as more replicas
            self.ln_g_without = np.vstack([self.ln_g_without, self.ln_g + self._solved.systematic])
        self.ln_g_err = self.error(self.ln_g, self.ln_g_without)

    def table(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A table of the tallies, whole and without each block. A level that then has no data keeps all."""
        whole, *parts = (
            t.spread(getattr(t, name), self._span)[self._rows]
            for t in (self.ledger.total, *self.ledger.blocks)
        )
        rest = np.array([whole - part for part in parts] + [whole] * (len(self.ln_g_without) - len(parts)))
        return whole, np.where(rest[..., :1] > 0, rest, whole)

    def error(self, value: np.ndarray, without: np.ndarray) -> np.ndarray:
        """Of anything computed from the estimate and from each of its replicas."""
        if self.ledger.exact:
            return np.zeros(np.shape(value))
        count = len(self.shares)
        error = jackknife_error(value, without[:count], self.shares)
        if self.ledger.local:  # a walker may keep its memory from one period to the next
            lanes = (without[:count] - value).reshape(*self._shape, *np.shape(value)).sum(axis=0)
            error = np.maximum(error, np.sqrt(np.sum(lanes**2, axis=0) * len(lanes) / max(len(lanes) - 1, 1)))
        return np.sqrt(error**2 + np.sum((without[count:] - value) ** 2, axis=0))

    @property
    def arrivals_needed(self) -> int:
        return max(ARRIVALS, ARRIVALS_PER_WALKER * self.ledger.plan.lanes)

    @cached_property
    def reliable(self) -> np.ndarray:
        if self.ledger.exact or (len(self.levels) == 1 and not len(self.unsolved)):
            return np.ones(len(self.levels), bool)
        # ln g is built up outwards from T = ∞, so a fault spoils all levels beyond it.
        sound = (
            (self.arrivals >= self.arrivals_needed) & ~self._disagreement() & ~np.array(self._solved.doubted)
        )
        middle = int(np.abs(self.levels).argmin())
        sound[middle::-1] = np.logical_and.accumulate(sound[middle::-1])
        sound[middle:] = np.logical_and.accumulate(sound[middle:])
        present = np.array([np.isin(self.levels, block.visited) for block in self.ledger.blocks])
        sound &= present.sum(axis=0) >= min(BLOCKS, max(len(present), 3))
        if self.ledger.local:
            sound &= present.reshape(*self._shape, -1).any(axis=0).all(axis=0) & (self._shape[1] > 1)
        # Normalising g takes the levels that matter at T = ∞.
        bulk = np.exp(self.ln_g - self.ln_g.max())
        lost = bulk[~sound].sum() + bulk[[0, -1]] @ [
            (self.unsolved < self.levels[0]).any(),
            (self.unsolved > self.levels[-1]).any(),
        ]
        return sound & (self.ln_g_err <= LARGEST_ERROR) & (lost < 0.01 * bulk.sum())

    def _disagreement(self) -> np.ndarray:
        """Where lanes, or the early and the late half, differ by more than blocks scatter otherwise."""
        periods, lanes = self._shape
        if periods < 4:
            return np.zeros(len(self.levels), bool)
        shares = self.shares.reshape(periods, lanes, 1)
        pulls = (self.ln_g - self._solved.without).reshape(periods, lanes, -1)
        halves = [(pulls[part], shares[part]) for part in (slice(periods // 2), slice(periods // 2, None))]
        by_lane = np.sum(pulls.sum(axis=0) ** 2 / shares.sum(axis=0), axis=0)
        by_half = sum(pull.sum(axis=(0, 1)) ** 2 / share.sum() for pull, share in halves)
        freedom = periods * lanes - lanes - 1
        scatter = np.maximum(np.sum(pulls**2 / shares, axis=(0, 1)) - by_lane - by_half, 1e-24) / freedom
        limits = fdtri([max(lanes - 1, 1), 1], freedom, 1 - FALSE_ALARM / len(self.levels))
        # A level that few blocks have seen scatters in no Gaussian way, and is judged by that alone.
        common = self.visits > 0.05 * np.median(self.visits)
        return common & (
            (by_lane / max(lanes - 1, 1) > limits[0] * scatter) | (by_half > limits[1] * scatter)
        )

    @cached_property
    def _aim(self) -> tuple[float, float]:
        return self.ledger.plan.aim(self.ledger.problem, Profile(self.levels, self.ln_g, self.ln_g))

    @property
    def aimed(self) -> np.ndarray:
        return outside(self.levels, *self._aim) == 0

    @property
    def complete(self) -> bool:
        """Whether all known levels within the aim are reliable."""
        return bool(
            self.aimed.any() and self.reliable[self.aimed].all() and outside(self.unsolved, *self._aim).all()
        )

    @property
    def worst_error(self) -> float:
        """The largest error of ln g within the aim; infinite until the estimate is complete."""
        enough = self.ledger.rounds > 2 * ROUNDS_PER_DOUBLING  # an error from fewer blocks is too often lucky
        return float(self.ln_g_err[self.aimed].max()) if self.complete and enough else np.inf
