"""A long walker's part in one round, and the dynamics that it may follow there."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from landscape_pipe.analyses.density.estimate.weights import Weights, canonical
from landscape_pipe.analyses.density.levels.counts import Counts
from landscape_pipe.analyses.density.plan import Plan
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.primitives.counter import Counter, new_excursion
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers.adaptive import Memory, Rule
from landscape_pipe.kernels.walkers.heat_bath import HeatBath
from landscape_pipe.kernels.walkers.weighted import WeightedWalk
from landscape_pipe.sampling.rounds import Segment

ANNEAL_STAGES = 64  # temperatures in each direction
REFRESH = 1 << 20  # steps after which a walker on uneven bins sheds its rounding errors


@checkpointed
@dataclass
class LongWalker:
    """Where it is, and what it has counted in the current round."""

    replicas: list[Walker]
    """One, except where a method walks several temperatures side by side."""
    excursions: np.ndarray
    """For each replica; see `new_excursion`."""
    memory: Memory = field(default_factory=dict)
    """Whatever else the method carries from round to round."""
    steps: int = 0
    counts: Counts | None = None
    control: Counts | None = None
    """Counts that only serve to check the others."""

    @classmethod
    def at(
        cls, plan: Plan, replicas: list[Walker], anchors: list[int] | None = None, **memory: np.ndarray
    ) -> Self:
        """With arrivals counted from the `anchors`, or else from T = ∞."""
        pairs = zip(replicas, anchors or [0] * len(replicas), strict=True)
        return cls(
            replicas, np.array([new_excursion(plan.levels.index(w.energy), a) for w, a in pairs]), memory
        )

    def onward(self) -> "LongWalker":
        """The start of the next round."""
        return LongWalker(self.replicas, self.excursions, self.memory)

    def restart(self, plan: Plan) -> None:
        """Go to a new random state."""
        self.replicas[0] = Walker.start(plan.problem, generator(self.replicas[0].rng))
        self.excursions[0] = new_excursion(plan.levels.index(self.replicas[0].energy))


class Dynamics(Protocol):
    """How a long walker moves during a round."""

    def walk(self, plan: Plan, walker: LongWalker, counters: list[Counter], steps: range) -> None:
        """Make these steps of the round. `counters` are for the walker's counts and for its control."""


@dataclass(frozen=True)
class WalkerSegment(Segment[Plan, LongWalker]):
    """Follow the dynamics from `start`."""

    dynamics: Dynamics
    start: LongWalker

    def proceed(self, state: LongWalker | None, deadline: Deadline) -> LongWalker:
        plan, walker = self.plan, state or copy.deepcopy(self.start)
        counters = [plan.counter(len(plan.problem.observables)) for _ in range(2)]
        for counter, counts in zip(counters, (walker.counts, walker.control), strict=True):
            if counts:
                counts.restore(counter)
        interval = REFRESH if plan.levels.uneven else self.steps
        for stride in deadline.strides():
            if not walker.steps % interval:
                for replica in walker.replicas:
                    replica.refresh(plan.problem, plan.largest_scale / 100)
            refreshed = (walker.steps // interval + 1) * interval
            steps = range(walker.steps, min(walker.steps + stride, refreshed, self.steps))
            self.dynamics.walk(plan, walker, counters, steps)
            walker.steps = steps.stop
            if walker.steps == self.steps:
                break
        walker.counts, walker.control = map(Counts.of, counters)
        return walker


@dataclass(frozen=True)
class FixedWeights:
    """Walk under the same weights for the whole round."""

    weights: Weights
    survey: bool = False

    def walk(self, plan: Plan, walker: LongWalker, counters: list[Counter], steps: range) -> None:
        kernel: WeightedWalk | HeatBath = HeatBath(self.weights)
        if not (self.survey and plan.problem.deltas):
            kernel = WeightedWalk(self.weights, self.survey, self.survey and plan.problem.space.flips)
        kernel.walk(plan.problem, walker.replicas[0], walker.excursions[0], counters[0], steps)


@dataclass(frozen=True)
class Adaptive:
    """Walk under a rule that changes the weights."""

    rule: Rule

    def walk(self, plan: Plan, walker: LongWalker, counters: list[Counter], steps: range) -> None:
        self.rule.walk(plan.problem, walker.replicas, (walker.excursions, walker.memory), counters[0], steps)


@dataclass(frozen=True)
class Ascent:
    """Lead a walker from a level up to T = ∞, under Gaussian weights (Challa and Hetherington 1988).

    Held by its energy, it passes through the coexistence of two phases, which a cooling walker jumps.
    """

    level: int
    spread: float
    """Of the weights, in levels. The entropy lifts the walker several times that far above their centre."""
    steps: int
    survey: bool

    def walk(self, plan: Plan, walker: LongWalker, counters: list[Counter], steps: range) -> None:
        start, x = self.level - 10 * self.spread, np.linspace(-40, 40, 161)
        stages = int(-start / self.spread) + 1
        for stage, own in _stages(steps, -(-self.steps // stages)):
            weights = Weights(
                start + self.spread * (stage + x), -(x**2) / 2, (40 / self.spread, -40 / self.spread)
            )
            FixedWeights(weights, self.survey).walk(plan, walker, counters, own)


def _stages(steps: range, length: int) -> Iterator[tuple[int, range]]:
    for stage in range(steps.start // length, (steps.stop - 1) // length + 1):
        yield stage, range(max(steps.start, stage * length), min(steps.stop, (stage + 1) * length))


@dataclass(frozen=True)
class OpeningAnneal:
    """Cool from T = ∞, then do the same from a new state with negative temperatures."""

    steps: int
    snapshots: bool = False
    """Whether to keep the state at the end of each stage."""

    def walk(self, plan: Plan, walker: LongWalker, counters: list[Counter], steps: range) -> None:
        scales, length, hot = plan.scales, self.steps // (2 * ANNEAL_STAGES), ANNEAL_STAGES // 4
        warm = np.linspace(0, 1 / plan.largest_scale, hot, endpoint=False)
        betas = np.concatenate(
            [warm, np.geomspace(1 / plan.largest_scale, 1 / scales.cold, ANNEAL_STAGES - hot)]
        )
        betas = np.concatenate([betas, -betas]) * plan.levels.width
        for stage, own in _stages(steps, length):
            if own.start == ANNEAL_STAGES * length:
                walker.restart(plan)
            FixedWeights(canonical(betas[stage], plan.levels)).walk(plan, walker, counters, own)
            if self.snapshots and own.stop % length == 0:
                walker.memory[f"stage {stage}"] = walker.replicas[0].state.copy()
