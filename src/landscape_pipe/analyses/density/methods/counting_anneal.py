"""One population's anneal, with Q̃ counted on the way.

At each temperature its counts are weighted by its own estimate of Z (Ebert, Gessert and Weigel 2022). Their
expectation is then exactly that of equilibrium, so partial Q̃ matrices can simply be summed. Without the
weights, the sum would have the bias of short anneals, which error bars do not show.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from landscape_pipe.analyses.density.levels.counts import Counts
from landscape_pipe.analyses.density.methods.sampler import Segment
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import WALKERS, Sweeps
from landscape_pipe.sampling.pilot import Pilot
from landscape_pipe.sampling.population import Population

HOPELESS = 600.0  # ln Z this far from the pilot's means no equilibrium at all, and would overflow
BURN_IN = 0.2  # the share of a step's sweeps before counting begins, unless the walkers need less


@dataclass(frozen=True)
class Schedule:
    """The temperatures of an anneal, and the sweeps at each."""

    betas: np.ndarray
    ln_z: np.ndarray
    """The pilot's, which only sets the scale of the weights."""
    burn_in: np.ndarray
    intervals: np.ndarray
    """Sweeps from one count to the next."""
    repeats: np.ndarray
    """Counts."""

    @classmethod
    def of(cls, pilot: Pilot, effort: float, interval: int) -> Self:
        """With `effort` times the sweeps that the pilot needed. Slow walkers are counted less often."""
        needed = np.exp(np.convolve(np.pad(np.log(pilot.sweeps), 2, "edge"), np.ones(5) / 5, "valid"))
        intervals = np.rint(np.clip(needed / 2, max(interval / 2, 1), 4 * interval)).astype(int)
        sweeps = effort * needed
        burn_in = np.ceil(np.minimum(BURN_IN * sweeps, np.maximum(2 * needed, sweeps / 10))).astype(int)
        repeats = np.maximum(np.rint((sweeps - burn_in) / intervals), 1).astype(int)
        return cls(np.array(pilot.betas), np.array(pilot.ln_z), burn_in, intervals, repeats)

    @cached_property
    def ends(self) -> np.ndarray:
        """The sweeps made by the end of each step."""
        return np.cumsum(self.burn_in + self.intervals * self.repeats)

    def within(self, sweeps: int) -> int:
        """The most sweeps, up to these, that end on a count."""
        k = int(np.searchsorted(self.ends, sweeps))
        if k == len(self.ends):
            return int(self.ends[-1])
        missing = -((sweeps - self.ends[k]) // self.intervals[k])
        if missing < self.repeats[k]:
            return int(self.ends[k] - missing * self.intervals[k])
        return int(self.ends[k - 1]) if k else 0


@checkpointed
@dataclass
class Anneal:
    """A population as far as it has got, and its weighted counts."""

    lineage: Population | None
    """None once the whole schedule is done."""
    steps: int = 0
    counts: Counts | None = None


@dataclass(frozen=True)
class AnnealSegment(Segment[Anneal]):
    """The last one within a budget may stop at a warm temperature, and go on when the budget grows."""

    schedule: Schedule

    @property
    def nanoseconds(self) -> float:
        return self.plan.population_nanoseconds

    def proceed(self, state: Anneal | None, deadline: Deadline) -> Anneal:
        plan, schedule, problem = self.plan, self.schedule, self.plan.problem
        sweeper, sweep = plan.sweeper(), WALKERS * problem.size
        counter = plan.counter(len(problem.observables) * (1 if sweeper.mirror is None else 2), float)
        anneal = state or Anneal(
            Population.start(sweeper, generator(plan.stream, "population", self.key.removeprefix(plan.tag)))
        )
        if anneal.counts:
            anneal.counts.restore(counter)
        uniforms = generator(plan.stream, "resampling", self.key.removeprefix(plan.tag)).random(
            len(schedule.betas)
        )
        lineage, made, last = anneal.lineage, anneal.steps // sweep, self.steps // sweep
        assert lineage
        for stride in deadline.strides(math.ceil(2e7 / self.nanoseconds / sweep)):
            k = int(np.searchsorted(schedule.ends, made, "right"))
            beta, interval = float(schedule.betas[k]), int(schedule.intervals[k])
            if made == (schedule.ends[k - 1] if k else 0):
                if k:
                    lineage.step(sweeper, beta - schedule.betas[k - 1], uniforms[k])
                sweeper.sweep(lineage.population, Sweeps(beta, int(schedule.burn_in[k])), counter)
                made += int(schedule.burn_in[k])
            repeats = min(max(stride // interval, 1), (min(int(schedule.ends[k]), last) - made) // interval)
            gap = lineage.ln_z - schedule.ln_z[k]
            weight = math.exp(gap) if abs(gap) < HOPELESS else 0.0
            sweeper.sweep(
                lineage.population, Sweeps(beta, interval, repeats, weight, lineage.families), counter
            )
            made += repeats * interval
            if made == last:
                break
        return Anneal(None if made == schedule.ends[-1] else lineage, made * sweep, Counts.of(counter))
