"""Parallel tempering (Hukushima and Nemoto 1996): replicas on a ladder of temperatures swap places.

The opening anneal sets the rungs, so that neighbouring histograms overlap. Negative temperatures cover the
high energies. If the user names temperatures, the ladder only bridges from T = ∞ to them.
"""

from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import JsonValue

from landscape_pipe.analyses.density.estimate.weights import canonical
from landscape_pipe.analyses.density.methods.histograms import histogram_extras, solve_histograms
from landscape_pipe.analyses.density.methods.long_walkers import LongWalkers
from landscape_pipe.analyses.density.methods.segments import Adaptive, Dynamics, LongWalker
from landscape_pipe.core.jit import I64, Binding, U, inline
from landscape_pipe.kernels.primitives.counter import Steps
from landscape_pipe.kernels.primitives.levels import Grid, height_of, level_of
from landscape_pipe.kernels.primitives.rng import Words, accept, advance, peek
from landscape_pipe.kernels.walkers.adaptive import Ladder, Rule

MOST_RUNGS = 200  # on each side


@inline
def _swap(own: tuple, rng: Words, ladder: Ladder, grid: Grid, now: Steps) -> Words:
    """When all replicas have had their turn, offer every second pair of neighbouring rungs an exchange."""
    betas, turns, rungs, energies, _ = ladder
    sweeps = now.start // now.interval
    if sweeps % len(turns):
        return rng
    for low in range(sweeps // len(turns) % 2, len(rungs) - 1, 2):
        i = j = 0
        for r in range(len(rungs)):
            i, j = r if rungs[r] == low else i, r if rungs[r] == low + 1 else j
        gap = height_of(level_of(energies[i], grid), grid) - height_of(level_of(energies[j], grid), grid)
        if accept((betas[low + 1] - betas[low]) * gap, I64(peek(rng) >> U(32))):
            rungs[i], rungs[j] = low + 1, low
        rng = advance(rng)
    return rng


class _Swapping(Rule):
    functions: ClassVar[dict[str, Binding]] = {"after_sweep": _swap}


class ParallelTempering(LongWalkers):
    """Each walker is a whole ladder of replicas, and ln g comes from their histograms."""

    keys, burn_in, solve = ("ladder",), True, staticmethod(solve_histograms)

    @cached_property
    def named(self) -> np.ndarray:
        """The user's temperatures, as inverse temperatures per `Levels.width`."""
        return self.plan.levels.width * self.plan.problem.unit / np.array(self.plan.options.ladder or [])

    @cached_property
    def betas(self) -> np.ndarray:
        """Likewise, rising. Neighbours are one standard deviation of the energy apart."""
        profile, width, scales = self.opening_profile, self.plan.levels.width, self.plan.scales
        rungs, first = [0.0, *self.named], width / self.plan.largest_scale
        for end in [self.named.max()] if len(self.named) else [width / scales.cold, -width / scales.cold]:
            beta = 0.0
            while True:
                p = profile.boltzmann(beta)
                spread = np.sqrt(p @ (profile.heights - p @ profile.heights) ** 2)
                stride = min(1 / max(spread, 1e-9), max(abs(beta) / 2, first))
                beta += np.sign(end) * max(stride, max(abs(beta), first) / MOST_RUNGS * 4)
                if abs(beta) >= abs(end):
                    break
                rungs.append(beta)
                if not len(self.named) and p.max() > 0.95:  # colder rungs would see nothing new
                    break
        return np.unique(rungs)

    def rule(self) -> Rule:
        """For the next round."""
        return _Swapping(self.betas, np.arange(len(self.betas)))

    def rungs(self) -> np.ndarray:
        """Where the replicas start."""
        return np.arange(len(self.betas))

    def anchors(self) -> list[int] | None:
        """The levels from which each replica's arrivals count, if not from T = ∞."""
        return None

    def dynamics(self) -> list[Dynamics]:
        return [Adaptive(self.rule())] * self.walkers

    def first_walker(self, number: int) -> LongWalker:
        replicas = [self.fresh(number, int(rung)) for rung in self.rungs()]
        return LongWalker.at(self.plan, replicas, self.anchors(), rungs=self.rungs())

    def settings(self) -> dict[str, JsonValue]:
        ladder = self.plan.spectrum.levels.width / self.betas[self.betas > 0]
        return super().settings() | {"ladder": [*(self.plan.options.ladder or ladder.tolist())]}

    def extras(self) -> dict[str, np.ndarray]:
        return histogram_extras(self, [canonical(beta, self.plan.levels) for beta in self.betas])
