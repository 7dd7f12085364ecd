"""Simulated tempering (Marinari and Parisi 1992; Heilmann 2005, section 4.2).

One walker hops along a ladder of temperatures. On rung k a state has the weight c_k exp(−β_k E), so after a
sweep it goes to a neighbouring rung j with the probability min(1, (c_j / c_k) exp(−(β_j − β_k) E)). With
c_k = 1 / Z(β_k), from the counts so far, all rungs are visited alike. ln g follows from their histograms.
"""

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
def _hop(parameters: tuple[np.ndarray], rng: Words, ladder: Ladder, grid: Grid, now: Steps) -> Words:
    """Offer the only walker the rung above or below, with equal chances."""
    (ln_c,) = parameters
    here = ladder.rungs[0]
    there = here + (1 if peek(rng) >> U(63) else -1)
    rng, random_bits = coin(rng, True)
    if 0 <= there < len(ladder.betas):
        height = height_of(level_of(ladder.energies[0], grid), grid)
        cost = (ladder.betas[there] - ladder.betas[here]) * height + ln_c[here] - ln_c[there]
        if accept(cost, random_bits):
            ladder.rungs[0] = there
    return rng


@dataclass(frozen=True)
class _Hopping(Rule):
    ln_c: np.ndarray
    """The logarithm of each rung's weight."""
    functions: ClassVar[dict[str, Binding]] = {"after_sweep": _hop}

    def parameters(self, memory: Memory, counter: Counter) -> tuple[np.ndarray]:
        return (self.ln_c,)


class SimulatedTempering(ParallelTempering):
    """The ladder of parallel tempering with one walker, which begins at T = ∞."""

    def rule(self) -> Rule:
        ln_z = logsumexp(self.profile.ln_g - self.betas[:, None] * self.profile.heights, axis=1)
        return _Hopping(self.betas, turns=np.zeros(1, np.int64), ln_c=-ln_z)

    def first_rungs(self) -> np.ndarray:
        return np.flatnonzero(self.betas == 0)
