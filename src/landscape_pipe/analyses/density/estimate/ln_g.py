"""ln g with error bars, and which of its levels can be trusted."""

from functools import cached_property

import numpy as np

from landscape_pipe.analyses.density.estimate import reliability
from landscape_pipe.analyses.density.estimate.blocks import BlockTables
from landscape_pipe.analyses.density.estimate.sample import (
    ENUMERATION,
    JACKKNIFE_KINDS,
    Sample,
    Solved,
    least_error,
)
from landscape_pipe.analyses.density.estimate.weights import Aim, Profile, outside
from landscape_pipe.statistics.jackknife import Jackknife, leave_one_out, replica_weights

EMPTY = 1e-6  # a replica that keeps less than this share of a level's data has only rounding left of it


class Estimate:
    """A method's ln g with its errors and its reliable levels. Arrays run over the solved levels.

    Args:
        sample: What was counted.
        solved: What the method's estimator makes of it: `METHODS[sample.method].solve(sample)`.
        aim: The energies or temperatures that the user cares about.
    """

    def __init__(self, sample: Sample, solved: Solved, aim: Aim) -> None:
        self.sample = sample
        self.solved = solved
        self.levels = solved.levels
        self.ln_g = solved.ln_g
        self.tables = BlockTables(sample, solved.levels)
        self.independent_visits = self.tables.independent_visits()
        """The arrivals of long walkers, or the families of populations."""

        total = sample.total
        seen = np.concatenate([total.sources + total.jumps, total.sources, sample.extras["seen"].astype(int)])
        self.unsolved = np.setdiff1d(seen, self.levels)
        """Levels that are known to exist, but for which the counts give no g."""

        self.ln_g_replicas = solved.without
        """Over (replica, level). A suspected bias is one more replica, and so enters all errors."""
        if len(solved.systematic):
            self.ln_g_replicas = np.vstack([solved.without, self.ln_g + solved.systematic])
        self.jackknife = self._jackknife()
        floor = least_error(sample.sampler, len(self.levels), sample.proposals)
        self.ln_g_err = np.maximum(self.jackknife.error(self.ln_g, self.ln_g_replicas), floor)

        bins = sample.spectrum.levels
        profile = Profile(self.levels, bins.heights(self.levels), self.ln_g, np.ones(len(self.levels)))
        self.aim = aim.levels(bins, profile)
        """The lowest and the highest level that the user cares about."""

    def _jackknife(self) -> Jackknife:
        sample = self.sample
        blocks = len(sample.blocks)
        weights = np.zeros(blocks) if sample.sampler == ENUMERATION else replica_weights(self.tables.shares)
        bias_weights = np.ones(len(self.ln_g_replicas) - blocks)
        chains = sample.chains if sample.extras.get("local") else 0
        return Jackknife(JACKKNIFE_KINDS[sample.sampler], np.append(weights, bias_weights), blocks, chains)

    def with_replicas(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Sum a table of the counts over all blocks, and over the blocks of each replica.

        A replica that would have no data at a level keeps all of that level's.

        Args:
            name: "moments" or "observed", the tables of `Counts` whose first column is the weight.

        Returns:
            The table over (level, column), and its replicas over (replica, level, column).
        """
        blocks = self.tables.by_block(name)
        whole = blocks.sum(axis=0)
        biases = len(self.ln_g_replicas) - len(blocks)
        replicas = np.concatenate([leave_one_out(blocks), np.broadcast_to(whole, (biases, *whole.shape))])
        has_data = replicas[..., :1] > EMPTY * whole[..., :1]
        return whole, np.where(has_data, replicas, whole)

    @cached_property
    def reliable(self) -> np.ndarray:
        """A mask of the levels that pass the checks of `reliability`."""
        return reliability.reliable_levels(self.tables, self.solved, self.ln_g_err, self.unsolved)

    def aimed(self, levels: np.ndarray, side: int = 0) -> np.ndarray:
        """Say which levels lie within the aim.

        Args:
            levels: Any levels.
            side: −1 for only those below the energy at T = ∞, 1 for only those above, 0 for both.

        Returns:
            A mask over `levels`.
        """
        return (outside(levels, *self.aim) == 0) & (side * levels >= 0)

    def complete(self, side: int = 0) -> bool:
        """Say whether the estimate covers the aim.

        Args:
            side: As in `aimed`.

        Returns:
            Whether all known levels within the aim are solved and reliable.
        """
        if not (self.aimed(self.levels).any() and self.reliable.any()):
            return False
        if self.aimed(self.unsolved, side).any():
            return False
        return bool(self.reliable[self.aimed(self.levels, side)].all())

    def worst_error(self) -> float:
        """Find the error that is compared with `target_error`.

        Returns:
            The largest error of ln g within the aim; infinite until the estimate is `complete`.
        """
        if not self.complete():
            return np.inf
        return float(self.ln_g_err[self.aimed(self.levels)].max(initial=0))
