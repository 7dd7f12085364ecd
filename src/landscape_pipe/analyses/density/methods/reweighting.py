"""Histogram reweighting (Ferrenberg and Swendsen 1988, 1989) of independent runs at fixed temperatures."""

import numpy as np

from landscape_pipe.analyses.density.methods.parallel_tempering import ParallelTempering
from landscape_pipe.kernels.walkers.adaptive import Rule

NAMED_SHARE = 3  # sweeps at the user's temperatures for each on the bridge


class Reweighting(ParallelTempering):
    """The same ladder without swaps. With one named temperature, the single-histogram method."""

    local = True

    def rule(self) -> Rule:
        named = np.isin(self.betas, self.named)
        turns = np.where(named, -(-NAMED_SHARE * (~named).sum() // max(named.sum(), 1)), 1)
        return Rule(self.betas, np.repeat(np.arange(len(named)), turns))

    def anchors(self) -> list[int]:
        profile = self.opening_profile
        return [int(profile.levels[profile.boltzmann(beta).argmax()]) for beta in self.betas]
