"""Two populations that are annealed side by side, but never meet.

Walkers of one population are related by resampling, so an overlap always takes one from each. At each
temperature the pair is weighted by the product of its two estimates of Z, which makes sums over pairs
unbiased.
"""

import math
from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses.density.methods.counting_anneal import HOPELESS
from landscape_pipe.analyses.density.methods.sampler import Segment
from landscape_pipe.analyses.overlap import bins
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import WALKERS, Sweeper, Sweeps
from landscape_pipe.sampling.pilot import Pilot, PilotSegment
from landscape_pipe.sampling.population import Population

GROUP = 32  # walkers of the other population that each is compared with
SITES = 4096  # that are multiplied at a time


@dataclass(frozen=True)
class Scout(PilotSegment):
    """A pilot that stops at each of the wanted values of β, and turns back at the last."""

    betas: np.ndarray

    def _next_beta(self, pilot: Pilot) -> float:
        return min(super()._next_beta(pilot), float(self.betas[self.betas > pilot.betas[-1]][0]))

    def _is_last(self, pilot: Pilot, energies: np.ndarray, sweeper: Sweeper) -> bool:
        return bool(pilot.betas[-1] >= self.betas[-1])


@checkpointed
@dataclass
class Pair:
    """How far the two have got. The lists have an entry for each wanted temperature so far."""

    lineages: list[Population]
    """Empty at the end."""
    stage: int
    steps: int
    means: list[np.ndarray]
    """See `bins.columns`."""
    weights: list[float]
    families: list[float]


@dataclass(frozen=True)
class PairSegment(Segment[Pair]):
    """The pilot's temperatures, with `effort` times its sweeps."""

    pilot: Pilot
    betas: np.ndarray
    effort: int

    @property
    def nanoseconds(self) -> float:
        return self.plan.population_nanoseconds

    def proceed(self, state: Pair | None, deadline: Deadline) -> Pair:
        plan, pilot = self.plan, self.pilot
        sweeper, counter = plan.sweeper(), plan.counter(0, float)
        pair = state or Pair(
            [Population.start(sweeper, generator(plan.stream, self.key, k)) for k in (0, 1)], 0, 0, [], [], []
        )
        uniforms = generator(plan.stream, self.key, "resampling").random((len(pilot.betas), 2))
        for k in range(pair.stage, len(pilot.betas)):
            beta, sweeps, seen = pilot.betas[k], self.effort * pilot.sweeps[k], []
            for lineage, uniform in zip(pair.lineages, uniforms[k], strict=True) if k else ():
                lineage.step(sweeper, beta - pilot.betas[k - 1], uniform)
            wanted = beta in self.betas
            looks = min(sweeps, 4 * self.effort, 64) if wanted else 1  # all are powers of two
            for _ in range(looks):
                for lineage in pair.lineages:
                    sweeper.sweep(lineage.population, Sweeps(beta, sweeps // looks), counter)
                seen += (
                    [_histograms(*(sweeper.states(own.population) for own in pair.lineages))]
                    if wanted
                    else []
                )
            if wanted:
                gap = sum(own.ln_z - pilot.ln_z[k] for own in pair.lineages)
                pair.means.append(bins.columns(*np.mean(seen, axis=0)))
                pair.weights.append(self.effort * math.exp(gap) if abs(gap) < HOPELESS else 0.0)
                pair.families.append(min(own.families for own in pair.lineages))
            pair.stage, pair.steps = k + 1, pair.steps + 2 * sweeps * WALKERS * plan.problem.size
            if deadline.passed:
                break
        pair.lineages = pair.lineages if pair.stage < len(pilot.betas) else []
        return pair


def _histograms(one: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
    """Of q and of m, from spins over (site, walker). Single precision holds these sums exactly."""
    n, products = len(one), np.zeros((WALKERS // GROUP, GROUP, GROUP), np.float32)
    for start in range(0, n, SITES):
        a, b = (
            own[start : start + SITES].astype(np.float32).reshape(-1, WALKERS // GROUP, GROUP)
            for own in (one, other)
        )
        products += a.transpose(1, 2, 0) @ b.transpose(1, 0, 2)
    sums = (
        products.astype(int).ravel(),
        np.append(one.sum(axis=0, dtype=np.int32), other.sum(axis=0, dtype=np.int32)),
    )
    return [np.bincount((own + n) >> 1, minlength=n + 1) / len(own) for own in sums]
