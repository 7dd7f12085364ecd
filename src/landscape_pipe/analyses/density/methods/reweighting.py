"""Histogram reweighting (Ferrenberg and Swendsen 1988, 1989; Heilmann 2005, section 4.2).

A run at one β visits each level H(E) ∝ g(E) exp(−β E) times, which gives g near its mean energy. Independent
runs on a ladder of temperatures are joined by the estimate in `histograms`. With one named temperature this
is the single-histogram method, and the other rungs only bridge to T = ∞, where g is normalised.
"""

import math

import numpy as np

from landscape_pipe.analyses.density.methods.parallel_tempering import ParallelTempering
from landscape_pipe.kernels.walkers.adaptive import Rule

NAMED_SHARE = 3  # sweeps at the user's temperatures for each on the bridge


class Reweighting(ParallelTempering):
    """The ladder of parallel tempering without exchanges."""

    local = True

    def rule(self) -> Rule:
        is_named = np.isin(self.betas, self.named_betas)
        sweeps = np.ones(len(self.betas), int)  # of each rung in one cycle
        if is_named.any():
            sweeps[is_named] = math.ceil(NAMED_SHARE * (~is_named).sum() / is_named.sum())
        return Rule(self.betas, turns=np.repeat(np.arange(len(self.betas)), sweeps))

    def anchors(self) -> list[int]:
        """Each walker's arrivals count from the most likely level of its temperature."""
        profile = self.opening_profile
        return [int(profile.levels[profile.boltzmann(beta).argmax()]) for beta in self.betas]
