"""Simulated tempering (Marinari and Parisi 1992): one replica hops along a ladder of temperatures."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import logsumexp

from landscape_pipe.analyses.density.methods.parallel_tempering import ParallelTempering
from landscape_pipe.core.jit import Binding, U, inline
from landscape_pipe.kernels.primitives.counter import Counter, Steps
from landscape_pipe.kernels.primitives.levels import Grid, height_of, level_of
from landscape_pipe.kernels.primitives.rng import Words, accept, coin, peek
from landscape_pipe.kernels.walkers.adaptive import Ladder, Memory, Rule


@inline
def _hop(own: tuple[np.ndarray], rng: Words, ladder: Ladder, grid: Grid, now: Steps) -> Words:
    (ln_c,), betas, here = own, ladder.betas, ladder.rungs[0]
    there = here + (1 if peek(rng) >> U(63) else -1)
    rng, bits = coin(rng, True)
    if 0 <= there < len(betas):
        height = height_of(level_of(ladder.energies[0], grid), grid)
        if accept((betas[there] - betas[here]) * height + ln_c[here] - ln_c[there], bits):
            ladder.rungs[0] = there
    return rng


@dataclass(frozen=True)
class _Hopping(Rule):
    ln_c: np.ndarray
    """The weight of each rung."""
    functions: ClassVar[dict[str, Binding]] = {"after_sweep": _hop}

    def parameters(self, memory: Memory, counter: Counter) -> tuple[np.ndarray]:
        return (self.ln_c,)


class SimulatedTempering(ParallelTempering):
    """Rungs weigh 1/Z, so that all are visited alike."""

    def rule(self) -> Rule:
        ln_z = logsumexp(self.profile.ln_g - self.betas[:, None] * self.profile.heights, axis=1)
        return _Hopping(self.betas, np.zeros(1, np.int64), -ln_z)

    def rungs(self) -> np.ndarray:
        return np.flatnonzero(self.betas == 0)
