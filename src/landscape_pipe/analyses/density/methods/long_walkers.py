"""The base of all methods that send a few long walkers through the spectrum, in rounds."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import JsonValue

from landscape_pipe.analyses.density.estimate.sample import LONG_WALKERS, Sample, Solved
from landscape_pipe.analyses.density.estimate.solver import solve_transitions
from landscape_pipe.analyses.density.estimate.weights import Profile
from landscape_pipe.analyses.density.levels.counts import Counts, total
from landscape_pipe.analyses.density.methods.sampler import Choice, Sampler
from landscape_pipe.analyses.density.methods.segments import (
    ANNEAL_STAGES,
    Dynamics,
    LongWalker,
    OpeningAnneal,
    WalkerSegment,
)
from landscape_pipe.analyses.density.plan import Plan
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.primitives.walker import Walker

ROUNDS_PER_DOUBLING = 4
MOST_CHAINS = 8  # any more share their anneals and their blocks


class LongWalkers(Sampler[LongWalker]):
    """Round 0 is an anneal, whose counts are set aside. Then each method has its own `dynamics`.

    Counts are kept in blocks for the jackknife, by chain (walkers that never meet those of another chain)
    and by period. Whenever rounds double in length, neighbouring periods merge.
    """

    sampler_name = "long walkers"
    keys: ClassVar[tuple[str, ...]] = ()
    """The options that only this method and its like read."""
    walks = True
    """Whether it has walkers and a budget at all."""
    burn_in = False
    """Whether walkers need the first period to reach equilibrium, so that it is left out."""
    local = False
    """Whether walkers stay in their own ranges of energy, rather than making trips from T = ∞."""

    def __init__(self, plan: Plan, choice: Choice) -> None:
        super().__init__(plan, choice)
        self.chains, self.rounds, self.restarts = plan.chains, 0, 0
        """Each restart gives the rounds new names."""
        self.anneal = _anneal_steps(plan, choice.budget - choice.pilot)
        self.opening_counts: Counts
        self.periods: list[list[Counts]] = []
        self.last: list[LongWalker] = []
        self._everything: list[Counts] = []

    @abstractmethod
    def dynamics(self) -> Sequence[Dynamics]:
        """For each walker of the next round, from round 1 on."""

    @staticmethod
    def solve(sample: Sample) -> Solved:
        """The method's estimator. It gets nothing but what `transitions.zarr` holds."""
        return solve_transitions(sample)

    def extras(self) -> dict[str, np.ndarray]:
        """What `solve` needs besides the blocks."""
        return {}

    @staticmethod
    def chains_for(given: int, usual: int) -> int:
        """How many it uses, if the user gave a number or 0."""
        return given or usual

    def first_walker(self, number: int) -> LongWalker:
        """Where a walker begins round 1."""
        return LongWalker.at(self.plan, [self.fresh(number)])

    def starts(self) -> list[LongWalker]:
        """Where the walkers begin the next round, from round 1 on."""
        return self.last if self.rounds > 1 else [self.first_walker(k) for k in range(self.walkers)]

    def fresh(self, *identity: int) -> Walker:
        """A walker at a random state, with a stream of its own."""
        plan = self.plan
        return Walker.start(plan.problem, generator(plan.stream, plan.method, self.rounds, identity))

    @property
    def walkers(self) -> int:
        """In the next round."""
        return self.chains * self.plan.windows if self.rounds else min(self.chains, MOST_CHAINS)

    @property
    def steps(self) -> int:
        """Of each walker in the next round: equal at first, then doubling every few rounds."""
        windows = self.plan.windows  # exchange walkers only between rounds, so start with many short ones
        first = self.anneal // 2 if windows == 1 else max(self.anneal // (32 * windows), 64)
        first = max(first // -(-self.chains // MOST_CHAINS), min(first, 8192))
        length = first << max(0, (self.rounds - 1) // ROUNDS_PER_DOUBLING - 1) if self.rounds else self.anneal
        return min(length, (self.choice.budget - self.proposals) // self.walkers)

    def segments(self) -> list[WalkerSegment]:
        if self.target_met or not self.steps:
            return []
        if self.rounds:
            pairs = list(zip(self.dynamics(), self.starts(), strict=True))
        else:
            opening = OpeningAnneal(self.anneal, snapshots=self.plan.windows > 1)
            pairs = [(opening, LongWalker.at(self.plan, [self.fresh(k)])) for k in range(self.walkers)]
        prefix = f"{self.plan.tag}{self.anneal}.{self.rounds}" + "+" * self.restarts
        return [WalkerSegment(self.plan, f"{prefix}.{k}", self.steps, *pair) for k, pair in enumerate(pairs)]

    def add(self, states: list[LongWalker]) -> None:
        """Enter a round. Attributes must be replaced, not changed in place."""
        parts, kept = [state.counts for state in states if state.counts], min(self.chains, MOST_CHAINS)
        groups = [
            total([counts for k, counts in enumerate(parts) if k % self.chains % kept == chain])
            for chain in range(kept if parts else 0)
        ]
        if self.rounds == 0:
            self.opening_counts = total(groups)
        elif groups:
            if len(self.periods) == 2 * ROUNDS_PER_DOUBLING:
                pairs = zip(self.periods[::2], self.periods[1::2], strict=True)
                self.periods = [[a + b for a, b in zip(early, late, strict=True)] for early, late in pairs]
            self.periods, self._everything = [*self.periods, groups], [total(self._everything + groups)]
        self.last, self.rounds = [state.onward() for state in states], self.rounds + 1
        for derived in ("total", "profile"):
            vars(self).pop(derived, None)

    def after(self, states: list[LongWalker]) -> Sampler:
        later, target = copy.copy(self), self.plan.options.target
        later.proposals += sum(state.steps for state in states)
        later.add(states)
        lowest = min((state.counts.lowest for state in states if state.counts), default=np.inf)
        if deeper := self.deeper(lowest, later.proposals):
            return deeper
        if target and self.rounds >= 2 * ROUNDS_PER_DOUBLING:  # an error from fewer blocks is too often lucky
            error = later.estimate().worst_error()
            later.target_met = error <= target
            later.expected = min(self.choice.budget, later.proposals * max(error / target, 1) ** 2)
            later.foreseen = error < np.inf or 3 * later.proposals > self.choice.budget
        return later

    @property
    def counted(self) -> list[list[Counts]]:
        """The blocks that make up the estimate, by period and chain."""
        return self.periods[1:] if self.burn_in and len(self.periods) > 1 else self.periods

    @cached_property
    def total(self) -> Counts:
        """Their sum."""
        return total([b for period in self.counted for b in period]) if self.burn_in else self._everything[0]

    @cached_property
    def opening_profile(self) -> Profile:
        """A rough ln g from round 0 alone, for what must stay the same in all later rounds."""
        return Profile.of(self.plan.levels, self.opening_counts, None)

    @cached_property
    def profile(self) -> Profile:
        """A rough ln g from all transitions so far, to choose weights by."""
        if not self.periods:
            return self.opening_profile
        return Profile.of(self.plan.levels, self.opening_counts, self.total)

    def settings(self) -> dict[str, JsonValue]:
        windows: dict[str, JsonValue] = {"windows": self.plan.windows} if "windows" in self.keys else {}
        return super().settings() | {"walkers": self.chains * self.plan.windows} | windows

    def sample(self) -> Sample:
        plan, own = self.plan, self._everything[0].lowest
        lowest, problem = min(own, self.opening_counts.lowest, plan.lowest_known), plan.problem
        return Sample(
            plan.spectrum,
            plan.method,
            [block for period in self.counted for block in period],
            len(self.periods[0]),
            {
                "seen": np.append(self.opening_counts.visited, plan.levels.index(lowest)),
                "walkers": np.array(self.chains),
                "local": np.array(self.local),
                **self.extras(),
            },
            LONG_WALKERS,
            self.choice.reason,
            self.proposals,
            problem.offset + problem.unit * lowest,
            problem.offset + problem.unit * own,
        )


def _anneal_steps(plan: Plan, budget: int) -> int:
    """Long enough to reach the ends of the spectrum, and for a round to outweigh solving its counts.

    The budget matters only if it is too small for that.
    """
    size = plan.problem.size
    steps = int(min(max(8 * size**2, 16 * plan.cells, 2**17), max(8e6, 50 * size)))
    while steps * min(plan.chains, MOST_CHAINS) > budget / 2:
        steps //= 4
    return max(steps - steps % (2 * ANNEAL_STAGES), 2 * ANNEAL_STAGES)
