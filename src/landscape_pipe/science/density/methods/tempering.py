"""Methods that walk a ladder of temperatures and reweight the histograms.

The anneal sets the rungs, so that neighbouring histograms overlap. Negative temperatures cover the high
energies. If the user names temperatures, the ladder only bridges from T = ∞ to them.
"""

from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from landscape_pipe.science.density.histograms import solve_histograms
from landscape_pipe.science.density.ledger import Ledger, Solved
from landscape_pipe.science.density.legs import Anneal, Leg, Orders, Steered
from landscape_pipe.science.density.weights import canonical
from landscape_pipe.walkers import steered

MOST_RUNGS = 200  # on each side
NAMED_SHARE = 3  # sweeps at the user's temperatures for each on the bridge


class ParallelTempering(Ledger):
    rule = steered.SWAP
    burn_in = True

    @cached_property
    def _named(self) -> np.ndarray:
        return self.plan.levels.width * self.problem.unit / np.array(self.plan.choices.ladder or [])

    @cached_property
    def betas(self) -> np.ndarray:
        """Per level, rising. Neighbours are one standard deviation of the energy apart."""
        profile, width, scales = self.opening_profile, self.plan.levels.width, self.plan.scales
        rungs = [0.0, *self._named]
        for end in [self._named.max()] if len(self._named) else [width / scales.cold, -width / scales.cold]:
            beta = 0.0
            while True:
                p = profile.boltzmann(beta)
                spread = np.sqrt(p @ (profile.levels - p @ profile.levels) ** 2)
                stride = min(1 / max(spread, 1e-9), max(abs(beta) / 2, width / scales.step))
                beta += np.sign(end) * max(stride, max(abs(beta), width / scales.step) / MOST_RUNGS * 4)
                if abs(beta) >= abs(end):
                    break
                rungs.append(beta)
                if not len(self._named) and p.max() > 0.95:  # colder rungs would see nothing new
                    break
        return np.unique(rungs)

    def ladder(self) -> steered.Ladder:
        return steered.Ladder(self.rule, self.betas, np.zeros(len(self.betas)), np.arange(len(self.betas)))

    def orders(self) -> list[Orders]:
        return [Steered(self.ladder()) if self.rounds else Anneal()] * self.walkers

    def rungs(self) -> np.ndarray:
        """Where the replicas start."""
        return np.arange(len(self.betas))

    def anchors(self) -> list[int] | None:
        return None

    def starts(self) -> list[Leg]:
        if self.rounds != 1:
            return super().starts()
        return [
            Leg.at(
                self.plan,
                [self.fresh(walker, int(r)) for r in self.rungs()],
                self.anchors(),
                rungs=self.rungs(),
            )
            for walker in range(self.walkers)
        ]

    def solve(self) -> Solved:
        return solve_histograms(self, [canonical(beta) for beta in self.betas])


class Reweighting(ParallelTempering):
    """Independent runs at fixed temperatures. With one named temperature, the single-histogram method."""

    rule = steered.STAY
    local = True

    def ladder(self) -> steered.Ladder:
        named = np.isin(self.betas, self._named)
        turns = np.where(named, -(-NAMED_SHARE * (~named).sum() // max(named.sum(), 1)), 1)
        return steered.Ladder(
            self.rule, self.betas, np.zeros(len(named)), np.repeat(np.arange(len(named)), turns)
        )

    def anchors(self) -> list[int]:
        profile = self.opening_profile
        return [int(profile.levels[profile.boltzmann(beta).argmax()]) for beta in self.betas]


class SimulatedTempering(ParallelTempering):
    rule = steered.HOP

    def ladder(self) -> steered.Ladder:
        """Rungs weigh 1/Z, so that all are visited alike."""
        ln_z = logsumexp(self.profile.ln_g - self.betas[:, None] * self.profile.levels, axis=1)
        return steered.Ladder(self.rule, self.betas, -ln_z, np.zeros(1, np.int64))

    def rungs(self) -> np.ndarray:
        return np.flatnonzero(self.betas == 0)
