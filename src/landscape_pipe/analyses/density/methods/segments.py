"""A long walker, and its part in one round."""

import copy
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

import numpy as np

from landscape_pipe.analyses.density.levels.counts import Counts
from landscape_pipe.analyses.density.plan import Plan
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.primitives.counter import Counter, new_excursion
from landscape_pipe.kernels.primitives.walker import LARGEST_DRIFT, Walker
from landscape_pipe.kernels.walkers.adaptive import Memory
from landscape_pipe.sampling.rounds import Segment

REFRESH = 1 << 20  # steps after which a walker on uneven bins sheds its rounding errors


@checkpointed
@dataclass
class LongWalker:
    """A walker that goes on alone from round to round: where it is, and what it has counted in this round."""

    walkers: list[Walker]
    """One, except where a method walks several temperatures side by side."""
    excursions: np.ndarray
    """For each of them, how far it has got since it was last at its anchor level; see `new_excursion`."""
    memory: Memory = field(default_factory=dict)
    """Whatever else the method carries from round to round."""
    steps: int = 0
    """Those made in this round."""
    counts: Counts | None = None
    control: Counts | None = None
    """Counts that only serve to check the others."""

    @classmethod
    def at(
        cls, plan: Plan, walkers: list[Walker], anchors: list[int] | None = None, memory: Memory | None = None
    ) -> Self:
        """Make a long walker that has counted nothing yet.

        Args:
            plan: With the levels.
            walkers: Its states.
            anchors: For each, the level from which its arrivals at other levels count. By default that is
                level 0, which is typical of T = ∞.
            memory: What the method carries along.

        Returns:
            The long walker.
        """
        anchors = anchors or [0] * len(walkers)
        excursions = [
            new_excursion(plan.levels.index(walker.energy), anchor)
            for walker, anchor in zip(walkers, anchors, strict=True)
        ]
        return cls(walkers, np.array(excursions), memory or {})

    @property
    def walker(self) -> Walker:
        """The only one of `walkers`, for the methods that have no more."""
        return self.walkers[0]

    def onward(self) -> "LongWalker":
        """Begin the next round.

        Returns:
            A long walker at the same place, without steps and counts.
        """
        return LongWalker(self.walkers, self.excursions, self.memory)

    def restart(self, plan: Plan) -> None:
        """Go to a new random state, and keep the counts.

        Args:
            plan: With the problem and the levels.
        """
        self.walkers[0] = Walker.start(plan.problem, generator(self.walker.rng))
        self.excursions[0] = new_excursion(plan.levels.index(self.walker.energy))


class Counters(NamedTuple):
    """The open tables behind `LongWalker.counts` and `LongWalker.control`."""

    main: Counter
    control: Counter


class Dynamics(Protocol):
    """How a long walker moves during a round."""

    def walk(self, plan: Plan, state: LongWalker, counters: Counters, steps: range) -> None:
        """Make some steps of the round. The outcome must not depend on how a round is cut into calls.

        Args:
            plan: With the problem and the levels.
            state: The long walker, which is moved in place.
            counters: They receive its proposals.
            steps: Which steps to make, numbered from the start of the round.
        """


@dataclass(frozen=True)
class WalkerSegment(Segment[Plan, LongWalker]):
    """One long walker follows one dynamics for one round."""

    dynamics: Dynamics
    start: LongWalker

    def proceed(self, state: LongWalker | None, deadline: Deadline) -> LongWalker:
        plan = self.plan
        state = state or copy.deepcopy(self.start)
        counters = Counters(self._reopened(state.counts), self._reopened(state.control))
        refresh_interval = REFRESH if plan.levels.uneven else self.steps
        for stride in deadline.strides():
            if state.steps % refresh_interval == 0:
                for walker in state.walkers:
                    walker.refresh(plan.problem, LARGEST_DRIFT * plan.largest_scale)
            next_refresh = (state.steps // refresh_interval + 1) * refresh_interval
            steps = range(state.steps, min(state.steps + stride, next_refresh, self.steps))
            self.dynamics.walk(plan, state, counters, steps)
            state.steps = steps.stop
            if state.steps == self.steps:
                break
        state.counts = Counts.of(counters.main)
        state.control = Counts.of(counters.control)
        return state

    def _reopened(self, counts: Counts | None) -> Counter:
        """A counter that goes on from these counts."""
        counter = self.plan.counter()
        if counts:
            counts.restore(counter)
        return counter
