"""Parallel tempering (Hukushima and Nemoto 1996; Heilmann 2005, section 4.2).

One walker stands on each rung of a ladder of temperatures. After each sweep, neighbours i and j exchange
their rungs with the probability min(1, exp((β_i − β_j) (E_i − E_j))). So a walker that is stuck at a low
temperature can warm up, and come back elsewhere. ln g follows from the histograms of all rungs.

The opening anneal sets the rungs, so that neighbouring histograms overlap. Negative temperatures cover the
high energies. If the user names temperatures, the ladder only bridges from T = ∞ to them. Every β here is in
units of 1 / `Levels.width`.
"""

from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import JsonValue

from landscape_pipe.analyses.density.estimate.weights import canonical
from landscape_pipe.analyses.density.methods.dynamics import Adaptive
from landscape_pipe.analyses.density.methods.histograms import histogram_extras, solve_histograms
from landscape_pipe.analyses.density.methods.long_walkers import LongWalkers
from landscape_pipe.analyses.density.methods.segments import Dynamics, LongWalker
from landscape_pipe.core.jit import I64, Binding, U, inline
from landscape_pipe.kernels.primitives.counter import Steps
from landscape_pipe.kernels.primitives.levels import Grid, height_of, level_of
from landscape_pipe.kernels.primitives.rng import Words, accept, advance, peek
from landscape_pipe.kernels.walkers.adaptive import Ladder, Rule

DENSEST_RUNGS = 50  # β rises by at least one part in so many from rung to rung
FROZEN = 0.95  # the probability of a single level, from which colder rungs would see nothing new


@inline
def _swap(parameters: tuple, rng: Words, ladder: Ladder, grid: Grid, now: Steps) -> Words:
    """When all walkers have had their sweep, offer every second pair of neighbouring rungs an exchange."""
    betas, turns, rungs, energies, _ = ladder
    sweeps = now.start // now.interval
    if sweeps % len(turns):
        return rng
    parity = sweeps // len(turns) % 2  # even and odd pairs take turns
    for rung in range(parity, len(rungs) - 1, 2):
        lower = 0  # the walker on this rung
        upper = 0  # the walker on the next
        for walker in range(len(rungs)):
            lower = walker if rungs[walker] == rung else lower
            upper = walker if rungs[walker] == rung + 1 else upper
        lower_height = height_of(level_of(energies[lower], grid), grid)
        upper_height = height_of(level_of(energies[upper], grid), grid)
        random_bits = I64(peek(rng) >> U(32))
        if accept((betas[rung + 1] - betas[rung]) * (lower_height - upper_height), random_bits):
            rungs[lower] = rung + 1
            rungs[upper] = rung
        rng = advance(rng)
    return rng


class _Swapping(Rule):
    functions: ClassVar[dict[str, Binding]] = {"after_sweep": _swap}


class ParallelTempering(LongWalkers):
    """Each chain is a whole ladder of walkers. The other methods with a ladder derive from this one."""

    keys = ("ladder",)
    burn_in = True
    solve = staticmethod(solve_histograms)

    @cached_property
    def named_betas(self) -> np.ndarray:
        """The β of the temperatures in the user's `ladder`, if any."""
        return self.plan.levels.width * self.plan.problem.unit / np.array(self.plan.options.ladder or [])

    @cached_property
    def betas(self) -> np.ndarray:
        """The β of all rungs, rising."""
        if len(self.named_betas):
            return np.unique([0.0, *self.named_betas, *self._rungs_towards(self.named_betas.max())])
        coldest = self.plan.levels.width / self.plan.scales.cold
        return np.unique([0.0, *self._rungs_towards(coldest), *self._rungs_towards(-coldest)])

    def rule(self) -> Rule:
        """Choose what happens between sweeps in the next round.

        Returns:
            The rule, with the ladder and the order in which the walkers sweep.
        """
        return _Swapping(self.betas, turns=np.arange(len(self.betas)))

    def first_rungs(self) -> np.ndarray:
        """Place the walkers of a chain on the ladder.

        Returns:
            The rung on which each begins.
        """
        return np.arange(len(self.betas))

    def anchors(self) -> list[int] | None:
        """Choose from where the walkers' arrivals at other levels count.

        Returns:
            A level for each walker, or None if all make trips from T = ∞.
        """
        return None

    def dynamics(self) -> list[Dynamics]:
        return [Adaptive(self.rule())] * self.walker_count

    def first_walker(self, number: int) -> LongWalker:
        rungs = self.first_rungs()
        walkers = [self.random_walker(number, int(rung)) for rung in rungs]
        return LongWalker.at(self.plan, walkers, self.anchors(), memory={"rungs": rungs})

    def settings(self) -> dict[str, JsonValue]:
        temperatures = self.plan.spectrum.levels.width / self.betas[self.betas > 0]
        return super().settings() | {"ladder": [*(self.plan.options.ladder or temperatures.tolist())]}

    def extras(self) -> dict[str, np.ndarray]:
        return histogram_extras(self, [canonical(beta, self.plan.levels) for beta in self.betas])

    def _rungs_towards(self, end: float) -> list[float]:
        """The β between 0 and `end`, without both.

        Their spacing is Δβ = 1 / σ(E), so that neighbouring mean energies lie one standard deviation apart.
        Where σ is small, β still grows by no more than half.
        """
        profile = self.opening_profile
        first_beta = self.plan.levels.width / self.plan.largest_scale
        rungs: list[float] = []
        beta = 0.0
        while True:
            probabilities = profile.boltzmann(beta)
            mean = probabilities @ profile.heights
            deviation = np.sqrt(probabilities @ (profile.heights - mean) ** 2)
            longest = max(abs(beta) / 2, first_beta)
            shortest = max(abs(beta), first_beta) / DENSEST_RUNGS
            beta += np.sign(end) * max(min(1 / max(deviation, 1e-9), longest), shortest)
            if abs(beta) >= abs(end):
                return rungs
            rungs.append(beta)
            if not len(self.named_betas) and probabilities.max() > FROZEN:
                return rungs
