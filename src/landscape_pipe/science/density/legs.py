"""A leg is one walker's part in one round: a pure function of where it starts and of its orders."""

import copy
import math
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from landscape_pipe.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.science.density.plan import ANNEAL_STAGES, Plan
from landscape_pipe.science.density.tally import Tally
from landscape_pipe.science.density.weights import Weights, canonical
from landscape_pipe.walkers import steered, weighted
from landscape_pipe.walkers.counter import Counter, excursion
from landscape_pipe.walkers.walker import Walker, strides


@dataclass
class Leg:
    replicas: list[Walker]
    """One, except where a method walks several temperatures side by side."""
    marks: np.ndarray
    """The `excursion` of each replica."""
    memory: dict[str, np.ndarray] = field(default_factory=dict)
    """Whatever else the method carries from round to round."""
    steps: int = 0
    tally: Tally | None = None
    control: Tally | None = None
    """Counts that only serve to check the others."""

    @classmethod
    def at(
        cls, plan: Plan, replicas: list[Walker], anchors: list[int] | None = None, **memory: np.ndarray
    ) -> Self:
        pairs = zip(replicas, anchors or [0] * len(replicas), strict=True)
        return cls(replicas, np.array([excursion(plan.levels.index(w.energy), a) for w, a in pairs]), memory)

    def onward(self) -> "Leg":
        """The start of the next round."""
        return Leg(self.replicas, self.marks, self.memory)


class Orders(Protocol):
    def carry_out(
        self, problem: Problem, plan: Plan, leg: Leg, counters: list[Counter], steps: range
    ) -> None:
        """Make these steps of the round. `counters` are for the leg's tally and for its control."""


def walk(
    problem: Problem, plan: Plan, orders: Orders, start: Leg, steps: int, deadline: float = math.inf
) -> Leg:
    """Continue a leg until it has `steps` steps, or the deadline has passed."""
    leg, done = copy.deepcopy(start.onward()), start.steps
    band = math.ceil(plan.scales.largest_step / plan.levels.width)
    counters = [Counter(plan.levels, band, len(problem.observables)) for _ in range(2)]
    for counter, tally in zip(counters, (start.tally, start.control), strict=True):
        if tally:
            tally.restore(counter)
    if not done:
        for replica in leg.replicas:
            replica.refresh(problem, plan.scales.step / 100)
    for stride in strides(deadline):
        stop = min(done + stride, steps)
        orders.carry_out(problem, plan, leg, counters, range(done, stop))
        done = stop
        if done == steps:
            break
    leg.steps, (leg.tally, leg.control) = done, (Tally.of(c) if c.counts.any() else None for c in counters)
    return leg


@dataclass(frozen=True)
class Fixed:
    """Walk under fixed weights."""

    weights: Weights
    survey: bool = False

    def carry_out(
        self, problem: Problem, plan: Plan, leg: Leg, counters: list[Counter], steps: range
    ) -> None:
        manner = self.survey, self.survey and problem.flips
        weighted.walk(problem, leg.replicas[0], leg.marks[0], counters[0], self.weights, steps, *manner)


@dataclass(frozen=True)
class Steered:
    """Walk under a rule that changes the weights."""

    ladder: steered.Ladder

    def carry_out(
        self, problem: Problem, plan: Plan, leg: Leg, counters: list[Counter], steps: range
    ) -> None:
        steered.walk(problem, leg.replicas, leg.marks, counters[0], self.ladder, leg.memory, steps)


@dataclass(frozen=True)
class Anneal:
    """Cool from T = ∞, then do the same from a new state with negative temperatures."""

    snapshots: bool = False
    """Whether to keep the state at the end of each stage."""

    def carry_out(
        self, problem: Problem, plan: Plan, leg: Leg, counters: list[Counter], steps: range
    ) -> None:
        scales, length, hot = plan.scales, plan.anneal // (2 * ANNEAL_STAGES), ANNEAL_STAGES // 4
        warm = np.linspace(0, 1 / scales.step, hot, endpoint=False)
        betas = np.concatenate([warm, np.geomspace(1 / scales.step, 1 / scales.cold, ANNEAL_STAGES - hot)])
        betas = np.concatenate([betas, -betas]) * plan.levels.width
        for stage in range(steps.start // length, (steps.stop - 1) // length + 1):
            own = range(max(steps.start, stage * length), min(steps.stop, (stage + 1) * length))
            if own.start == ANNEAL_STAGES * length:
                restart(problem, plan, leg)
            Fixed(canonical(betas[stage])).carry_out(problem, plan, leg, counters, own)
            if self.snapshots and own.stop % length == 0:
                leg.memory[f"stage {stage}"] = leg.replicas[0].state.copy()


def restart(problem: Problem, plan: Plan, leg: Leg) -> None:
    """Put the walker at a new random state."""
    leg.replicas[0] = Walker.start(problem, generator(leg.replicas[0].rng))
    leg.marks[0] = excursion(plan.levels.index(leg.replicas[0].energy))
